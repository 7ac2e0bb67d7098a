package records

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/rewardlab/rewardlab/internal/base/tables"
	"github.com/rewardlab/rewardlab/results"
)

// Merged counts the runs that [Merge] read.
type Merged struct {
	Added   int `json:"added"`
	Already int `json:"already"` // in the folder, or in an earlier source
}

// Merge copies into a folder, which need not exist, the runs of others that it
// lacks. It only reads the sources. If any is damaged, or two give a label
// different meanings, nothing changes. If it is stopped, it can be run again.
func Merge(dir string, sources ...string) (merged Merged, err error) {
	inspected, err := inspectForMerge(dir, sources)
	if err != nil {
		return merged, err
	}
	variants, err := inspectForMerge(RobustnessDir(dir), withRobustness(sources...))
	if err != nil {
		return merged, err
	}
	err = mergeInto(dir, inspected, &merged)
	if err == nil && len(variants) > 0 {
		err = mergeInto(RobustnessDir(dir), variants, &merged)
	}
	return merged, err
}

// inspectForMerge checks the sources, and the folder that they are to go into.
func inspectForMerge(dir string, sources []string) ([]*inspection, error) {
	inspected, err := inspectAll(sources)
	if err != nil || len(sources) == 0 {
		return nil, err
	}
	err = Check(dir, true)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	return inspected, RequireWhole(dir)
}

func mergeInto(dir string, inspected []*inspection, merged *Merged) error {
	var incoming []Condition
	for _, in := range inspected {
		incoming = append(incoming, in.conditionsWithRuns()...)
	}
	store, err := open(dir, incoming, func(s *Store, stored Manifest) error { return s.adoptAll(stored, inspected) })
	if err != nil {
		return err
	}
	for _, in := range inspected {
		if err := cmp.Or(store.copyStudyTables(in), store.copyStarts(in.dir)); err != nil {
			return err
		}
		if err := store.copyRuns(in, merged); err != nil {
			return err
		}
	}
	return store.ClearFailures(func(key results.Key) bool { return store.runs[key.RunID] })
}

// copyRuns stores the runs of a source that the folder lacks, batch by batch, and counts them.
func (s *Store) copyRuns(in *inspection, merged *Merged) error {
	for _, name := range in.sound {
		records, err := newBatch(in.dir, name).read()
		if err != nil {
			return err
		}
		lacking := s.withoutStored(records)
		if err := s.Append(lacking); err != nil {
			return err
		}
		merged.Added += len(lacking)
		merged.Already += len(records) - len(lacking)
	}
	return nil
}

// inspectAll refuses sources that are damaged, or that disagree on what a label means.
func inspectAll(sources []string) (all []*inspection, err error) {
	for _, source := range sources {
		in, err := inspect(source, true)
		if err != nil {
			return nil, err
		}
		if len(in.faults) > 0 {
			return nil, &tables.DamageError{Faults: in.faults}
		}
		if err := cmp.Or(RequireWhole(source), in.conflictWith(all)); err != nil {
			return nil, err
		}
		all = append(all, in)
	}
	return all, nil
}

func (in *inspection) conflictWith(others []*inspection) error {
	for _, other := range others {
		if err := in.disagreement(other.dir, other.conditionsWithRuns()); err != nil {
			return fmt.Errorf("%s: %w", in.dir, nameEnvChanges(err, other.dir, readStudy(in.dir)))
		}
	}
	return nil
}

// disagreement refuses runs that cannot stand beside those of another folder.
func (in *inspection) disagreement(dir string, held []Condition) error {
	own := in.conditionsWithRuns()
	return cmp.Or(conflict(dir, held, own), wrongRuns(dir, held, own), wrongRuns(in.dir, own, held))
}

func (in *inspection) conditionsWithRuns() []Condition {
	return slices.DeleteFunc(slices.Clone(in.manifest.Conditions), func(c Condition) bool {
		return in.runs[c.Label] == nil
	})
}

// adoptAll joins the manifests, and keeps every study file. The folder's study
// stays its own, and a new folder takes the first source's.
func (s *Store) adoptAll(manifest Manifest, sources []*inspection) error {
	held := manifest.withRuns(s.hasRuns)
	for _, in := range sources {
		err := cmp.Or(manifest.sameUnit(s.dir, in.manifest), in.disagreement(s.dir, held))
		if err != nil {
			return fmt.Errorf("%s: %w", in.dir, nameEnvChanges(err, s.dir, readStudy(in.dir)))
		}
		manifest = manifest.joining(in.manifest)
	}
	// A label means what its runs say. The store's conditions are those of the sources that have runs.
	if err := s.putManifest(manifest.meaning(slices.Concat(s.conditions, held))); err != nil {
		return err
	}
	for _, in := range sources {
		paths, err := StudyFiles(in.dir)
		if err := cmp.Or(err, s.adoptCases(in.dir)); err != nil {
			return err
		}
		for _, path := range paths {
			if err := s.adoptStudy(path); err != nil {
				return err
			}
		}
	}
	return nil
}

// copyStudyTables takes the baselines and audits that go with a source's runs, its
// forecasts and its failures.
func (s *Store) copyStudyTables(in *inspection) error {
	baselines, baselinesErr := readAll[results.Baseline](in.dir)
	audits, auditsErr := readAll[results.Audit](in.dir)
	failures, failuresErr := readAll[results.Failure](in.dir)
	forecasts, forecastsErr := readAll[results.Forecast](in.dir)
	joined, manifestErr := ReadManifest(s.dir)
	if err := errors.Join(baselinesErr, auditsErr, failuresErr, forecastsErr, manifestErr); err != nil {
		return err
	}
	forecasts = slices.DeleteFunc(forecasts, joined.isStale)
	copied := map[string]bool{}
	for _, c := range in.conditionsWithRuns() {
		rows := slices.DeleteFunc(slices.Clone(baselines), func(row results.Baseline) bool {
			return row.Env != c.Env || copied[c.Env]
		})
		copied[c.Env] = true
		if len(rows) > 0 {
			if err := s.PutBaselines(c.Env, rows); err != nil {
				return err
			}
		}
	}
	audits = slices.DeleteFunc(audits, func(row results.Audit) bool { return in.runs[row.Condition] == nil })
	audited := make([]string, len(audits))
	for i, row := range audits {
		audited[i] = row.Condition
	}
	return cmp.Or(s.PutAudits(audited, audits), s.putForecasts(forecasts), s.PutFailures(failures))
}
