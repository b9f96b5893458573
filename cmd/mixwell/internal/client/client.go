// Package client makes the calls behind the commands. Its errors are fit to
// print, and bad input is a source.Errors wherever it was found.
package client

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"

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

// Follow waits for a run to end, and passes its news to progress, which may be
// nil. If ctx ends first, it cancels the run and waits on.
func (c *Client) Follow(ctx context.Context, id string, progress func(*mixwellv1.RunInfo)) (*mixwellv1.WatchRunResponse, error) {
	watching, stop := context.WithCancel(context.WithoutCancel(ctx))
	defer stop()
	// If the cancellation cannot get through, nor can the watch, which says so.
	defer context.AfterFunc(ctx, func() { _, _ = c.Cancel(watching, id) })()
	for news, err := range messages(c.runs.WatchRun(watching, &mixwellv1.WatchRunRequest{Id: id, EndOnly: progress == nil})) {
		switch run := news.GetRun(); {
		case err != nil:
			return nil, err
		case run.GetStop() == mixwellv1.Stop_STOP_BAD_INPUT:
			return nil, wire.Errors(run.GetInputErrors())
		case run.GetPhase() == mixwellv1.Phase_PHASE_ENDED:
			return news, nil
		case progress != nil:
			progress(run)
		}
	}
	return nil, errors.New("the coordinator did not say how the run ended")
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
		return fmt.Errorf("cannot reach the coordinator: %s", s.Message())
	default:
		return errors.New(s.Message())
	}
}
