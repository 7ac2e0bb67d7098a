package results

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
)

// ErrLeftOut is wrapped by the errors for a table, or the weights, that a folder was
// copied without.
var ErrLeftOut = errors.New("was copied without")

// LeftOut names the tables, and the weights, of which a folder with runs has no file at
// all. That is no damage: people leave out the large ones when they share a folder.
func LeftOut(dir string) (names []string) {
	for _, part := range batchParts[:len(batchParts)-1] {
		if isLeftOut(dir, part.folder) {
			names = append(names, part.folder)
		}
	}
	if lacksAdapters(dir) {
		names = append(names, adaptersFolder)
	}
	return names
}

func lacksAdapters(dir string) bool {
	batches, _ := listFiles(filepath.Join(dir, tableOf[Run]()))
	if len(batches) == 0 || exists(filepath.Join(dir, adaptersFolder)) {
		return false
	}
	runs, _ := readFile[Run](filepath.Join(dir, tableOf[Run](), batches[0])) // An inspection reports any damage.
	return slices.ContainsFunc(runs, Run.hasAdapter)
}

// isLeftOut looks at `runs` first, since a writer fills that last.
func isLeftOut(dir, folder string) bool {
	batches, _ := listFiles(filepath.Join(dir, tableOf[Run]()))
	files, err := listFiles(filepath.Join(dir, folder))
	if len(batches) == 0 || len(files) > 0 || err != nil {
		return false
	}
	return !isOptional(folder) || hasPart(dir, batches[0], folder)
}

func isOptional(folder string) bool {
	return slices.ContainsFunc(batchParts, func(p part) bool { return p.folder == folder && p.isOptional() })
}

// hasPart reports whether a batch, given by its file in `runs`, was written with a file in a folder.
func hasPart(dir, batch, folder string) bool {
	sums, _ := readChecksums(filepath.Join(dir, tableOf[Run](), batch)) // An inspection reports any damage.
	_, described := sums[folder]
	return described
}

func leftOutError(dir string, names ...string) error {
	return fmt.Errorf("%s %w %s/", dir, ErrLeftOut, strings.Join(names, "/, "))
}

// RequireWhole refuses a folder that was copied without some table. Adding runs to one, or
// its runs to another, would leave tables that hold only some of the runs.
func RequireWhole(dir string) error {
	names := LeftOut(dir)
	if len(names) > 0 {
		return fmt.Errorf("%w. It can be reported, but not extended or merged", leftOutError(dir, names...))
	}
	return nil
}
