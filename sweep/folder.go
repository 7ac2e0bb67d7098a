package sweep

import (
	"errors"
	"io/fs"

	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/experiments"
	"github.com/rewardlab/rewardlab/internal/base/refusal"
	"github.com/rewardlab/rewardlab/internal/records"
	"github.com/rewardlab/rewardlab/internal/records/storing"
)

// CheckFolder returns the error with which [Study.Run] would refuse a folder, as far as that can be
// told without Python. It writes nothing.
func (s *Study) CheckFolder(dir string) error {
	return s.checkParts(dir, Shard{}, insight{readsSources: true})
}

func (s *Study) checkParts(dir string, shard Shard, known insight) error {
	for _, p := range s.parts(dir) {
		if err := p.checkFiles(shard); err != nil {
			return err
		}
		if err := p.fits(p.dir, known); err != nil {
			return err
		}
	}
	return nil
}

// Prepare does to a folder what [Study.Run] does first, and trains nothing. It finds
// out early whether shards that start later would be refused. It runs no Python.
func (s *Study) Prepare(dir string) error {
	_, err := s.open(dir, Shard{}, insight{})
	return err
}

// PrepareForForecasts makes a folder the study's, unless it has runs or is another study's. It
// refuses one whose runs give a label of the study another meaning.
func (s *Study) PrepareForForecasts(dir string) error {
	known := insight{runsFunctions: true}
	status, err := records.ReadStatus(dir)
	if errors.Is(err, fs.ErrNotExist) || (err == nil && status.Done == 0 && status.Study == s.Name) {
		_, err := s.open(dir, Shard{}, known)
		return err
	}
	return s.fits(dir, known)
}

// fits refuses a folder whose runs give a label of the study another meaning.
func (s *Study) fits(dir string, known insight) error {
	manifest, err := s.withBases(dir, known)
	if err != nil {
		return err
	}
	return refuseConflict(records.Fits(dir, manifest, s.resolved))
}

// part is the conditions that share one results folder: a study's own, or its variants.
type part struct {
	*Study
	dir   string
	store *records.Store // once it is open
}

func (s *Study) parts(dir string) []part {
	own := *s
	own.Variants = nil
	parts := []part{{Study: &own, dir: dir}}
	if len(s.Variants) > 0 {
		parts = append(parts, part{Study: s.ofVariants(), dir: records.RobustnessDir(dir)})
	}
	return parts
}

// open checks the folders of the study's parts, and then makes them the study's.
func (s *Study) open(dir string, shard Shard, known insight) ([]part, error) {
	parts := s.parts(dir)
	for _, p := range parts {
		if err := p.checkFiles(shard); err != nil {
			return nil, err
		}
	}
	for i := range parts {
		if err := parts[i].openStore(known); err != nil {
			return nil, err
		}
	}
	return parts, nil
}

// openStore also stores the baselines, and any tables of cases.
func (p *part) openStore(known insight) error {
	manifest, err := p.withBases(p.dir, known)
	if err != nil {
		return err
	}
	p.store, err = records.Open(p.dir, manifest, p.resolved)
	if err != nil {
		return refuseConflict(err)
	}
	for _, c := range lo.UniqBy(p.Conditions, (*experiments.Condition).Task) {
		err := storing.PutEnvironment(p.store, p.dir, c.Task().HeldOut(), c.Settings().Eval.Tolerance)
		if err != nil {
			return err
		}
	}
	return nil
}

// checkFiles refuses a damaged folder, and one that lacks whole tables if runs are to be
// added. A shard does not read every byte, since each shard would read the whole folder.
func (p *part) checkFiles(shard Shard) error {
	err := records.Check(p.dir, shard.Count <= 1)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	partial := records.RequireWhole(p.dir)
	if partial == nil {
		return nil
	}
	unfinished, err := p.UnfinishedShards(p.dir, 1)
	if err != nil || len(unfinished) == 0 {
		return err
	}
	return refusal.Errorf("cannot run the study: %w; copy the rest back, or choose another folder with --out", partial)
}

// refuseConflict words a conflict between the study and its folder. It returns any other error as it is.
func refuseConflict(err error) error {
	if errors.Is(err, records.ErrConflict) {
		return refusal.Errorf("cannot run the study: %w. Choose another folder with --out, or another name", err)
	}
	return err
}
