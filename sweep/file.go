package sweep

import (
	"strings"

	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/internal/base/document"
	"github.com/rewardlab/rewardlab/internal/records"
	"github.com/rewardlab/rewardlab/internal/records/failure"
)

// Limits on a study, far above real use.
const (
	maxConditions = 20_000
	maxRuns       = 1_000_000
	maxEnvs       = 100
	maxArms       = 1000
	maxSweptKeys  = 32 // in one sweep
	maxTerms      = 64 // in one `reward`
)

// studyFile is the top level of a study file.
type studyFile struct {
	Name        string          `json:"name" file:"required"`
	Description string          `json:"description" file:"blank"`
	Env         *document.Value `json:"env" file:"required"`
	Seeds       *document.Value `json:"seeds"`
	layerFile
	Eval    *document.Value    `json:"eval"`
	Metrics *document.Value    `json:"metrics" file:"blank"`
	Figures *document.Value    `json:"figures" file:"blank"`
	Flags   failure.Thresholds `json:"flags"`
	Arms    []armFile          `json:"arms" file:"blank"`
	Claims  []*document.Value  `json:"claims" file:"blank"`

	Robustness *document.Value `json:"robustness" file:"blank"`
	Tune       *document.Value `json:"tune" file:"blank"`
}

// layerFile is what both a study and its arms may set.
type layerFile struct {
	Policy *document.Value `json:"policy"`
	Start  *document.Value `json:"start"`
	Train  *document.Value `json:"train"`
	Reward *document.Value `json:"reward"`
	Sweep  *document.Value `json:"sweep"`
}

type armFile struct {
	Name string `json:"name" file:"required"`
	layerFile
}

// validate checks what needs no environment.
func (f *studyFile) validate() error {
	if strings.TrimSpace(f.Name) == "" {
		return document.At("name").Errorf("must not be empty")
	}
	if len(f.Arms) > maxArms {
		return document.At("arms").Errorf("%d arms are over the limit of %d", len(f.Arms), maxArms)
	}
	count := len(f.Env.AsList())
	if count > maxEnvs {
		return document.At("env").Errorf("%d environments are over the limit of %d", count, maxEnvs)
	}
	seen := map[string]bool{}
	for i, arm := range f.Arms {
		at := document.At("arms", i, "name")
		switch {
		case strings.TrimSpace(arm.Name) == "":
			return at.Errorf("must not be empty")
		case arm.Name == records.Start:
			return at.Errorf(`"start" is reserved for the policy before training`)
		case seen[arm.Name]:
			return at.Errorf("%q is used twice", arm.Name)
		}
		seen[arm.Name] = true
	}
	return f.Flags.Check()
}

// defaultSeeds is the count of a study that has no `seeds`.
const defaultSeeds = 20

// maxSeed is the largest whole number that JSON and R hold exactly.
const maxSeed = 1 << 53

// readSeeds reads `seeds`, which is a count or a list.
func readSeeds(v *document.Value) ([]int64, error) {
	if v == nil {
		return lo.RangeFrom[int64](0, defaultSeeds), nil
	}
	if v.Kind == document.List {
		return readSeedList(v)
	}
	count := defaultSeeds
	if err := v.Decode(&count); err != nil {
		return nil, err
	}
	if count < 1 || count > maxRuns {
		return nil, v.Errorf("must be a count from 1 to %d, or a list such as [%d]", maxRuns, count)
	}
	return lo.RangeFrom[int64](0, count), nil
}

func readSeedList(v *document.Value) ([]int64, error) {
	var seeds []int64
	if err := v.Decode(&seeds); err != nil {
		return nil, err
	}
	if len(seeds) == 0 {
		return nil, v.Errorf("needs at least one seed")
	}
	seen := map[int64]bool{}
	for i, seed := range seeds {
		if seed < 0 || seed > maxSeed {
			return nil, v.Items[i].Errorf("a seed must be from 0 to 2^53")
		}
		if seen[seed] {
			return nil, v.Items[i].Errorf("seed %d is listed twice; a duplicate is no second sample", seed)
		}
		seen[seed] = true
	}
	return seeds, nil
}
