package store

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	mixwellv1 "github.com/mixwell/mixwell/proto/mixwell/v1"
	"github.com/mixwell/mixwell/shared/block"
)

// Reopen returns a writer that goes on from a folder's last commit, and the job.
// It changes nothing that is committed, and drops the rest.
func Reopen(dir string) (*Writer, *mixwellv1.FolderJob, error) {
	if _, err := Open(dir); err != nil { // so as to leave no lock where there is no run
		return nil, nil, err
	}
	unlock, err := Lock(dir)
	if err != nil {
		return nil, nil, err
	}
	w := &Writer{claim: &claim{dir: dir, unlock: unlock}}
	job, err := w.reopen()
	if err != nil {
		w.Close()
		return nil, nil, err
	}
	return w, job, nil
}

func (w *Writer) reopen() (*mixwellv1.FolderJob, error) {
	f, err := Open(w.claim.dir)
	if err != nil {
		return nil, err
	}
	job, err := f.Job()
	if err != nil {
		return nil, err
	}
	starts, err := f.Starts()
	if err != nil {
		return nil, err
	}
	w.thin, w.state = job.GetOptions().GetThin(), f.state
	if !w.state.GetHasStarts() {
		// Some pack has not started, so the run has no draws. The others' starts
		// were never written, and only starting again can give them.
		for i := range w.state.Packs {
			w.state.Packs[i] = &mixwellv1.FolderPack{}
		}
		if err := w.replaceState(w.state, nil); err != nil {
			return nil, err
		}
	} else if len(starts) != len(w.state.Packs) {
		return nil, damaged(f.path(startsFile), "it does not agree with "+stateFile)
	}
	draws, err := f.draws(job, os.O_RDWR)
	if err != nil {
		f.Close()
		return nil, err
	}
	for _, p := range draws.packs {
		w.packs = append(w.packs, packWriter{packFile: p, kept: len(p.blocks)})
	}
	for i, start := range starts {
		committed, c := w.state.Packs[i], &mixwellv1.Checkpoint{}
		path := f.path(checkpointFile(i, committed.GetCheckpoint()))
		if err := readMessage(path, c); err != nil {
			return nil, err
		}
		if c.GetIteration() != committed.GetCheckpoint() || block.Stored(c.GetIteration(), w.thin) != committed.GetDraws() {
			return nil, damaged(path, "it does not agree with "+stateFile)
		}
		w.packs[i].checkpoint, w.packs[i].start = c, start
	}
	return job, w.dropUncommitted()
}

func (w *Writer) dropUncommitted() error {
	current := map[string]bool{}
	for i, p := range w.state.Packs {
		current[checkpointFile(i, p.GetCheckpoint())] = p.Checkpoint != nil
		if err := w.packs[i].file.Truncate(p.GetBytes()); err != nil {
			return err
		}
	}
	entries, err := os.ReadDir(w.claim.dir)
	for _, e := range entries {
		if name := e.Name(); runFile.MatchString(name) && strings.HasSuffix(name, ".checkpoint") && !current[name] {
			os.Remove(w.claim.path(name))
		}
	}
	return err
}

// Verify reads every block and checks it.
func (d *Draws) Verify(ctx context.Context) error {
	var buffer []byte
	for _, p := range d.packs {
		for _, b := range p.blocks {
			size := p.shape.Size(b.Draws)
			buffer = slices.Grow(buffer[:0], size)[:size]
			if err := errors.Join(ctx.Err(), p.readAt(buffer, b.offset)); err != nil {
				return err
			}
			if _, err := p.shape.Check(buffer); err != nil {
				return damaged(p.file.Name(), fmt.Sprintf("at byte %d, %v", b.offset, err))
			}
		}
	}
	return nil
}

// Verify checks every file that a run which has ended has committed.
func Verify(ctx context.Context, dir string) error {
	f, err := Open(dir)
	if err != nil {
		return err
	}
	defer f.Close()
	job, err := f.Job()
	if err != nil {
		return err
	}
	starts, err := f.Starts()
	if err != nil {
		return err
	}
	for i, p := range f.state.GetPacks()[:min(len(starts), len(f.state.GetPacks()))] {
		if err := readMessage(f.path(checkpointFile(i, p.GetCheckpoint())), &mixwellv1.Checkpoint{}); err != nil {
			return err
		}
	}
	draws, err := f.Draws(job)
	if err != nil {
		return err
	}
	return draws.Verify(ctx)
}

// Delete removes a run that no process is writing, even a damaged one. It leaves
// files that are not the run's own, and then the folder too.
func Delete(dir string) error {
	if !framed(filepath.Join(dir, stateFile)) && !framed(filepath.Join(dir, jobFile)) {
		return notARun(dir)
	}
	unlock, err := Lock(dir)
	if err != nil {
		return err
	}
	return (&claim{dir: dir, made: []string{dir}, unlock: unlock}).discard()
}

// framed says whether a file begins as mixwell's own do.
func framed(path string) bool {
	f, err := os.Open(path)
	if err != nil {
		return false
	}
	defer f.Close()
	head := make([]byte, len(magic))
	_, err = io.ReadFull(f, head)
	return err == nil && string(head) == magic
}
