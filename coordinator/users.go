package coordinator

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/mixwell/mixwell/coordinator/export"
	"github.com/mixwell/mixwell/coordinator/store"
	mixwellv1 "github.com/mixwell/mixwell/proto/mixwell/v1"
	"github.com/mixwell/mixwell/shared/wire"
)

const newsEvery = 100 * time.Millisecond

// users is the RunService.
type users struct {
	mixwellv1.UnimplementedRunServiceServer
	c *Coordinator
}

// find returns a run's record, and the run too if it is still going.
func (c *Coordinator) find(id string) (*record, *run, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.records[id] == nil {
		return nil, nil, status.Errorf(codes.NotFound, "the coordinator has no run %q", id)
	}
	return c.records[id], c.runs[id], nil
}

// Open opens a run's folder, as of its last commit.
func (c *Coordinator) Open(id string) (*store.Folder, error) {
	record, going, err := c.find(id)
	if err != nil {
		return nil, err
	}
	if going == nil && record.final.Stop == mixwellv1.Stop_STOP_BAD_INPUT {
		return nil, wire.Errors(record.final.InputErrors)
	}
	return store.Open(record.folder)
}

func (u users) SubmitRun(ctx context.Context, request *mixwellv1.SubmitRunRequest) (*mixwellv1.SubmitRunResponse, error) {
	info, err := u.c.submit(ctx, request.GetJob(), request.GetOptions())
	return &mixwellv1.SubmitRunResponse{Run: info}, err
}

func (u users) WatchRun(request *mixwellv1.WatchRunRequest, stream mixwellv1.RunService_WatchRunServer) error {
	record, going, err := u.c.find(request.GetId())
	if err != nil {
		return err
	}
	if going == nil && record.final.Stop == mixwellv1.Stop_STOP_INTERRUPTED && errors.Is(u.c.room(), errStopping) {
		return errStopping
	}
	var news <-chan time.Time
	if going != nil && !request.GetEndOnly() {
		news = time.Tick(newsEvery)
		going.update(func(*mixwellv1.RunInfo) { going.watchers++ })
		defer going.update(func(*mixwellv1.RunInfo) { going.watchers-- })
	}
	for {
		select {
		case <-stream.Context().Done():
			return stream.Context().Err()
		case <-news:
			if err := stream.Send(&mixwellv1.WatchRunResponse{Run: going.status()}); err != nil {
				return err
			}
		case <-record.ended:
			if record.final.Stop == mixwellv1.Stop_STOP_INTERRUPTED && going != nil {
				return errStopping // and the next coordinator will carry on
			}
			answer, err := record.summary()
			if err != nil {
				return err
			}
			return stream.Send(&mixwellv1.WatchRunResponse{Run: record.final, Summary: answer})
		}
	}
}

// summary reads the answer of a run that has ended, if it has one.
func (r *record) summary() (*mixwellv1.Summary, error) {
	if !Summarised(r.final.Stop) {
		return nil, nil
	}
	f, err := store.Open(r.folder)
	if err != nil {
		return nil, err
	}
	result, err := f.Result()
	return result.GetSummary(), err
}

func (u users) SummariseRun(ctx context.Context, request *mixwellv1.SummariseRunRequest) (*mixwellv1.SummariseRunResponse, error) {
	f, err := u.c.Open(request.GetId())
	if err != nil {
		return nil, err
	}
	defer f.Close()
	answer, err := Summarise(ctx, f, request)
	return &mixwellv1.SummariseRunResponse{Run: f.Info(), Summary: answer}, err
}

func (u users) ReadDraws(request *mixwellv1.ReadDrawsRequest, stream mixwellv1.RunService_ReadDrawsServer) error {
	f, err := u.c.Open(request.GetId())
	if err != nil {
		return err
	}
	defer f.Close()
	for batch, err := range export.Read(stream.Context(), f, request) {
		if err == nil {
			err = stream.Send(batch)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (u users) CopyRun(request *mixwellv1.CopyRunRequest, stream mixwellv1.RunService_CopyRunServer) error {
	if _, going, _ := u.c.find(request.GetId()); going != nil {
		return status.Errorf(codes.FailedPrecondition, "the run %s has not ended", request.GetId())
	}
	f, err := u.c.Open(request.GetId())
	if err != nil {
		return err
	}
	return f.Send(func(name string, data []byte) error {
		return stream.Send(&mixwellv1.CopyRunResponse{Name: name, Data: data})
	})
}

func (u users) ListRuns(context.Context, *mixwellv1.ListRunsRequest) (*mixwellv1.ListRunsResponse, error) {
	return &mixwellv1.ListRunsResponse{Runs: u.c.Runs()}, nil
}

// Runs lists the runs, oldest first. The caller must not change them.
func (c *Coordinator) Runs() []*mixwellv1.RunInfo {
	c.mu.Lock()
	defer c.mu.Unlock()
	var runs []*mixwellv1.RunInfo
	for id, record := range c.records {
		if going := c.runs[id]; going != nil {
			runs = append(runs, going.statusLocked())
		} else {
			runs = append(runs, record.final)
		}
	}
	slices.SortFunc(runs, func(a, b *mixwellv1.RunInfo) int {
		return cmp.Or(a.Created.AsTime().Compare(b.Created.AsTime()), cmp.Compare(a.Id, b.Id))
	})
	return runs
}

func (u users) ListWorkers(context.Context, *mixwellv1.ListWorkersRequest) (*mixwellv1.ListWorkersResponse, error) {
	return &mixwellv1.ListWorkersResponse{Workers: u.c.Workers()}, nil
}

// Workers lists the workers that are connected, oldest first.
func (c *Coordinator) Workers() []*mixwellv1.WorkerInfo {
	c.mu.Lock()
	defer c.mu.Unlock()
	var workers []*mixwellv1.WorkerInfo
	for _, id := range slices.Sorted(maps.Keys(c.links)) {
		l := c.links[id]
		workers = append(workers, &mixwellv1.WorkerInfo{
			Name: l.hello.Name, Cores: l.hello.Cores, Busy: int32(c.schedule.Busy(id)), Joined: timestamppb.New(l.joined),
		})
	}
	return workers
}

func (u users) ResumeRun(ctx context.Context, request *mixwellv1.ResumeRunRequest) (*mixwellv1.ResumeRunResponse, error) {
	info, err := u.c.resume(ctx, request)
	return &mixwellv1.ResumeRunResponse{Run: info}, err
}

func (u users) DeleteRun(_ context.Context, request *mixwellv1.DeleteRunRequest) (*mixwellv1.DeleteRunResponse, error) {
	return &mixwellv1.DeleteRunResponse{}, u.c.delete(request.GetId())
}

func (u users) CancelRun(ctx context.Context, request *mixwellv1.CancelRunRequest) (*mixwellv1.CancelRunResponse, error) {
	record, going, err := u.c.find(request.GetId())
	if err != nil {
		return nil, err
	}
	if going != nil {
		going.stop(errCancelled)
	}
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case <-record.ended:
		return &mixwellv1.CancelRunResponse{Run: record.final}, nil
	}
}
