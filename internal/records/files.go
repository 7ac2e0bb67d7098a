package records

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
)

// newLock opens its file for writing, without which NFS grants no exclusive lock.
func newLock(path string) *flock.Flock {
	return flock.New(path, flock.SetFlag(os.O_CREATE|os.O_RDWR), flock.SetPermissions(0o666))
}

func (s *Store) locked(work func() error) error {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	lock := newLock(filepath.Join(s.dir, ".lock"))
	if err := lock.Lock(); err != nil {
		return fmt.Errorf("locking %s: %w", s.dir, err)
	}
	return errors.Join(work(), lock.Unlock())
}

// replace swaps a file for a finished new one. The folder's lock must be held.
func (s *Store) replace(name string, write func(io.Writer) error) error {
	temporary := filepath.Join(s.dir, ".replacement")
	path := filepath.Join(s.dir, name)
	if err := writeFile(temporary, write); err != nil {
		return fmt.Errorf("writing %s: %w", path, errors.Join(err, os.RemoveAll(temporary)))
	}
	return os.Rename(temporary, path)
}

func writeBytes(data []byte) func(io.Writer) error {
	return func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	}
}

// writeFile returns once the file is on disk.
func writeFile(path string, write func(io.Writer) error) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	err = write(file)
	if err == nil {
		err = file.Sync()
	}
	return errors.Join(err, file.Close())
}

// syncPath makes a file, or a rename in a folder, outlast a power cut, on the systems that allow it.
func syncPath(path string) {
	opened, err := os.Open(path)
	if err == nil {
		_ = opened.Sync()
		_ = opened.Close()
	}
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
