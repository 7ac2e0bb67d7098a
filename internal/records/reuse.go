package records

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/internal/base/tables"
	"github.com/rewardlab/rewardlab/results"
)

// Reuse stores, under each of the wanted keys, a copy of the same seed's run of a condition
// that is the same experiment under another label. Training would give the same rows. It
// passes over the keys that have no such run.
func (s *Store) Reuse(wanted []results.Key) error {
	copies, err := s.planCopies(wanted)
	if err != nil || len(copies) == 0 {
		return err
	}
	files, err := tables.ListFiles(filepath.Join(s.dir, tables.Runs))
	if err != nil {
		return err
	}
	for _, file := range files {
		if err := s.copyFrom(newBatch(s.dir, strings.TrimSuffix(file, tables.Extension)), copies); err != nil {
			return err
		}
	}
	return nil
}

// original is a run that copies are made of.
type original struct {
	condition string
	seed      int64
}

// planCopies returns the wanted keys by the runs that could stand for them.
func (s *Store) planCopies(wanted []results.Key) (map[original][]results.Key, error) {
	manifest, err := ReadManifest(s.dir)
	if err != nil {
		return nil, err
	}
	bySettings := map[string][]Condition{}
	s.mutex.Lock()
	for _, c := range manifest.withRuns(s.hasRuns) {
		bySettings[c.Settings] = append(bySettings[c.Settings], c)
	}
	s.mutex.Unlock()
	twins := map[string][]string{}
	for _, c := range s.conditions {
		for _, stored := range bySettings[c.Settings] {
			if stored.Label != c.Label && stored.SameExperiment(c) {
				twins[c.Label] = append(twins[c.Label], stored.Label)
			}
		}
	}
	copies := map[original][]results.Key{}
	for _, key := range wanted {
		for _, twin := range twins[key.Condition] {
			from := original{condition: twin, seed: key.Seed}
			copies[from] = append(copies[from], key)
		}
	}
	return copies, nil
}

func (s *Store) copyFrom(b batch, copies map[original][]results.Key) error {
	keysFor := func(run results.Run) []results.Key { return copies[original{condition: run.Condition, seed: run.Seed}] }
	runs, err := readFile[results.Run](b.index())
	if err != nil || !slices.ContainsFunc(runs, func(run results.Run) bool { return len(keysFor(run)) > 0 }) {
		return err
	}
	records, err := b.read()
	if err != nil {
		return err
	}
	var made []*results.Record
	for _, record := range records {
		for _, key := range keysFor(record.Run) {
			made = append(made, under(record, key))
		}
	}
	return s.Append(lo.UniqBy(made, func(r *results.Record) string { return r.Run.RunID }))
}

// under returns a copy of the record with another key.
func under(r *results.Record, key results.Key) *results.Record {
	run := r.Run
	run.Key = key
	return &results.Record{
		Run:            run,
		Updates:        rekeyed(r.Updates, key),
		Terms:          rekeyed(r.Terms, key),
		Evals:          rekeyed(r.Evals, key),
		ExtraEvals:     rekeyed(r.ExtraEvals, key),
		Episodes:       rekeyed(r.Episodes, key),
		OracleEpisodes: rekeyed(r.OracleEpisodes, key),
		Departures:     rekeyed(r.Departures, key),
		Answers:        rekeyed(r.Answers, key),
		Blocks:         rekeyed(r.Blocks, key),
		Turns:          rekeyed(r.Turns, key),
		Steps:          rekeyed(r.Steps, key),
		Weights:        r.Weights,
		Adapter:        r.Adapter,
	}
}

func rekeyed[T any, Pointer interface {
	*T
	RunKey() *results.Key
}](rows []T, key results.Key) []T {
	rows = slices.Clone(rows)
	for i := range rows {
		*Pointer(&rows[i]).RunKey() = key
	}
	return rows
}
