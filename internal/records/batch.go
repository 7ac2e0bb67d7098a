package records

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/rewardlab/rewardlab/internal/base/tables"

	"github.com/gofrs/flock"
	"github.com/parquet-go/parquet-go"
	"golang.org/x/sync/errgroup"

	"github.com/rewardlab/rewardlab/results"
)

const stagingFolder = ".staging"

// part is one of the files of a batch.
type part struct {
	folder, extension string
	write             func(io.Writer, []*results.Record) error
	read              func(path string, byID map[string]*results.Record) error
	// hasRows is set for a table that the first release lacked. A batch with no such rows has no file in it.
	hasRows func(*results.Record) bool
}

func (p part) isOptional() bool { return p.hasRows != nil }

// partsFor returns those that a batch of some records has.
func partsFor(records []*results.Record) []part {
	return slices.DeleteFunc(slices.Clone(batchParts), func(p part) bool {
		return p.isOptional() && !slices.ContainsFunc(records, p.hasRows)
	})
}

// describedParts returns the parts of a stored batch but for `runs`, which has their checksums.
func describedParts(sums map[string]tables.Checksum) []part {
	return slices.DeleteFunc(slices.Clone(batchParts[:len(batchParts)-1]), func(p part) bool {
		_, isDescribed := sums[p.folder]
		return p.isOptional() && !isDescribed
	})
}

// batchParts are renamed into place in this order. `runs` is last, since it is
// what makes the batch exist; it describes the others, so it is written apart.
var batchParts = []part{
	{folder: weightsFolder, extension: weightsExtension, write: writeWeights, read: readWeights},
	tablePart(func(r *results.Record) *[]results.Update { return &r.Updates }),
	tablePart(func(r *results.Record) *[]results.Term { return &r.Terms }),
	tablePart(func(r *results.Record) *[]results.Eval { return &r.Evals }),
	tablePart(func(r *results.Record) *[]results.ExtraEval { return &r.ExtraEvals }),
	tablePart(func(r *results.Record) *[]results.Episode { return &r.Episodes }),
	tablePart(func(r *results.Record) *[]results.Turn { return &r.Turns }),
	optionalPart(func(r *results.Record) *[]results.OracleEpisode { return &r.OracleEpisodes }),
	optionalPart(func(r *results.Record) *[]results.Departure { return &r.Departures }),
	optionalPart(func(r *results.Record) *[]results.Answer { return &r.Answers }),
	optionalPart(func(r *results.Record) *[]results.Block { return &r.Blocks }),
	optionalPart(func(r *results.Record) *[]results.Step { return &r.Steps }),
	{folder: tables.Runs, extension: tables.Extension},
}

func optionalPart[T results.Row](rows func(*results.Record) *[]T) part {
	p := tablePart(rows)
	p.hasRows = func(r *results.Record) bool { return len(*rows(r)) > 0 }
	return p
}

func tablePart[T results.Row](rows func(*results.Record) *[]T) part {
	write := func(w io.Writer, records []*results.Record) error {
		return tables.WriteRows(w, func(yield func([]T) bool) {
			for _, record := range records {
				if !yield(*rows(record)) {
					return
				}
			}
		})
	}
	read := func(path string, byID map[string]*results.Record) error {
		_, err := tables.ScanFile(path, results.TableOf[T](), func(row T) bool {
			record := byID[any(&row).(keyed).RunKey().RunID]
			if record != nil {
				*rows(record) = append(*rows(record), row)
			}
			return true
		})
		return err
	}
	return part{folder: results.TableOf[T](), extension: tables.Extension, write: write, read: read}
}

// Append stores the records as one batch: all of them, or on an error none. It
// skips runs that the folder already has.
func (s *Store) Append(records []*results.Record) error {
	for {
		records = s.withoutStored(records)
		if len(records) == 0 {
			return nil
		}
		if err := s.tryAppend(records); err != nil {
			return fmt.Errorf("storing %d runs in %s: %w", len(records), s.dir, err)
		}
	}
}

func (s *Store) withoutStored(records []*results.Record) []*results.Record {
	return slices.DeleteFunc(slices.Clone(records), func(r *results.Record) bool { return s.Has(r.Run.RunID) })
}

