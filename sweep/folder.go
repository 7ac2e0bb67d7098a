package sweep

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/experiments"
	"github.com/rewardlab/rewardlab/internal/storing"
	"github.com/rewardlab/rewardlab/results"
)

// functionUse says whether a folder's check may run reward functions. One that does not cannot
// see an edit to what a function imports.
type functionUse bool

const (
	runFunctions  functionUse = true
	skipFunctions functionUse = false
)

// CheckFolder returns the error with which [Study.Prepare] would refuse a folder. It writes nothing.
func (s *Study) CheckFolder(dir string) error { return s.checkParts(dir, Shard{}, skipFunctions) }

func (s *Study) checkParts(dir string, shard Shard, functions functionUse) error {
	for _, p := range s.parts(dir) {
		if err := p.checkFiles(shard); err != nil {
			return err
		}
		if err := p.fits(p.dir, functions); err != nil {
			return err
		}
	}
	return nil
}

// Prepare does to a folder what [Study.Run] does first, and trains nothing. It finds
// out early whether shards that start later would be refused. It runs no Python.
func (s *Study) Prepare(dir string) error {
	_, err := s.open(dir, Shard{}, skipFunctions)
	return err
}

// PrepareForForecasts makes a folder the study's only if it is no results folder yet. It refuses
// one whose runs give a label of the study another meaning.
func (s *Study) PrepareForForecasts(dir string) error {
	_, err := results.ReadManifest(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return s.Prepare(dir)
	}
	return s.fits(dir, runFunctions)
}

// fits refuses a folder whose runs give a label of the study another meaning.
func (s *Study) fits(dir string, functions functionUse) error {
	manifest, err := s.fingerprinted(functions)
	if err != nil {
		return err
	}
	return refusal(results.Fits(dir, manifest, s.resolved))
}

// part is the conditions that share one results folder: a study's own, or its variants.
type part struct {
	*Study
	dir   string
	store *results.Store // once it is open
}

func (s *Study) parts(dir string) []part {
	own := *s
	own.Variants = nil
	parts := []part{{Study: &own, dir: dir}}
	if len(s.Variants) > 0 {
		parts = append(parts, part{Study: s.ofVariants(), dir: results.RobustnessDir(dir)})
	}
	return parts
}

// open checks the folders of the study's parts, and then makes them the study's.
func (s *Study) open(dir string, shard Shard, functions functionUse) ([]part, error) {
	parts := s.parts(dir)
	for _, p := range parts {
		if err := p.checkFiles(shard); err != nil {
			return nil, err
		}
	}
	for i := range parts {
		if err := parts[i].openStore(functions); err != nil {
			return nil, err
		}
	}
	return parts, nil
}

// openStore also stores the baselines, and any tables of cases.
func (p *part) openStore(functions functionUse) error {
	manifest, err := p.fingerprinted(functions)
	if err != nil {
		return err
	}
	p.store, err = results.Open(p.dir, manifest, p.resolved)
	if err != nil {
		return refusal(err)
	}
	for _, c := range lo.UniqBy(p.Conditions, (*experiments.Condition).Oracle) {
		err := storing.PutEnvironment(p.store, p.dir, c.Oracle().HeldOut(), c.Settings().Eval.Tolerance)
		if err != nil {
			return err
		}
	}
	return nil
}

// checkFiles refuses a damaged folder, and one that lacks whole tables if runs are to be
// added. A shard does not read every byte, since each shard would read the whole folder.
func (p *part) checkFiles(shard Shard) error {
	err := results.Check(p.dir, shard.Count <= 1)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	partial := results.RequireWhole(p.dir)
	if partial == nil {
		return nil
	}
	unfinished, err := p.UnfinishedShards(p.dir, 1)
	if err != nil || len(unfinished) == 0 {
		return err
	}
	return fmt.Errorf("%w: %w; copy the rest back, or choose another folder with --out", ErrRefused, partial)
}

// refusal words a conflict between the study and its folder. It returns any other error as it is.
func refusal(err error) error {
	if errors.Is(err, results.ErrConflict) {
		return fmt.Errorf("%w: %w. Choose another folder with --out, or another name", ErrRefused, err)
	}
	return err
}

// fingerprinted returns the study's manifest, with the fingerprints of its reward terms.
func (s *Study) fingerprinted(functions functionUse) (results.Manifest, error) {
	manifest := s.manifest
	manifest.Conditions = slices.Clone(manifest.Conditions)
	known := map[auditKey]float64{} // Most conditions differ only in their weights.
	for i, c := range s.Conditions {
		fingerprints := map[string]float64{}
		for _, part := range c.Blend() {
			key := auditKey{c.Oracle(), fmt.Sprint(part.TermName(), c.Settings().Reward[part.Label].Options)}
			var err error
			switch {
			case part.Function != nil && functions == skipFunctions:
				continue
			case part.Function != nil:
				known[key], err = part.Function.Fingerprint()
			case !lo.HasKey(known, key):
				known[key] = part.Fingerprint(c.Oracle())
			}
			if err != nil {
				return manifest, err
			}
			fingerprints[part.Label] = known[key]
		}
		manifest.Conditions[i].Fingerprints = fingerprints
	}
	return manifest, nil
}
