package records

import (
	"fmt"
	"path/filepath"
	"slices"

	"github.com/rewardlab/rewardlab/internal/base/tables"
	"github.com/rewardlab/rewardlab/results"
)

// LeftOut names the tables, and the weights, of which a folder with runs has no file at
// all. That is no damage: people leave out the large ones when they share a folder.
func LeftOut(dir string) (names []string) {
	for _, part := range batchParts[:len(batchParts)-1] {
		if tables.IsLeftOut(dir, part.folder) {
			names = append(names, part.folder)
		}
	}
	if lacksAdapters(dir) {
		names = append(names, adaptersFolder)
	}
	return names
}

func lacksAdapters(dir string) bool {
	batches, _ := tables.ListFiles(filepath.Join(dir, tables.Runs))
	if len(batches) == 0 || exists(filepath.Join(dir, adaptersFolder)) {
		return false
	}
	runs, _ := readFile[results.Run](filepath.Join(dir, tables.Runs, batches[0])) // An inspection reports any damage.
	return slices.ContainsFunc(runs, hasAdapter)
}

// RequireWhole refuses a folder that was copied without some table. Adding runs to one, or
// its runs to another, would leave tables that hold only some of the runs.
func RequireWhole(dir string) error {
	names := LeftOut(dir)
	if len(names) > 0 {
		return fmt.Errorf("%w. It can be reported, but not extended or merged", tables.LeftOutError(dir, names...))
	}
	return nil
}
