package store

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	mixwellv1 "github.com/mixwell/mixwell/proto/mixwell/v1"
	"github.com/mixwell/mixwell/shared/wire"
)

func TestReopenDropsATornCommitAndGoesOn(t *testing.T) {
	dir := t.TempDir()
	w := create(t, dir, 2, 9)
	extend(t, w, 0, 3)
	must(t, w.Commit(&mixwellv1.RunInfo{StoredDraws: 3}, nil))
	if _, _, err := Reopen(dir); !errors.Is(err, ErrBusy) || !errors.Is(Delete(dir), ErrBusy) {
		t.Errorf("a second writer got %v", err)
	}
	extend(t, w, 3, 50)
	w.Close()
	stray := filepath.Join(dir, checkpointFile(0, 50))
	for _, torn := range []string{stray, filepath.Join(dir, nextStateFile)} {
		must(t, os.WriteFile(torn, []byte(magic), 0o666))
	}

	w, _, err := Reopen(dir)
	must(t, err)
	if _, err := os.Stat(stray); err == nil || w.Len() != 3 || w.Checkpoint(1).GetIteration() != 3 || len(w.Starts()) != 2 {
		t.Errorf("%d draws and %v; the stray file: %v", w.Len(), w.Checkpoint(1), err)
	}
	extend(t, w, 3, 5)
	finish(t, w)
	if got, err := readAll(dir); err != nil || len(got[8]) != 5 || got[8][4] != value(0, 8, 4) {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestPacksStartAgainIfTheStartsWereNeverWritten(t *testing.T) {
	dir := t.TempDir()
	w := create(t, dir, 2, 9)
	must(t, w.Append(0, makeBlock(w, 0, 0, 3), 3))
	must(t, w.Keep(0, &mixwellv1.Checkpoint{Iteration: 3}, &mixwellv1.PackStart{}))
	must(t, w.Commit(&mixwellv1.RunInfo{}, nil))
	w.Close()
	w, _, err := Reopen(dir)
	must(t, err)
	defer w.Close()
	if _, err := readAll(dir); err != nil || w.Checkpoint(0) != nil {
		t.Errorf("got %v, %v", w.Checkpoint(0), err)
	}
	extend(t, w, 0, 1)
}

func TestAFlippedBitIsFoundBeforeGoingOn(t *testing.T) {
	for _, name := range []string{checkpointFile(1, 3), drawsFile(1)} {
		dir := t.TempDir()
		w := create(t, dir, 2, 9)
		extend(t, w, 0, 3)
		finish(t, w)
		b, err := os.ReadFile(filepath.Join(dir, name))
		must(t, err)
		b[len(b)-5] ^= 1
		must(t, os.WriteFile(filepath.Join(dir, name), b, 0o666))
		if w, _, err = Reopen(dir); err == nil {
			err = w.Draws().Verify(t.Context())
			w.Close()
		}
		if !errors.Is(err, ErrDamaged) || !strings.Contains(err.Error(), name) {
			t.Errorf("%s: %v", name, err)
		}
		must(t, Delete(dir))
	}
}

func TestDeleteRemovesOnlyARunsOwnFiles(t *testing.T) {
	dir := t.TempDir()
	finish(t, create(t, dir, 2, 9))
	must(t, os.WriteFile(filepath.Join(dir, "notes"), nil, 0o666))
	must(t, Delete(dir))
	must(t, os.WriteFile(filepath.Join(dir, jobFile), []byte("another program's"), 0o666))
	err := Delete(dir)
	if left, _ := os.ReadDir(dir); wire.InputErrors(err) == nil || len(left) != 2 {
		t.Errorf("left %v, %v", left, err)
	}
}
