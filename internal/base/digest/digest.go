// Package digest names the contents of texts, files and folders, so that a change to them shows.
package digest

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/rewardlab/rewardlab/internal/base/cache"
)

// Of returns 16 hexadecimal digits.
func Of[T string | []byte](content T) string {
	return fmt.Sprintf("%.8x", sha256.Sum256([]byte(content)))
}

// worthCaching is the size from which a file is read again only once it has been modified.
const worthCaching = 64 << 20

// File is [Of] a file's content.
func File(path string) (string, error) {
	info, err := os.Stat(path)
	if err != nil {
		return "", err
	}
	absolute, err := filepath.Abs(path)
	if err != nil || info.Size() < worthCaching {
		return read(path)
	}
	key := fmt.Sprintln("digest", absolute, info.Size(), info.ModTime().UnixNano())
	return cache.Value(key, func() (string, error) { return read(path) })
}

func read(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	hash := sha256.New()
	_, err = io.Copy(hash, file)
	return fmt.Sprintf("%.8x", hash.Sum(nil)), errors.Join(err, file.Close())
}

// Folder covers the names and contents of some of the files under a folder. It gives counts their
// paths from there, with slashes.
func Folder(dir string, counts func(name string) bool) (string, error) {
	var listing []byte
	err := fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || !counts(name) {
			return err
		}
		own, err := File(filepath.Join(dir, name))
		listing = fmt.Appendln(listing, name, own)
		return err
	})
	return Of(listing), err
}
