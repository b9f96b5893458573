// Package store keeps a run in a folder, as docs/run-folder.md describes.
//
// Draws are only ever appended, and one small state file, replaced by an atomic
// rename, says how much of them is committed. So a folder can be read while it
// is being written, and a crash loses only what came after the last commit.
package store

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"

	"golang.org/x/sync/errgroup"
	"google.golang.org/protobuf/proto"

	"github.com/mixwell/mixwell/shared/block"
	"github.com/mixwell/mixwell/shared/source"
)

// Format is the version of the folders that this package writes and reads.
const Format = 1

// RunningFile is the name of the running summaries in a run's folder.
const RunningFile = "running.csv"

const (
	magic = "mixwell\n"

	jobFile        = "job.pb"
	stateFile      = "state.pb"
	nextStateFile  = "state.next"
	startsFile     = "starts.pb"
	startsJSONFile = "starts.json"
	resultFile     = "result.pb"
	reportFile     = "report.html"
	lockFile       = "lock"
)

func drawsFile(pack int) string { return fmt.Sprintf("pack-%d.draws", pack) }

func checkpointFile(pack int, iteration int64) string {
	return fmt.Sprintf("pack-%d-%d.checkpoint", pack, iteration)
}

// ErrDamaged is wrapped by every error about a folder's content.
var ErrDamaged = errors.New("the run folder is damaged")

func damaged(path string, cause any) error {
	return fmt.Errorf("%w: %s: %v", ErrDamaged, path, cause)
}

// writeMessage writes m between the format's version and a checksum.
func writeMessage(path string, m proto.Message) error {
	b, err := proto.MarshalOptions{Deterministic: true}.MarshalAppend(binary.LittleEndian.AppendUint32([]byte(magic), Format), m)
	if err != nil {
		return err
	}
	return os.WriteFile(path, block.Seal(b, 0), 0o666)
}

func readMessage(path string, m proto.Message) error {
	b, err := os.ReadFile(path)
	if errors.Is(err, os.ErrNotExist) {
		return damaged(path, "the file is missing")
	} else if err != nil {
		return err
	}
	b, sound := block.Unseal(b)
	b, ours := bytes.CutPrefix(b, []byte(magic))
	if !sound || !ours || len(b) < 4 {
		return damaged(path, "the file fails its checksum")
	}
	if format := binary.LittleEndian.Uint32(b); format != Format {
		return source.Errorf(source.Pos{File: path}, "the run is in format %d, and this mixwell reads format %d", format, Format).
			Hintf("use a newer mixwell")
	}
	if err := proto.Unmarshal(b[4:], m); err != nil {
		return damaged(path, err)
	}
	return nil
}

// commit makes the named files and state.next durable, and then puts the one in
// place of the state. The syncs go together, so that the disk can merge them.
func commit(dir string, names []string) error {
	var g errgroup.Group
	g.SetLimit(32)
	for _, name := range append([]string{nextStateFile}, names...) {
		g.Go(func() error { return syncPath(filepath.Join(dir, name), os.O_WRONLY) })
	}
	g.Go(func() error { return syncFolder(dir) })
	if err := g.Wait(); err != nil {
		return err
	}
	if err := os.Rename(filepath.Join(dir, nextStateFile), filepath.Join(dir, stateFile)); err != nil {
		return err
	}
	return syncFolder(dir)
}

func syncFolder(dir string) error {
	if runtime.GOOS == "windows" { // which cannot
		return nil
	}
	return syncPath(dir, os.O_RDONLY)
}

func syncPath(path string, flag int) error {
	f, err := os.OpenFile(path, flag, 0)
	if err != nil {
		return err
	}
	return errors.Join(f.Sync(), f.Close())
}
