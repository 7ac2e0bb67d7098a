package results

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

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

// listFiles lists a folder, but for its clutter and the names that pyarrow skips, such as
// .DS_Store. A folder that does not exist is empty, since many ways of copying drop empty ones.
func listFiles(folder string) ([]string, error) {
	names, err := listAll(folder)
	return slices.DeleteFunc(names, clutter.MatchString), err
}

// clutter matches what file managers, office programs and file servers leave in any folder.
var clutter = regexp.MustCompile(`(?i)^((eh)?thumbs(_vista)?\.db|desktop\.ini|Icon\r|@eaDir|~\$.*|.*Zone\.Identifier)$`)

func listAll(folder string) ([]string, error) {
	entries, err := os.ReadDir(folder)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var names []string
	for _, entry := range entries {
		if !strings.ContainsAny(entry.Name()[:1], "._") {
			names = append(names, entry.Name())
		}
	}
	return names, err
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
