package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/hashicorp/go-hclog"
	"google.golang.org/protobuf/proto"

	mixwellv1 "github.com/mixwell/mixwell/proto/mixwell/v1"
	"github.com/mixwell/mixwell/shared/block"
	"github.com/mixwell/mixwell/shared/lanes"
	"github.com/mixwell/mixwell/shared/model"
	"github.com/mixwell/mixwell/shared/rpc"
	"github.com/mixwell/mixwell/shared/tape"
	"github.com/mixwell/mixwell/shared/wire"
	"github.com/mixwell/mixwell/worker/pack"
)

// run is what a worker keeps of a run between leases.
type run struct {
	log   hclog.Logger
	cores *tape.Cores
	ctx   context.Context
	close context.CancelFunc
	// turn ends when the leases received so far are to be released.
	turn            context.Context
	endTurn         context.CancelFunc
	plan            func() (*pack.Plan, error)
	columns         int     // that are stored; set by plan
	stored, running []int32 // the model's columns, if there are running summaries

	mu   sync.Mutex
	idle []*sampler
}

func newRun(ctx context.Context, open *mixwellv1.OpenRun, config Config, cores *tape.Cores) *run {
	r := &run{cores: cores, stored: open.GetStored(), running: open.GetRunning(), log: config.Log.With("run", open.GetRun())}
	r.ctx, r.close = context.WithCancel(ctx)
	r.turn, r.endTurn = context.WithCancel(r.ctx)
	r.plan = sync.OnceValues(func() (_ *pack.Plan, err error) {
		var m *model.Model
		if config.Compiled != nil {
			m = config.Compiled(open.GetRun())
		}
		if m == nil {
			if m, err = model.Compile(open.GetJob()); err != nil {
				return nil, err
			}
		}
		r.columns = cmp.Or(len(r.stored), len(m.Columns))
		return pack.NewPlan(m, config.SIMD)
	})
	return r
}

func (r *run) yield() {
	r.endTurn()
	r.turn, r.endTurn = context.WithCancel(r.ctx)
}

// serve answers a lease with its blocks and then a release or a failure.
func (r *run) serve(turn context.Context, l *mixwellv1.Lease, send func(any)) {
	release, err := r.advance(turn, l, send)
	if r.ctx.Err() != nil {
		return
	}
	if size := proto.Size(release); size > rpc.MaxMessage-1024 {
		err = fmt.Errorf("a pack's state takes %d bytes, and the limit is %d", size, rpc.MaxMessage)
	}
	if err != nil {
		r.log.Warn("a pack failed", "error", err)
		send(&mixwellv1.WorkRequest{Message: &mixwellv1.WorkRequest_Failure{Failure: &mixwellv1.Failure{
			Epoch: l.GetEpoch(), Message: strings.ToValidUTF8(err.Error(), "?"), InputErrors: wire.InputErrors(err),
		}}})
		return
	}
	send(&mixwellv1.WorkRequest{Message: &mixwellv1.WorkRequest_Release{Release: release}})
}

func (r *run) advance(turn context.Context, l *mixwellv1.Lease, send func(any)) (release *mixwellv1.Release, err error) {
	defer func() {
		if fault := recover(); fault != nil {
			r.log.Debug("panic", "stack", string(debug.Stack()))
			err = fmt.Errorf("internal error in a worker: %v", fault)
		}
	}()
	if len(l.GetChains()) != block.Lanes || l.GetLive() < 1 || l.GetLive() > block.Lanes || l.GetThin() < 1 {
		return nil, errors.New("the lease is malformed")
	}
	var chains [block.Lanes]pack.Chain
	for i, c := range l.GetChains() {
		chains[i] = pack.Chain{
			Index: int(c.GetIndex()), Seed: c.GetSeed(),
			Group: int(c.GetGroup()), GroupSeed: c.GetGroupSeed(), Dispersion: c.GetDispersion(),
		}
	}
	r.cores.Occupy()
	defer r.cores.Release()
	s, err := r.take()
	if err != nil {
		return nil, err
	}
	release = &mixwellv1.Release{Epoch: l.GetEpoch()}
	if l.GetCheckpoint() == nil {
		release.Start, err = s.pack.Start(r.ctx, chains)
	} else if err = s.pack.Restore(chains, l.GetCheckpoint()); err != nil {
		err = fmt.Errorf("%w; if another build of mixwell began the run, only that build can resume it", err)
	}
	if err != nil {
		return nil, err
	}
	if err := s.restoreMoments(l.GetCheckpoint()); err != nil {
		return nil, err
	}

	var over atomic.Bool
	slice, cancel := context.WithTimeout(turn, l.GetSlice().AsDuration())
	defer cancel()
	context.AfterFunc(slice, func() { over.Store(true) })
	s.sample(l, &over, func(first int64, rows []lanes.Row) {
		data := rpc.BlockBuffer()
		*data = block.Append(*data, block.Shape{Columns: r.columns, Chains: int(l.GetLive())}, first, rows)
		send(rpc.OutgoingBlock{Epoch: l.GetEpoch(), Data: data})
	})

	release.Checkpoint = s.pack.Checkpoint()
	release.Checkpoint.Moments = s.saveMoments()
	if s.pack.Iteration() == l.GetStop() && r.ctx.Err() == nil {
		release.Report = s.pack.Report()
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.idle = append(r.idle, s)
	return release, nil
}

// take returns a sampler that no other lease is using.
func (r *run) take() (*sampler, error) {
	plan, err := r.plan()
	if err != nil {
		return nil, err
	}
	r.mu.Lock()
	if last := len(r.idle) - 1; last >= 0 {
		defer r.mu.Unlock()
		s := r.idle[last]
		r.idle = r.idle[:last]
		return s, nil
	}
	r.mu.Unlock()
	shape := block.Shape{Columns: r.columns, Chains: block.Lanes}
	p := plan.New()
	p.Share(r.cores)
	return &sampler{
		pack: p, columns: r.columns, rows: make([]lanes.Row, 0, r.columns*shape.Capacity()),
		stored: r.stored, running: r.running, moments: make([]block.Moments, len(r.running)),
	}, nil
}
