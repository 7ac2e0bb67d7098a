package records

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/internal/base/tables"
	"github.com/rewardlab/rewardlab/internal/records/failure"
)

const (
	studyFile = "study.yaml"
)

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
	Unit  string             `json:"unit"`
	Flags failure.Thresholds `json:"flags"`
	// FirstFlags are the thresholds under which the first runs were stored. They are nil
	// unless Flags have been changed since.
	FirstFlags *failure.Thresholds `json:"first_flags,omitempty"`
	Claims     []Claim             `json:"claims"`
	// Robustness lists the variants under which the claims are tested again.
	Robustness []Variant `json:"robustness,omitempty"`
	// Figures is nil unless the study says how to draw them.
	Figures *Figures `json:"figures,omitempty"`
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

// ReadManifest reads a folder's manifest, and refuses a format it does not know.
func ReadManifest(dir string) (Manifest, error) {
	var manifest Manifest
	manifest.Flags.Shortfall = failure.DefaultThresholds().Shortfall // The first release did not write it.
	err := tables.ReadManifest(dir, &manifest)
	return manifest, err
}

// NoOracle says why an environment has none. It also has what the oracle's rows of `baselines` would have told.
type NoOracle struct {
	Why      string             `json:"why"`
	Shares   map[string]float64 `json:"shares"`  // of each risk group that has cases, and of "all"
	Metrics  []string           `json:"metrics"` // those of `extra_evals`
	MostAsks int                `json:"most_asks"`
	// InPython is set if that is the reason, and not its size.
	InPython bool `json:"in_python,omitempty"`
}
