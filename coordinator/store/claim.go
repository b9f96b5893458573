package store

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/mixwell/mixwell/shared/source"
)

// claim is a folder that was new or empty, and is now this process's to fill.
type claim struct {
	dir    string
	made   []string // the folders made on the way, innermost first
	unlock func()
}

// newClaim takes dir by creating its job file, so that of two runs given one
// folder only one has it.
func newClaim(dir string, perm fs.FileMode) (*claim, error) {
	c := &claim{dir: filepath.Clean(dir)}
	for d := c.dir; d != filepath.Dir(d); d = filepath.Dir(d) {
		if _, err := os.Lstat(d); !errors.Is(err, fs.ErrNotExist) {
			break
		}
		c.made = append(c.made, d)
	}
	err := c.take(perm)
	if err == nil {
		return c, nil
	}
	c.unmake()
	if errors.Is(err, fs.ErrExist) && framed(c.path(jobFile)) {
		return nil, source.Errorf(source.Pos{File: dir}, "the folder is not empty: it holds a run, and a run never overwrites one").
			Hintf("give --out a new folder, or go on with this run by mixwell resume")
	}
	if errors.Is(err, fs.ErrExist) {
		return nil, source.Errorf(source.Pos{File: dir}, "the folder is not empty, and a run never overwrites one").
			Hintf("give --out a new folder, or remove this one")
	}
	if e, ok := errors.AsType[*fs.PathError](err); ok {
		err = e.Err
	}
	return nil, source.Errorf(source.Pos{File: dir}, "cannot make a run folder here: %v", err)
}

func (c *claim) take(perm fs.FileMode) error {
	if err := os.MkdirAll(c.dir, perm); err != nil {
		return err
	}
	if entries, err := os.ReadDir(c.dir); err != nil {
		return err
	} else if len(entries) > 0 {
		return fs.ErrExist
	}
	f, err := os.OpenFile(c.path(jobFile), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	f.Close()
	if c.unlock, err = Lock(c.dir); err != nil {
		os.Remove(c.path(jobFile))
	}
	return err
}

func (c *claim) path(name string) string { return filepath.Join(c.dir, name) }

// discard leaves things as they were before the claim. It removes only a run's
// own files: the user may have put others there since.
func (c *claim) discard() error {
	entries, err := os.ReadDir(c.dir)
	for _, e := range entries {
		if name := e.Name(); runFile.MatchString(name) || name == nextStateFile || name == reportFile {
			err = errors.Join(err, os.Remove(c.path(name)))
		}
	}
	c.unlock()
	os.Remove(c.path(lockFile))
	c.unmake()
	return err
}

func (c *claim) unmake() {
	for _, d := range c.made {
		os.Remove(d) // fails, rightly, if something else is there now
	}
}
