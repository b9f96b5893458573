package store

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
)

// ErrBusy is wrapped by the error about a folder that another process is writing.
var ErrBusy = errors.New("another mixwell process is using this folder")

// Lock keeps other processes from locking dir, until unlock is called or this
// process dies. On a file system that has no locks it keeps nobody out.
func Lock(dir string) (unlock func(), err error) {
	// NFS grants an exclusive lock only on a file that is open for writing.
	lock := flock.New(filepath.Join(dir, lockFile), flock.SetFlag(os.O_CREATE|os.O_RDWR), flock.SetPermissions(0o666))
	switch locked, err := lock.TryLock(); {
	case errors.Is(err, errors.ErrUnsupported):
	case err != nil:
		return nil, err
	case !locked:
		return nil, fmt.Errorf("%s: %w", dir, ErrBusy)
	}
	return func() { lock.Close() }, nil
}
