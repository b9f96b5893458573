package store

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
)

// runFile matches the name of every file that a run can commit.
var runFile = regexp.MustCompile(`^((job|state|starts|result)\.pb|starts\.json|running\.csv|pack-\d+\.draws|pack-\d+-\d+\.checkpoint)$`)

// Send passes the files of a run that has ended to send, piece by piece and the
// state last. The bytes are valid until send returns.
func (f *Folder) Send(send func(name string, data []byte) error) error {
	names := []string{jobFile}
	for i, p := range f.state.GetPacks() {
		names = append(names, drawsFile(i))
		if p.Checkpoint != nil {
			names = append(names, checkpointFile(i, p.GetCheckpoint()))
		}
	}
	if f.state.GetHasStarts() {
		names = append(names, startsFile, startsJSONFile)
	}
	if f.state.GetHasResult() {
		names = append(names, resultFile)
	}
	if f.state.GetHasRunning() {
		names = append(names, RunningFile)
	}
	buffer := make([]byte, 512<<10)
	for _, name := range append(names, stateFile) {
		if err := sendFile(filepath.Join(f.dir, name), buffer, send); err != nil {
			return err
		}
	}
	return nil
}

func sendFile(path string, buffer []byte, send func(string, []byte) error) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	for {
		n, err := io.ReadFull(file, buffer)
		if err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF) {
			return err
		}
		if err := send(filepath.Base(path), buffer[:n]); err != nil || n < len(buffer) {
			return err
		}
	}
}

// A Copy is a folder that receives what Send sends.
type Copy struct {
	claim *claim
	names []string
}

// NewCopy claims dir, which must be new or empty.
func NewCopy(dir string) (*Copy, error) {
	c, err := newClaim(dir, 0o777)
	if err != nil {
		return nil, err
	}
	return &Copy{claim: c}, nil
}

// Append adds to the named file.
func (c *Copy) Append(name string, data []byte) error {
	if !runFile.MatchString(name) {
		return fmt.Errorf("%q is not a file of a run", name)
	}
	if name == stateFile {
		name = nextStateFile
	} else if !slices.Contains(c.names, name) {
		c.names = append(c.names, name)
	}
	f, err := os.OpenFile(c.claim.path(name), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o666)
	if err != nil {
		return err
	}
	_, err = f.Write(data)
	return errors.Join(err, f.Close())
}

// Commit makes the copy durable, and a run folder.
func (c *Copy) Commit() error {
	defer c.claim.unlock()
	return commit(c.claim.dir, c.names)
}

// Discard removes the copy.
func (c *Copy) Discard() { _ = c.claim.discard() }
