package main

import (
	"cmp"
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/mixwell/mixwell/coordinator/store"
)

// destination follows the links in an --out, and refuses a file of any run.
func destination(out string) (string, error) {
	path, err := filepath.EvalSymlinks(out)
	if err != nil { // there is nothing there yet
		path = out
	}
	if store.Owns(out) || store.Owns(path) {
		return "", badOption("--out", "%s is one of a run's own files", printable(out)).Hintf("choose another name")
	}
	return path, nil
}

// writeFile fills a file under another name and then renames it, so that a failure
// leaves no partial file, and an earlier one as it was.
func writeFile(out string, fill func(io.Writer) error) error {
	path, err := destination(out)
	if err != nil {
		return err
	}
	dir, _ := filepath.Split(path)
	draft, flag, perm := dir+".mixwell-"+rand.Text(), os.O_CREATE|os.O_EXCL, fs.FileMode(0o666)
	if old, err := os.Stat(out); err == nil {
		if perm = old.Mode().Perm(); !old.Mode().IsRegular() { // a pipe or a device cannot be replaced
			draft, flag = out, 0
		}
	}
	file, err := os.OpenFile(draft, os.O_WRONLY|flag, perm)
	if err != nil {
		return badOption("--out", "cannot write %s: %v", printable(out), errors.Unwrap(err))
	}
	if err = cmp.Or(fill(file), file.Close()); draft == out {
		return err
	}
	if err == nil {
		err = os.Rename(draft, path)
	}
	if err != nil {
		os.Remove(draft)
	}
	return err
}
