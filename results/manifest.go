package results

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/samber/lo"
)

// FormatVersion is the version of the folder layout and schemas written here.
const FormatVersion = 2

const (
	manifestFile = "manifest.json"
	studyFile    = "study.yaml"
)

// ErrForeign is wrapped by the errors for a folder that this version of rewardlab
// did not write and cannot read.
var ErrForeign = errors.New("no results folder")

// The units of analysis.
const (
	// BySeed is that of a study, in which a run trains a policy.
	BySeed = "seed"
	// ByCase is that of language models. A run is one episode, and its seed picks the case.
	ByCase = "case"
)

// Manifest is a folder's manifest.json.
type Manifest struct {
	FormatVersion int    `json:"format_version"`
	Version       string `json:"version"` // of rewardlab
	Study         string `json:"study"`
	Description   string `json:"description,omitempty"`
	// Unit is what the statistics count: [BySeed] or [ByCase].
	Unit  string `json:"unit"`
	Flags Flags  `json:"flags"`
	// FirstFlags are the thresholds under which the first runs were stored. They are nil
	// unless Flags have been changed since.
	FirstFlags *Flags  `json:"first_flags,omitempty"`
	Claims     []Claim `json:"claims"`
	// Robustness lists the variants under which the claims are tested again.
	Robustness []Variant `json:"robustness,omitempty"`
	// Conditions are the study's in its order, then those of earlier studies.
	Conditions []Condition `json:"conditions"`
	// Seeds are those that the study asks of each of its conditions.
	Seeds []int64 `json:"seeds"`
}

// Condition is an environment, an arm and a sweep point.
type Condition struct {
	Label string `json:"label"`
	Env   string `json:"env"`
	Arm   string `json:"arm"`
	// Point holds the value of each swept key.
	Point map[string]any `json:"point,omitempty"`
	// Settings, as JSON, and EnvVersion, a hash of the environment, are what the label means.
	Settings   string `json:"settings"`
	EnvVersion string `json:"env_version"`
	Basis
	// Episodes is how many a language model's evaluation asks for.
	Episodes int `json:"episodes,omitempty"`
	// Rows is set if the environment's cases are the rows of a table.
	Rows *Rows `json:"rows,omitempty"`
	// NoOracle is set if the environment has none.
	NoOracle *NoOracle `json:"no_oracle,omitempty"`
	// Earlier is true if the study last run into the folder does not have it.
	Earlier bool `json:"earlier,omitempty"`
}

// Rows describes a table of cases.
type Rows struct {
	// These count the rows of each risk group that has any, and of "all".
	Training map[string]int `json:"training"`
	HeldOut  map[string]int `json:"held_out"`
	// OnHeldOut is false if `evals` and `baselines` are of the training rows.
	OnHeldOut bool     `json:"on_held_out"`
	Warnings  []string `json:"warnings,omitempty"`
	// Corrections say what a rewardlab that did not list them has done wrongly with this table.
	Corrections []string `json:"corrections,omitempty"`
}

// OnHeldOutRows reports whether the folder's evaluations in an environment are of held-out rows.
func (m Manifest) OnHeldOutRows(env string) bool {
	return slices.ContainsFunc(m.Conditions, func(c Condition) bool {
		return c.Env == env && c.Rows != nil && c.Rows.OnHeldOut
	})
}

// sameUnit refuses to mix trained policies with language models' episodes.
func (m Manifest) sameUnit(dir string, other Manifest) error {
	if m.FormatVersion != 0 && (m.Unit == ByCase) != (other.Unit == ByCase) {
		return fmt.Errorf("%w: a study's runs and a language model's episodes cannot share the folder %s",
			ErrConflict, dir)
	}
	return nil
}

