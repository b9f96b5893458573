// Package client makes the calls behind the commands. Its errors are fit to
// print, and bad input is a source.Errors wherever it was found.
package client

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"strings"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/mixwell/mixwell/coordinator/store"
	mixwellv1 "github.com/mixwell/mixwell/proto/mixwell/v1"
	"github.com/mixwell/mixwell/shared/rpc"
	"github.com/mixwell/mixwell/shared/source"
	"github.com/mixwell/mixwell/shared/wire"
)

// A Client talks to one coordinator.
type Client struct{ runs mixwellv1.RunServiceClient }

// New returns a client over conn.
func New(conn grpc.ClientConnInterface) *Client {
	return &Client{mixwellv1.NewRunServiceClient(conn)}
}

// Submit queues a run.
func (c *Client) Submit(ctx context.Context, job *mixwellv1.Job, options *mixwellv1.RunOptions) (*mixwellv1.RunInfo, error) {
	response, err := c.runs.SubmitRun(ctx, &mixwellv1.SubmitRunRequest{Job: job, Options: options})
	return response.GetRun(), plain(err)
}

// Resume sets a run going again.
func (c *Client) Resume(ctx context.Context, request *mixwellv1.ResumeRunRequest) (*mixwellv1.RunInfo, error) {
	response, err := c.runs.ResumeRun(ctx, request)
	return response.GetRun(), plain(err)
}

// A Listener hears how a run is going. Either function may be nil.
type Listener struct {
	News func(*mixwellv1.RunInfo)
	Lost func(error) // the coordinator, which is then waited for
}

// Follow is Watch for a run's owner: if ctx ends, it cancels the run and waits on.
func (c *Client) Follow(ctx context.Context, id string, l Listener) (*mixwellv1.WatchRunResponse, error) {
	watching, stop := context.WithCancelCause(context.WithoutCancel(ctx))
	defer stop(nil)
	defer context.AfterFunc(ctx, func() {
		if _, err := c.Cancel(watching, id); err != nil {
			stop(fmt.Errorf("the run %s could not be cancelled: %w", id, err))
		}
	})()
	return c.Watch(watching, id, l)
}

// Watch waits for a run to end, however often the coordinator is lost meanwhile.
func (c *Client) Watch(ctx context.Context, id string, l Listener) (*mixwellv1.WatchRunResponse, error) {
	const pause = 100 * time.Millisecond
	for lost := false; ; {
		stream, err := c.runs.WatchRun(ctx, &mixwellv1.WatchRunRequest{Id: id, EndOnly: l.News == nil}, grpc.WaitForReady(lost))
		if err == nil {
			lost = false
		}
		for news, err := range messages(stream, err) {
			switch run := news.GetRun(); {
			case err != nil && ctx.Err() != nil:
				return nil, context.Cause(ctx)
			case errors.Is(err, errUnreachable):
				if !lost && l.Lost != nil {
					l.Lost(err)
				}
				lost = true
			case err != nil:
				return nil, err
			case run.GetStop() == mixwellv1.Stop_STOP_BAD_INPUT:
				return nil, wire.Errors(run.GetInputErrors())
			case run.GetPhase() == mixwellv1.Phase_PHASE_ENDED:
				return news, nil
			case l.News != nil:
				l.News(run)
			}
		}
		time.Sleep(pause)
	}
}

// Copy fills a folder from a run that has ended.
func (c *Client) Copy(ctx context.Context, id string, to *store.Copy) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	for piece, err := range messages(c.runs.CopyRun(ctx, &mixwellv1.CopyRunRequest{Id: id})) {
		if err == nil {
			err = to.Append(piece.GetName(), piece.GetData())
		}
		if err != nil {
			return err
		}
	}
	return to.Commit()
}

// List returns the runs, oldest first.
func (c *Client) List(ctx context.Context) ([]*mixwellv1.RunInfo, error) {
	response, err := c.runs.ListRuns(ctx, &mixwellv1.ListRunsRequest{})
	return response.GetRuns(), plain(err)
}

// Find says how one run stands.
func (c *Client) Find(ctx context.Context, id string) (*mixwellv1.RunInfo, error) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	for news, err := range messages(c.runs.WatchRun(ctx, &mixwellv1.WatchRunRequest{Id: id})) {
		return news.GetRun(), err
	}
	return nil, errors.New("the coordinator said nothing of the run")
}

// Workers returns the workers that are connected, oldest first.
func (c *Client) Workers(ctx context.Context) ([]*mixwellv1.WorkerInfo, error) {
	response, err := c.runs.ListWorkers(ctx, &mixwellv1.ListWorkersRequest{})
	return response.GetWorkers(), plain(err)
}

// Delete removes a run that has ended.
func (c *Client) Delete(ctx context.Context, id string) error {
	_, err := c.runs.DeleteRun(ctx, &mixwellv1.DeleteRunRequest{Id: id})
	return plain(err)
}

// Cancel stops a run and says how it ended.
func (c *Client) Cancel(ctx context.Context, id string) (*mixwellv1.RunInfo, error) {
	response, err := c.runs.CancelRun(ctx, &mixwellv1.CancelRunRequest{Id: id})
	return response.GetRun(), plain(err)
}

// messages ranges over the stream that a call has returned, up to its end or
// its first error.
func messages[M any](stream grpc.ServerStreamingClient[M], err error) iter.Seq2[*M, error] {
	return func(yield func(*M, error) bool) {
		for err == nil {
			var m *M
			if m, err = stream.Recv(); err == nil && !yield(m, nil) {
				return
			}
		}
		if !errors.Is(err, io.EOF) {
			yield(nil, plain(err))
		}
	}
}

var errUnreachable = errors.New("cannot reach the coordinator")

// plain takes the gRPC out of an error.
func plain(err error) error {
	if faults := rpc.BadInput(err); faults != nil {
		return faults
	}
	switch s := status.Convert(err); s.Code() {
	case codes.OK:
		return nil
	case codes.Canceled:
		return context.Canceled
	case codes.NotFound:
		return source.Errorf(source.Pos{}, "%s", s.Message()).Hintf("mixwell runs lists them")
	case codes.InvalidArgument:
		return source.Errorf(source.Pos{}, "%s", s.Message())
	case codes.Unavailable:
		if strings.Contains(s.Message(), "server preface") || strings.Contains(s.Message(), "handshake") {
			return fmt.Errorf("%w: %s\nGive --credentials exactly if the coordinator has it, with the same certificate", errUnreachable, s.Message())
		}
		return fmt.Errorf("%w: %s", errUnreachable, s.Message())
	default:
		return errors.New(s.Message())
	}
}
