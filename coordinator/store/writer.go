package store

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"os"
	"slices"
	"sync"

	"google.golang.org/protobuf/proto"

	mixwellv1 "github.com/mixwell/mixwell/proto/mixwell/v1"
	"github.com/mixwell/mixwell/shared/block"
)

// ErrRefused is wrapped by errors about what a Writer is given, as opposed to
// failures of the disk.
var ErrRefused = errors.New("the draws are refused")

// A Writer fills a run's folder.
//
// A pack's blocks are provisional until Keep is given the checkpoint that follows
// them. Only then can they be read or committed, so nothing that a reader has
// seen is ever cut. Append, Keep and Cut must not overlap for one pack, nor
// Commit with itself. Otherwise a Writer is safe for concurrent use.
type Writer struct {
	claim *claim
	thin  int64

	mu    sync.Mutex
	packs []packWriter

	state    *mixwellv1.FolderState // as last committed
	unsynced []string
	running  []byte
	// unsure is why a sync failed. The system may have dropped the pages, so a
	// second sync could succeed and yet save nothing.
	unsure error
}

type packWriter struct {
	packFile
	kept       int // blocks
	checkpoint *mixwellv1.Checkpoint
	start      *mixwellv1.PackStart
}

// Create makes the folder of a new run. dir must be new or empty.
func Create(dir string, job *mixwellv1.FolderJob, info *mixwellv1.RunInfo) (*Writer, error) {
	return newWriter(dir, 0o777, job, info)
}

// CreatePrivate is Create for a folder that only its owner can enter.
func CreatePrivate(dir string, job *mixwellv1.FolderJob, info *mixwellv1.RunInfo) (*Writer, error) {
	return newWriter(dir, 0o700, job, info)
}

func newWriter(dir string, perm os.FileMode, job *mixwellv1.FolderJob, info *mixwellv1.RunInfo) (*Writer, error) {
	c, err := newClaim(dir, perm)
	if err != nil {
		return nil, err
	}
	w := &Writer{claim: c, thin: job.GetOptions().GetThin(), state: &mixwellv1.FolderState{Info: info}, unsynced: []string{jobFile}}
	if err := w.create(job); err != nil {
		w.Discard()
		return nil, err
	}
	return w, nil
}

// create syncs nothing: there is nothing to lose before the first commit.
func (w *Writer) create(job *mixwellv1.FolderJob) error {
	if err := writeMessage(w.claim.path(jobFile), job); err != nil {
		return err
	}
	for i := range block.Packs(int(job.GetOptions().GetChains())) {
		f, err := os.OpenFile(w.claim.path(drawsFile(i)), os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o666)
		if err != nil {
			return err
		}
		w.packs = append(w.packs, packWriter{packFile: packFile{file: f, shape: shapeOf(job, i)}})
		w.state.Packs = append(w.state.Packs, &mixwellv1.FolderPack{})
	}
	if err := writeMessage(w.claim.path(nextStateFile), w.state); err != nil {
		return err
	}
	return os.Rename(w.claim.path(nextStateFile), w.claim.path(stateFile))
}

// Append checks and stores a pack's next block, which must not go past the
// iteration stop.
func (w *Writer) Append(pack int, data []byte, stop int64) error {
	p := &w.packs[pack]
	h, err := p.shape.Check(data)
	if err != nil {
		return fmt.Errorf("%w: %w", ErrRefused, err)
	}
	draws, bytes := p.end()
	if limit := block.Stored(stop, w.thin); h.First != draws || h.End() > limit {
		return fmt.Errorf("%w: a block holds draws %d to %d, where %d to %d are due", ErrRefused, h.First, h.End(), draws, limit)
	}
	if _, err := p.file.WriteAt(data, bytes); err != nil {
		return err
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	p.blocks = append(p.blocks, span{Header: h, offset: bytes})
	return nil
}

// Keep makes a pack's blocks final. They must lead exactly up to the checkpoint.
// start is nil but for the first time.
func (w *Writer) Keep(pack int, c *mixwellv1.Checkpoint, start *mixwellv1.PackStart) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	p := &w.packs[pack]
	if draws, _ := p.end(); c.GetIteration() < 0 || draws != block.Stored(c.GetIteration(), w.thin) {
		return fmt.Errorf("%w: a checkpoint at iteration %d follows %d draws", ErrRefused, c.GetIteration(), draws)
	}
	p.kept, p.checkpoint = len(p.blocks), c
	if start != nil {
		p.start = &mixwellv1.PackStart{Columns: start.GetColumns(), Chains: start.GetChains()[:min(p.shape.Chains, len(start.GetChains()))]}
	}
	return nil
}

// Cut drops the blocks after a pack's checkpoint.
func (w *Writer) Cut(pack int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	p := &w.packs[pack]
	p.blocks = p.blocks[:p.kept]
}

// Checkpoint returns a pack's last checkpoint, or nil.
func (w *Writer) Checkpoint(pack int) *mixwellv1.Checkpoint {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.packs[pack].checkpoint
}

// Starts returns each pack's start, or nil until every pack has one.
func (w *Writer) Starts() []*mixwellv1.PackStart {
	w.mu.Lock()
	defer w.mu.Unlock()
	starts := make([]*mixwellv1.PackStart, len(w.packs))
	for i := range w.packs {
		if starts[i] = w.packs[i].start; starts[i] == nil {
			return nil
		}
	}
	return starts
}

// Draws returns the draws that are final by now, committed or not.
func (w *Writer) Draws() *Draws { return w.Snapshot().Draws }