// following returns the manifest of a folder that had the stored one.
func (m Manifest) following(stored Manifest, hasRuns map[string]bool) Manifest {
	m.Claims = m.markPostHoc(stored, hasRuns)
	first := cmp.Or(stored.FirstFlags, &stored.Flags)
	rebuilt := stored.Study == "" // A repair does not know the thresholds.
	if len(hasRuns) > 0 && !rebuilt && *first != m.Flags {
		m.FirstFlags = first
	}
	current := m.labels()
	m.Conditions = slices.Clone(m.Conditions)
	m.keepBases(stored.withRuns(hasRuns))
	for _, condition := range stored.Conditions {
		condition.Earlier = true
		if !current[condition.Label] {
			m.Conditions = append(m.Conditions, condition)
		}
	}
	return m.meaning(m.Conditions[:len(current)])
}

// keepBases adds to each condition what is known of its stored runs. A study that is only
// submitted knows nothing of its reward functions or its model.
func (m Manifest) keepBases(held []Condition) {
	byLabel := lo.KeyBy(held, func(c Condition) string { return c.Label })
	for i, c := range m.Conditions {
		m.Conditions[i].Basis = byLabel[c.Label].With(c.Basis)
	}
}

func (m Manifest) labels() map[string]bool {
	labels := map[string]bool{}
	for _, condition := range m.Conditions {
		labels[condition.Label] = true
	}
	return labels
}

func (m Manifest) withRuns(hasRuns map[string]bool) []Condition {
	return slices.DeleteFunc(slices.Clone(m.Conditions), func(c Condition) bool { return !hasRuns[c.Label] })
}

// Flags are the thresholds at which a run counts as failed in some way.
type Flags struct {
	CollapseShare  float64 `json:"collapse_share"`
	CollapseAsks   float64 `json:"collapse_asks"`
	RareCaseRegret float64 `json:"rare_case_regret"`
	HighRiskDrop   float64 `json:"high_risk_drop"`
	// Shortfall is the share of what asking can add that a run may lose, and not fall short.
	Shortfall float64 `json:"shortfall"`
}

// defining keeps only the thresholds on which a metric depends.
func (f Flags) defining(metric string) Flags {
	switch metric {
	case "collapsed":
		return Flags{CollapseShare: f.CollapseShare, CollapseAsks: f.CollapseAsks}
	case "rare_case_failure":
		return Flags{RareCaseRegret: f.RareCaseRegret}
	case "high_risk_regression":
		return Flags{HighRiskDrop: f.HighRiskDrop}
	case "fell_short":
		return Flags{Shortfall: f.Shortfall, RareCaseRegret: f.RareCaseRegret}
	default:
		return Flags{}
	}
}

// DefaultFlags returns the thresholds of a study that sets none.
func DefaultFlags() Flags {
	return Flags{
		CollapseShare:  0.85,
		CollapseAsks:   1.3,
		RareCaseRegret: 0.5,
		HighRiskDrop:   0.05,
		Shortfall:      0.2,
	}
}

// ReadManifest reads a folder's manifest, and refuses a format it does not know.
func ReadManifest(dir string) (Manifest, error) {
	var manifest Manifest
	path := filepath.Join(dir, manifestFile)
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		err = fmt.Errorf("%s is %w: %w", dir, ErrForeign, err)
	}
	if err != nil {
		return manifest, err
	}
	manifest.Flags.Shortfall = DefaultFlags().Shortfall // The first release did not write it.
	err = json.Unmarshal(data, &manifest)
	switch {
	case manifest.FormatVersion > FormatVersion:
		return manifest, fmt.Errorf(
			"%s is %w of this release: it has format_version %d, and this rewardlab reads up to %d; upgrade it",
			dir,
			ErrForeign,
			manifest.FormatVersion,
			FormatVersion,
		)
	case err != nil:
		return manifest, damaged(path, err.Error())
	case manifest.FormatVersion < 1:
		return manifest, fmt.Errorf("%s is %w: its %s has no format_version", dir, ErrForeign, manifestFile)
	}
	return manifest, nil
}

// NoOracle says why an environment has none. It also has what the oracle's rows of `baselines` would have told.
type NoOracle struct {
	Why      string             `json:"why"`
	Shares   map[string]float64 `json:"shares"`  // of each risk group that has cases, and of "all"
	Metrics  []string           `json:"metrics"` // those of `extra_evals`
	MostAsks int                `json:"most_asks"`
}
