// Package tables reads and writes the Parquet files of a results folder, and tells those that are damaged.
package tables

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// FormatVersion is the version of the folder layout and schemas written here.
const FormatVersion = 2

// ErrForeign is wrapped by the errors for a folder that this version of rewardlab
// did not write and cannot read.
var ErrForeign = errors.New("no results folder")

// ErrLeftOut is wrapped by the errors for a table, or the weights, that a folder was
// copied without.
var ErrLeftOut = errors.New("was copied without")

// ManifestFile marks a folder as one of results.
const ManifestFile = "manifest.json"

// Runs is the table that lists the batches: each of its files has a namesake in the other tables of runs.
const Runs = "runs"

// OfStudy lists the tables that are no part of a batch.
var OfStudy = []string{"baselines", "audits", "forecasts", "failures"}

// IsOptional reports whether a table is one that the first release lacked. A batch with no such rows has no file in it.
func IsOptional(table string) bool {
	return slices.Contains([]string{"oracle_episodes", "departures", "answers", "blocks", "steps"}, table)
}

// ReadManifest decodes a folder's manifest, and refuses a folder of a format that this release cannot read.
func ReadManifest(dir string, manifest any) error {
	path := filepath.Join(dir, ManifestFile)
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		err = fmt.Errorf("%s is %w: %w", dir, ErrForeign, err)
	}
	if err != nil {
		return err
	}
	var format struct {
		Version int `json:"format_version"`
	}
	err = cmp.Or(json.Unmarshal(data, &format), json.Unmarshal(data, manifest))
	switch {
	case format.Version > FormatVersion:
		return fmt.Errorf("%s is %w of this release: it has format_version %d, and this rewardlab reads up to %d; "+
			"upgrade it", dir, ErrForeign, format.Version, FormatVersion)
	case err != nil:
		return Damaged(path, err.Error())
	case format.Version < 1:
		return fmt.Errorf("%s is %w: its %s has no format_version", dir, ErrForeign, ManifestFile)
	}
	return nil
}

// ListFiles lists a folder, but for its clutter and the names that pyarrow skips, such as
// .DS_Store. A folder that does not exist is empty, since many ways of copying drop empty ones.
func ListFiles(folder string) ([]string, error) {
	names, err := ListAll(folder)
	return slices.DeleteFunc(names, Clutter.MatchString), err
}

// Clutter matches what file managers, office programs and file servers leave in any folder.
var Clutter = regexp.MustCompile(`(?i)^((eh)?thumbs(_vista)?\.db|desktop\.ini|Icon\r|@eaDir|~\$.*|.*Zone\.Identifier)$`)

// ListAll is [ListFiles] with the clutter.
func ListAll(folder string) ([]string, error) {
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

// IsLeftOut looks at `runs` first, since a writer fills that last.
func IsLeftOut(dir, folder string) bool {
	batches, _ := ListFiles(filepath.Join(dir, Runs))
	files, err := ListFiles(filepath.Join(dir, folder))
	if len(batches) == 0 || len(files) > 0 || err != nil {
		return false
	}
	return !IsOptional(folder) || hasPart(dir, batches[0], folder)
}

// hasPart reports whether a batch, given by its file in `runs`, was written with a file in a folder.
func hasPart(dir, batch, folder string) bool {
	sums, _ := ReadChecksums(filepath.Join(dir, Runs, batch)) // An inspection reports any damage.
	_, described := sums[folder]
	return described
}

// LeftOutError is that of a folder which lacks some tables.
func LeftOutError(dir string, names ...string) error {
	return fmt.Errorf("%s %w %s/", dir, ErrLeftOut, strings.Join(names, "/, "))
}