// Len is Draws().Len(), without the cost of a view.
func (w *Writer) Len() int64 {
	w.mu.Lock()
	defer w.mu.Unlock()
	least := int64(math.MaxInt64)
	for i := range w.packs {
		least = min(least, block.Stored(w.packs[i].checkpoint.GetIteration(), w.thin))
	}
	return least
}

// A Snapshot is what had been kept at one moment.
type Snapshot struct {
	*Draws
	checkpoints []*mixwellv1.Checkpoint
}

// Snapshot returns what has been kept by now.
func (w *Writer) Snapshot() Snapshot {
	w.mu.Lock()
	defer w.mu.Unlock()
	s := Snapshot{&Draws{packs: make([]packFile, len(w.packs))}, make([]*mixwellv1.Checkpoint, len(w.packs))}
	for i, p := range w.packs {
		s.packs[i], s.checkpoints[i] = packFile{file: p.file, shape: p.shape, blocks: p.blocks[:p.kept]}, p.checkpoint
	}
	return s
}

// SetRunning gives the next commit a file of running summaries, if it is not nil.
// It must not overlap with Commit.
func (w *Writer) SetRunning(file []byte) { w.running = file }

// Commit is CommitAt for what has been kept by now.
func (w *Writer) Commit(info *mixwellv1.RunInfo, result *mixwellv1.FolderResult) error {
	return w.CommitAt(w.Snapshot(), info, result)
}

// CommitAt makes a snapshot durable, with info and, if it is not nil, the result.
// info must not claim more draws than the snapshot has.
func (w *Writer) CommitAt(s Snapshot, info *mixwellv1.RunInfo, result *mixwellv1.FolderResult) error {
	if w.unsure != nil {
		return w.unsure
	}
	state := &mixwellv1.FolderState{Info: info, HasStarts: w.state.GetHasStarts(), HasResult: result != nil}
	names := slices.Clone(w.unsynced)
	var errs []error
	var obsolete []string
	write := func(name string, m proto.Message) {
		names, errs = append(names, name), append(errs, writeMessage(w.claim.path(name), m))
	}
	for i, c := range s.checkpoints {
		old, p := w.state.Packs[i], &mixwellv1.FolderPack{}
		p.Draws, p.Bytes = s.packs[i].end()
		if c != nil {
			p.Checkpoint = new(c.GetIteration())
		}
		if !proto.Equal(old, p) {
			names = append(names, drawsFile(i))
			write(checkpointFile(i, c.GetIteration()), c)
			if old.Checkpoint != nil {
				obsolete = append(obsolete, checkpointFile(i, old.GetCheckpoint()))
			}
		}
		state.Packs = append(state.Packs, p)
	}
	if starts := w.Starts(); !state.HasStarts && !slices.Contains(s.checkpoints, nil) && starts != nil {
		state.HasStarts = true
		write(startsFile, columnsOf(starts))
		names, errs = append(names, startsJSONFile), append(errs, writeStarts(w.claim.path(startsJSONFile), starts))
	}
	if result != nil {
		write(resultFile, result)
	}
	if state.HasRunning = w.running != nil; state.HasRunning {
		names, errs = append(names, RunningFile), append(errs, os.WriteFile(w.claim.path(RunningFile), w.running, 0o666))
	} else if w.state.GetHasRunning() { // the run has been resumed
		obsolete = append(obsolete, RunningFile)
	}
	if len(names) == 0 && proto.Equal(state, w.state) {
		return nil
	}
	if err := cmp.Or(errs...); err != nil {
		return err
	}
	if err := w.replaceState(state, names); err != nil {
		return err
	}
	if state.HasStarts && !w.state.GetHasStarts() {
		w.forgetWholeStarts()
	}
	w.state, w.unsynced = state, nil
	for _, name := range obsolete {
		os.Remove(w.claim.path(name)) // harmless if it stays
	}
	return nil
}

func (w *Writer) replaceState(state *mixwellv1.FolderState, names []string) error {
	if err := writeMessage(w.claim.path(nextStateFile), state); err != nil {
		return err
	}
	w.unsure = commit(w.claim.dir, names)
	return w.unsure
}

// forgetWholeStarts frees what only starts.json needed.
func (w *Writer) forgetWholeStarts() {
	w.mu.Lock()
	defer w.mu.Unlock()
	for i := range w.packs {
		w.packs[i].start = &mixwellv1.PackStart{Columns: w.packs[i].start.GetColumns()}
	}
}

// Committed returns how the run stood at the last commit that succeeded. It must
// not overlap with Commit.
func (w *Writer) Committed() *mixwellv1.RunInfo { return w.state.GetInfo() }

// Close drops what was never committed and lets go of the folder.
func (w *Writer) Close() {
	w.closeFiles()
	w.claim.unlock()
}

func (w *Writer) closeFiles() {
	for i := range w.packs {
		f, committed := w.packs[i].file, w.state.Packs[i].GetBytes()
		if stat, err := f.Stat(); err == nil && stat.Size() > committed && w.settled() {
			_ = f.Truncate(committed) // only tidiness: readers ignore the excess
		}
		f.Close()
	}
}

// settled says whether the last commit was the run's last. If it was not, a
// later one may have failed after putting its state in place.
func (w *Writer) settled() bool {
	return w.unsure == nil && w.Committed().GetPhase() == mixwellv1.Phase_PHASE_ENDED
}

// Discard closes the files and removes the run.
func (w *Writer) Discard() {
	w.closeFiles()
	_ = w.claim.discard() // the caller has a graver error to report
}
