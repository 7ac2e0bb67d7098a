package records

import (
	"cmp"
	"reflect"
	"slices"

	"github.com/samber/lo"
)

// joining returns the manifest of two folders together. Where they share their
// conditions or their seeds they are parts of one study; otherwise the other's
// conditions count as an earlier study's.
func (m Manifest) joining(other Manifest) Manifest {
	if m.FormatVersion == 0 {
		return other
	}
	sameSeeds := slices.Equal(m.Seeds, other.Seeds)
	sameConditions := slices.Equal(m.currentLabels(), other.currentLabels())
	if sameConditions && !sameSeeds {
		m.Seeds = slices.Compact(slices.Sorted(slices.Values(slices.Concat(m.Seeds, other.Seeds))))
	}
	listed := m.labels()
	m.Conditions = slices.Clone(m.Conditions)
	for _, c := range other.Conditions {
		c.Earlier = c.Earlier || !sameSeeds
		if !listed[c.Label] {
			m.Conditions = append(m.Conditions, c)
		}
	}
	m.Robustness = joinVariants(m.Robustness, other.Robustness)
	m.Claims = slices.Clone(m.Claims)
	for _, claim := range other.Claims {
		// The joined folder has the first one's thresholds, which this claim was not made under.
		if m.Flags.Defining(claim.Metric) != other.Flags.Defining(claim.Metric) {
			claim.Pairs = lo.Map(claim.Pairs, func(pair Pair, _ int) Pair {
				pair.PostHoc = true
				return pair
			})
		}
		m.addClaim(claim)
	}
	return m
}

func (m Manifest) currentLabels() (labels []string) {
	for _, c := range m.Conditions {
		if !c.Earlier {
			labels = append(labels, c.Label)
		}
	}
	return labels
}

// addClaim adds a claim, or the tests that an equal one lacks.
func (m *Manifest) addClaim(claim Claim) {
	i := slices.IndexFunc(m.Claims, func(own Claim) bool {
		own.Pairs = claim.Pairs
		return reflect.DeepEqual(own, claim)
	})
	if i < 0 {
		m.Claims = append(m.Claims, claim)
		return
	}
	pairs := slices.Clone(m.Claims[i].Pairs)
	for _, pair := range claim.Pairs {
		j := slices.IndexFunc(pairs, func(p Pair) bool {
			return p.Treatment == pair.Treatment && p.Control == pair.Control
		})
		if j < 0 {
			pairs = append(pairs, pair)
		} else {
			pairs[j].PostHoc = pairs[j].PostHoc || pair.PostHoc
		}
	}
	m.Claims[i].Pairs = pairs
}

// meaning gives labels and environments the meanings of the settled conditions.
func (m Manifest) meaning(settled []Condition) Manifest {
	settings := map[string]string{}
	bases := map[string]Basis{}
	envs := map[string]string{}
	for _, c := range settled {
		settings[c.Label] = c.Settings
		bases[c.Label] = bases[c.Label].With(c.Basis)
		envs[c.Env] = cmp.Or(c.EnvVersion, envs[c.Env])
	}
	models := modelsOf(settled)
	m.Conditions = slices.Clone(m.Conditions)
	for i, c := range m.Conditions {
		m.Conditions[i].Settings = cmp.Or(settings[c.Label], c.Settings)
		if own, ok := bases[c.Label]; ok {
			m.Conditions[i].Basis = own
		}
		m.Conditions[i].Basis = m.Conditions[i].withModels(models)
		m.Conditions[i].EnvVersion = cmp.Or(envs[c.Env], c.EnvVersion)
	}
	return m
}
