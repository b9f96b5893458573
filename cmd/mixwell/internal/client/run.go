package client

import (
	"context"

	"github.com/mixwell/mixwell/coordinator"
	"github.com/mixwell/mixwell/coordinator/export"
	"github.com/mixwell/mixwell/coordinator/store"
	mixwellv1 "github.com/mixwell/mixwell/proto/mixwell/v1"
)

// A Run can be read, from its folder or through its coordinator.
type Run interface {
	// Summarise ignores the request's id.
	Summarise(context.Context, *mixwellv1.SummariseRunRequest) (*mixwellv1.SummariseRunResponse, error)
	// Draws ignores it too.
	Draws(context.Context, *mixwellv1.ReadDrawsRequest) export.Batches
}

// Folder returns the run in f.
func Folder(f *store.Folder) Run { return folder{f} }

type folder struct{ *store.Folder }

func (f folder) Summarise(ctx context.Context, request *mixwellv1.SummariseRunRequest) (*mixwellv1.SummariseRunResponse, error) {
	summary, err := coordinator.Summarise(ctx, f.Folder, request)
	return &mixwellv1.SummariseRunResponse{Run: f.Info(), Summary: summary}, err
}

func (f folder) Draws(ctx context.Context, request *mixwellv1.ReadDrawsRequest) export.Batches {
	return export.Read(ctx, f.Folder, request)
}

// Run returns the coordinator's run of that id.
func (c *Client) Run(id string) Run { return remote{c.runs, id} }

type remote struct {
	runs mixwellv1.RunServiceClient
	id   string
}

func (r remote) Summarise(ctx context.Context, request *mixwellv1.SummariseRunRequest) (*mixwellv1.SummariseRunResponse, error) {
	request.Id = r.id
	response, err := r.runs.SummariseRun(ctx, request)
	return response, plain(err)
}

func (r remote) Draws(ctx context.Context, request *mixwellv1.ReadDrawsRequest) export.Batches {
	request.Id = r.id
	return messages(r.runs.ReadDraws(ctx, request))
}
