package results

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/gofrs/flock"
	"golang.org/x/sync/errgroup"
)

const stagingFolder = ".staging"

// part is one of the files of a batch.
type part struct {
	folder, extension string
	write             func(io.Writer, []*Record) error
}

// batchParts are renamed into place in this order. `runs` is last, since it is
// what makes the batch exist.
var batchParts = []part{
	{weightsFolder, weightsExtension, writeWeights},
	tablePart(func(r *Record) []Update { return r.Updates }),
	tablePart(func(r *Record) []Term { return r.Terms }),
	tablePart(func(r *Record) []Eval { return r.Evals }),
	tablePart(func(r *Record) []ExtraEval { return r.ExtraEvals }),
	tablePart(func(r *Record) []Episode { return r.Episodes }),
	tablePart(func(r *Record) []Run { return []Run{r.Run} }),
}

func tablePart[T Row](rows func(*Record) []T) part {
	return part{tableOf[T](), tableExtension, func(w io.Writer, records []*Record) error {
		return writeRows(w, func(yield func([]T) bool) {
			for _, record := range records {
				if !yield(rows(record)) {
					return
				}
			}
		})
	}}
}

// Append stores the records as one batch: all of them, or on an error none. It
// skips runs that the folder already has.
func (s *Store) Append(records []*Record) error {
	for {
		records = slices.DeleteFunc(slices.Clone(records), func(r *Record) bool { return s.Has(r.Run.RunID) })
		if len(records) == 0 {
			return nil
		}
		if err := s.tryAppend(records); err != nil {
			return fmt.Errorf("storing %d runs in %s: %w", len(records), s.dir, err)
		}
	}
}

// tryAppend stores nothing if another writer has meanwhile stored one of the runs.
func (s *Store) tryAppend(records []*Record) (err error) {
	b := s.batch(strings.ToLower(rand.Text()[:16]))
	if err := s.locked(b.claim); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, s.locked(b.release)) }()
	var writers errgroup.Group
	writers.SetLimit(runtime.GOMAXPROCS(0))
	for _, part := range batchParts {
		writers.Go(func() error {
			return writeFile(b.staged(part), func(w io.Writer) error { return part.write(w, records) })
		})
	}
	if err := writers.Wait(); err != nil {
		return err
	}
	return s.locked(func() error {
		if err := s.refresh(func(Run) error { return nil }); err != nil {
			return err
		}
		if slices.ContainsFunc(records, func(r *Record) bool { return s.runs[r.Run.RunID] }) {
			return nil
		}
		for _, part := range batchParts {
			if err := os.Rename(b.staged(part), b.stored(part)); err != nil {
				return err
			}
		}
		s.batches[b.name+tableExtension] = true
		for _, record := range records {
			s.runs[record.Run.RunID] = true
		}
		return nil
	})
}

// clearUnfinished undoes the batches whose writers are dead.
func (s *Store) clearUnfinished() error {
	names, err := listFiles(filepath.Join(s.dir, stagingFolder))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	for _, name := range names {
		b := s.batch(name)
		dead, err := b.lock.TryLock()
		if dead {
			err = b.release()
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// batch is a set of files on its way into the tables. Its writer holds its lock
// for as long as it lives.
type batch struct {
	dir, name, staging string
	lock               *flock.Flock
}

func (s *Store) batch(name string) batch {
	staging := filepath.Join(s.dir, stagingFolder, name)
	return batch{s.dir, name, staging, flock.New(filepath.Join(staging, "lock"), flock.SetPermissions(0o666))}
}

func (b batch) staged(p part) string { return filepath.Join(b.staging, p.folder) }
func (b batch) stored(p part) string { return filepath.Join(b.dir, p.folder, b.name+p.extension) }

func (b batch) claim() error {
	if err := os.MkdirAll(b.staging, 0o777); err != nil {
		return err
	}
	return b.lock.Lock()
}

// release removes the staging folder and, unless the batch reached `runs`, the
// files that it has put into other tables.
func (b batch) release() error {
	err := b.lock.Unlock()
	if _, missing := os.Stat(b.stored(batchParts[len(batchParts)-1])); errors.Is(missing, fs.ErrNotExist) {
		for _, part := range batchParts {
			err = errors.Join(err, os.RemoveAll(b.stored(part)))
		}
	}
	if err != nil {
		return err // the staging folder stays, as the mark of what is left to clear
	}
	return os.RemoveAll(b.staging)
}
