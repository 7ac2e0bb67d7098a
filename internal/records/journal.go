package records

import (
	"crypto/rand"
	"encoding/gob"
	"errors"
	"os"
	"path/filepath"
	"slices"

	"github.com/gofrs/flock"

	"github.com/rewardlab/rewardlab/internal/base/tables"
	"github.com/rewardlab/rewardlab/results"
)

const (
	journalFolder    = ".journal"
	journalExtension = ".gob"
)

// Journal keeps runs that are waiting for their batch, so that they outlive a writer who is killed.
// It serves one goroutine at a time.
type Journal struct {
	path    string
	lock    *flock.Flock // held for as long as its writer lives
	file    *os.File
	encoder *gob.Encoder
}

func journalAt(path string) *Journal { return &Journal{path: path, lock: flock.New(path + ".lock")} }

// NewJournal begins an empty journal in the store's folder.
func (s *Store) NewJournal() (_ *Journal, err error) {
	j := journalAt(filepath.Join(s.dir, journalFolder, rand.Text()+journalExtension))
	if err := os.MkdirAll(filepath.Dir(j.path), 0o777); err != nil {
		return nil, err
	}
	if err := j.lock.Lock(); err != nil {
		return nil, err
	}
	j.file, err = os.Create(j.path)
	if err != nil {
		return nil, errors.Join(err, j.lock.Unlock())
	}
	j.encoder = gob.NewEncoder(j.file)
	return j, nil
}

// Add returns once the operating system has the record. It does not wait for the disk.
func (j *Journal) Add(record *results.Record) error { return j.encoder.Encode(record) }

// Close gives the journal up. It removes it if its runs are stored, and else leaves it for [Recover].
func (j *Journal) Close(stored bool) (err error) {
	if j.file != nil {
		err = j.file.Close()
	}
	if stored {
		err = errors.Join(err, os.RemoveAll(j.path))
	}
	return errors.Join(err, j.lock.Unlock(), os.RemoveAll(j.lock.Path()))
}

// read stops at a record that its writer did not finish, of which nobody was told.
func (j *Journal) read() (records []*results.Record, err error) {
	file, err := os.Open(j.path)
	if errors.Is(err, os.ErrNotExist) {
		return nil, nil // Its batch has been stored meanwhile.
	}
	if err != nil {
		return nil, err
	}
	for decoder := gob.NewDecoder(file); ; {
		record := new(results.Record)
		if decoder.Decode(record) != nil {
			return records, file.Close()
		}
		records = append(records, record)
	}
}

func listJournals(dir string) (paths []string) {
	names, _ := tables.ListAll(filepath.Join(dir, journalFolder)) // Most folders have none.
	for _, name := range names {
		if filepath.Ext(name) == journalExtension {
			paths = append(paths, filepath.Join(dir, journalFolder, name))
		}
	}
	return paths
}

// HasJournal reports whether a folder has runs that are not in its tables yet.
func HasJournal(dir string) bool { return len(listJournals(dir)) > 0 }

// Recover stores the runs in the journals of writers that have died, and returns how many were
// new. [Open] does so too.
func Recover(dir string) (recovered int, err error) {
	for _, path := range listJournals(dir) {
		journal := journalAt(path)
		isOrphan, err := journal.lock.TryLock()
		if err != nil {
			return recovered, err
		}
		if !isOrphan {
			continue
		}
		added, err := journal.storeIn(dir)
		recovered += added
		if err := errors.Join(err, journal.Close(err == nil)); err != nil {
			return recovered, err
		}
	}
	return recovered, nil
}

func (j *Journal) storeIn(dir string) (added int, err error) {
	records, err := j.read()
	if err != nil || len(records) == 0 {
		return 0, err
	}
	manifest, err := ReadManifest(dir)
	if err != nil {
		return 0, err
	}
	// A label that had no runs may have been given another meaning, which stops its first writer.
	records = slices.DeleteFunc(records, func(r *results.Record) bool {
		return !slices.ContainsFunc(manifest.Conditions, func(c Condition) bool {
			return c.Label == r.Run.Condition && c.Settings == r.Run.Settings
		})
	})
	store, err := open(dir, manifest.Conditions, func(*Store, Manifest) error { return nil })
	if err != nil {
		return 0, err
	}
	before := store.Len()
	err = store.Append(records)
	return store.Len() - before, err
}
