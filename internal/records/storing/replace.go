package storing

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

// ReplaceFile writes a whole file. No reader sees half of it, even when several processes write it.
func ReplaceFile(path string, data []byte) error {
	temporary := filepath.Join(filepath.Dir(path), "."+rand.Text())
	err := os.WriteFile(temporary, data, 0o666)
	if err == nil {
		err = os.Rename(temporary, path)
	}
	if err != nil {
		return fmt.Errorf("writing %s: %w", path, errors.Join(err, os.RemoveAll(temporary)))
	}
	return nil
}
