package records

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/internal/base/tables"
	"github.com/rewardlab/rewardlab/results"
)

// studyTableFiles holds the pattern of the file names in each.
var studyTableFiles = map[string]string{
	results.TableOf[results.Baseline](): strings.Repeat("[0-9a-f]", 16) + tables.Extension,
	results.TableOf[results.Audit]():    results.TableOf[results.Audit]() + tables.Extension,
	results.TableOf[results.Forecast](): results.TableOf[results.Forecast]() + tables.Extension,
	results.TableOf[results.Failure]():  results.TableOf[results.Failure]() + tables.Extension,
}

// PutBaselines replaces the baselines of one environment.
func (s *Store) PutBaselines(env string, rows []results.Baseline) error {
	// The name is hashed, so that it can never act as a path.
	name := fmt.Sprintf("%.8x%s", sha256.Sum256([]byte(env)), tables.Extension)
	return s.change(func() error { return replaceRows(s, name, rows) })
}

// PutAudits replaces the audits of some conditions. One without a row loses any
// that it had.
func (s *Store) PutAudits(conditions []string, rows []results.Audit) error {
	replaced := map[string]bool{}
	for _, condition := range conditions {
		replaced[condition] = true
	}
	return rewrite(s, func(row results.Audit) bool { return replaced[row.Condition] }, rows)
}

// PutForecasts replaces the forecasts of some conditions in a results folder. It leaves the
// folder's study as it is, and so may come before that study's runs or after them.
func PutForecasts(dir string, rows []results.Forecast) error {
	return newStore(dir, nil).putForecasts(rows)
}

func (s *Store) putForecasts(rows []results.Forecast) error {
	if len(rows) == 0 {
		return nil
	}
	// A folder of the first release has no place for them yet.
	folder := filepath.Join(s.dir, results.TableOf[results.Forecast]())
	if err := os.Mkdir(folder, 0o777); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	replaced := lo.KeyBy(rows, func(row results.Forecast) string { return row.Condition })
	return rewrite(s, func(row results.Forecast) bool { return lo.HasKey(replaced, row.Condition) }, rows)
}

// PutFailures records why the last attempt at some runs failed.
func (s *Store) PutFailures(rows []results.Failure) error {
	replaced := map[string]bool{}
	for _, row := range rows {
		replaced[row.RunID] = true
	}
	return rewrite(s, func(row results.Failure) bool { return replaced[row.RunID] }, rows)
}

// ClearFailures forgets the failures of runs that are about to be tried again.
func (s *Store) ClearFailures(retried func(results.Key) bool) error {
	return rewrite(s, func(row results.Failure) bool { return retried(row.Key) }, nil)
}

// rewrite drops rows from a table of one file, and adds others.
func rewrite[T results.Row](s *Store, drop func(T) bool, rows []T) error {
	name := results.TableOf[T]() + tables.Extension
	return s.change(func() error {
		kept, err := readFile[T](filepath.Join(s.dir, results.TableOf[T](), name))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		return replaceRows(s, name, slices.Concat(rows, slices.DeleteFunc(kept, drop)))
	})
}

func replaceRows[T results.Row](s *Store, name string, rows []T) error {
	path := filepath.Join(results.TableOf[T](), name)
	return s.replace(path, func(w io.Writer) error { return tables.WriteSealed(w, rows) })
}