// tryAppend stores nothing if another writer has meanwhile stored one of the runs.
func (s *Store) tryAppend(records []*results.Record) (err error) {
	b := newBatch(s.dir, strings.ToLower(rand.Text()[:16]))
	if err := s.locked(b.claim); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, s.locked(b.release)) }()
	if err := cmp.Or(b.stageAdapters(records), b.stage(records)); err != nil {
		return err
	}
	return s.change(func() error {
		if err := s.refresh(); err != nil {
			return err
		}
		if slices.ContainsFunc(records, func(r *results.Record) bool { return s.runs[r.Run.RunID] }) {
			return nil
		}
		if err := s.noteSources(records); err != nil {
			return err
		}
		if err := b.placeAdapters(records); err != nil {
			return err
		}
		if err := b.place(partsFor(records)); err != nil {
			return err
		}
		dropCheckpoints(records)
		return cmp.Or(s.refresh(), s.keepSeedsListed())
	})
}

// clearUnfinished undoes the batches whose writers are dead.
func (s *Store) clearUnfinished() error {
	names, err := tables.ListFiles(filepath.Join(s.dir, stagingFolder))
	if err != nil {
		return err
	}
	for _, name := range names {
		b := newBatch(s.dir, name)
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

func newBatch(dir, name string) batch {
	staging := filepath.Join(dir, stagingFolder, name)
	return batch{dir: dir, name: name, staging: staging, lock: newLock(filepath.Join(staging, "lock"))}
}

// index is the path of the batch's `runs` file.
func (b batch) index() string { return b.stored(batchParts[len(batchParts)-1]) }

func (b batch) staged(p part) string { return filepath.Join(b.staging, p.folder) }
func (b batch) stored(p part) string { return filepath.Join(b.dir, p.folder, b.name+p.extension) }

func (b batch) claim() error {
	if err := os.MkdirAll(b.staging, 0o777); err != nil {
		return err
	}
	return b.lock.Lock()
}

// place moves some staged files into their tables.
func (b batch) place(parts []part) error {
	for _, part := range parts {
		folder := filepath.Dir(b.stored(part))
		if part.isOptional() {
			_ = os.Mkdir(folder, 0o777) // It may exist, and else the rename says what is wrong.
		}
		if err := os.Rename(b.staged(part), b.stored(part)); err != nil {
			return err
		}
		syncPath(folder)
	}
	return nil
}

// stage writes the batch's files into its staging folder.
func (b batch) stage(records []*results.Record) error {
	var writers errgroup.Group
	writers.SetLimit(runtime.GOMAXPROCS(0))
	sums := map[string]*tables.Checksum{}
	parts := partsFor(records)
	last := len(parts) - 1
	for _, part := range parts[:last] {
		sum := new(tables.Checksum)
		sums[part.folder] = sum
		writers.Go(func() error {
			return writeFile(b.staged(part), func(w io.Writer) error {
				return part.write(io.MultiWriter(w, sum), records)
			})
		})
	}
	if err := cmp.Or(writers.Wait(), b.sumAdapters(records, sums)); err != nil {
		return err
	}
	described, err := json.Marshal(sums)
	if err != nil {
		return err
	}
	runs := make([]results.Run, len(records))
	for i, record := range records {
		runs[i] = record.Run
	}
	return writeFile(b.staged(parts[last]), func(w io.Writer) error {
		return tables.WriteSealed(w, runs, parquet.KeyValueMetadata(tables.ChecksumsKey, string(described)))
	})
}

// read returns the records of a stored batch.
func (b batch) read() ([]*results.Record, error) {
	runs, err := readFile[results.Run](b.index())
	if err != nil {
		return nil, err
	}
	hasAdapters := exists(filepath.Join(b.dir, adaptersFolder))
	records := make([]*results.Record, len(runs))
	byID := map[string]*results.Record{}
	for i, run := range runs {
		records[i] = &results.Record{Run: run}
		byID[run.RunID] = records[i]
		if hasAdapters && exists(AdapterDir(b.dir, run.RunID)) {
			records[i].Adapter = AdapterDir(b.dir, run.RunID)
		}
	}
	sums, err := tables.ReadChecksums(b.index())
	if err != nil {
		return nil, err
	}
	for _, part := range describedParts(sums) {
		if err := part.read(b.stored(part), byID); err != nil {
			return nil, err
		}
	}
	return records, nil
}

// release removes the staging folder and, unless the batch reached `runs`, the
// files that it has put into other tables.
func (b batch) release() error {
	err := b.lock.Unlock()
	_, missing := os.Stat(b.index())
	if errors.Is(missing, fs.ErrNotExist) {
		for _, part := range batchParts {
			err = errors.Join(err, os.RemoveAll(b.stored(part)))
		}
	}
	if err != nil {
		return err // The staging folder stays, as the mark of what is left to clear.
	}
	return os.RemoveAll(b.staging)
}

// keyed is a pointer to a row of a run.
type keyed interface{ RunKey() *results.Key }
