// Package records keeps a results folder: its manifest, its batches of runs and the files beside them.
// It adds to one safely from many processes, and merges, inspects and repairs them.
package records

import (
	"github.com/rewardlab/rewardlab/internal/base/tables"
	"github.com/rewardlab/rewardlab/results"
)

func readAll[T results.Row](dir string) (rows []T, err error) {
	err = tables.Scan(dir, results.TableOf[T](), func(row T) bool { rows = append(rows, row); return true })
	return rows, err
}

func readFile[T results.Row](path string) ([]T, error) {
	return tables.ReadFile[T](path, results.TableOf[T]())
}
