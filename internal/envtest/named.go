package envtest

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/samber/lo"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/rewardlab/rewardlab/envs"
)

// This file draws environments whose findings have named values, and may be known.

// RandomTable writes a small table into dir. It returns its environment, and its training rows as worlds.
func RandomTable(t *rapid.T, dir string) (*envs.AskCommit, []World) {
	var outcomes envs.Definition
	addRandomOutcomes(t, &outcomes)
	d := envs.TableDefinition{
		Name:     "random",
		AskCost:  0.02,
		MaxTurns: rapid.IntRange(1, 5).Draw(t, "turns"),
		Actions:  outcomes.Actions,
		States:   outcomes.States,
		Cases: envs.CasesDefinition{
			File:   filepath.Join(dir, "cases.csv"),
			State:  "state",
			Split:  "part",
			Weight: "weight",
			Family: "family",
		},
	}
	lines := []string{"part,state,weight,family"}
	for f := range rapid.IntRange(1, 4).Draw(t, "findings") {
		name := fmt.Sprint("f", f)
		d.Findings = append(d.Findings, envs.ColumnDefinition{Name: name, Known: isRarely(t, "known")})
		lines[0] += "," + name
	}
	value := rapid.SampledFrom([]string{"a", "b", "a", "b", "c", "d", "unknown"})
	answers := rapid.SliceOfN(value, len(d.Findings), len(d.Findings))
	var rows [][]string
	for range rapid.IntRange(4, 40).Draw(t, "rows") {
		kind := []string{
			rapid.SampledFrom(d.States).Draw(t, "state").Name,
			rapid.SampledFrom([]string{"1", "1", "3"}).Draw(t, "weight"),
			rapid.SampledFrom([]string{"x", "x", "y"}).Draw(t, "family"),
		}
		rows = append(rows, slices.Concat(kind, answers.Draw(t, "training")))
		lines = append(lines,
			"train,"+strings.Join(rows[len(rows)-1], ","),
			"test,"+strings.Join(slices.Concat(kind, answers.Draw(t, "held out")), ","))
	}
	require.NoError(t, os.WriteFile(d.Cases.File, []byte(strings.Join(lines, "\n")), 0o666))
	env, err := envs.NewTable(d)
	require.NoError(t, err)
	return env, worldsOf(env.Spec(), rows)
}

func isRarely(t *rapid.T, label string) bool { return rapid.IntRange(0, 3).Draw(t, label) == 3 }

// worldsOf takes rows of a state, a weight, a family, and the values of f0, f1 and so on.
func worldsOf(spec *envs.Spec, rows [][]string) []World {
	weightOf := func(row []string) float64 { return lo.Must(strconv.ParseFloat(row[1], 64)) }
	return lo.Map(rows, func(row []string, _ int) World {
		c := envs.Case{
			State:  slices.IndexFunc(spec.States, func(s envs.State) bool { return s.Name == row[0] }),
			Family: slices.IndexFunc(spec.Families, func(f envs.Family) bool { return f.Name == row[2] }),
		}
		for i, value := range row[3:] {
			f := slices.Index(spec.Findings, fmt.Sprint("f", i))
			c = spec.WithValue(c, f, slices.Index(spec.Values(f), value))
		}
		return World{Case: c, P: weightOf(row) / lo.SumBy(rows, weightOf)}
	})
}

// RandomNamed draws a small hand-written environment with a prior, and lists all its possible cases.
func RandomNamed(t *rapid.T) (*envs.AskCommit, []World) {
	d := envs.Definition{Name: "random", AskCost: 0.02, MaxTurns: rapid.IntRange(1, 4).Draw(t, "turns")}
	addRandomOutcomes(t, &d)
	noise := rapid.SampledFrom([]float64{0, 0.2}).Draw(t, "noise")
	prior := map[string]float64{"s0": 0.6, "s1": 0.4}
	d.Families = []envs.FamilyDefinition{{Name: "x", Prior: prior, Noise: noise}}
	for f := range rapid.IntRange(1, 4).Draw(t, "findings") {
		values := map[string]float64{"a": 0.5, "b": 0.3, "c": 0.2}
		finding := envs.FindingDefinition{Name: fmt.Sprint("f", f), Values: values, Known: isRarely(t, "known")}
		if !isRarely(t, "irrelevant") {
			a := rapid.SampledFrom([]float64{0, 0.1, 0.9}).Draw(t, "given")
			finding.GivenValues = map[string]map[string]float64{"s1": {"a": a, "c": 1 - a}}
		}
		d.Findings = append(d.Findings, finding)
	}
	rows := [][]string{{"s0", "0.6", "x"}, {"s1", "0.4", "x"}}
	for _, finding := range d.Findings {
		rows = lo.FlatMap(rows, func(row []string, _ int) [][]string { return extend(row, finding, noise) })
	}
	env, err := envs.New(d)
	require.NoError(t, err)
	return env, worldsOf(env.Spec(), rows)
}

// extend returns a row with each value that a finding can be reported as.
func extend(row []string, finding envs.FindingDefinition, noise float64) (longer [][]string) {
	for _, value := range []string{"a", "b", "c"} {
		p := lo.ValueOr(finding.GivenValues, row[0], finding.Values)[value]
		if finding.GivenValues != nil {
			p = p*(1-noise) + (1-p)*noise/2
		}
		if p > 0 {
			next := append(slices.Clone(row), value)
			next[1] = fmt.Sprint(lo.Must(strconv.ParseFloat(row[1], 64)) * p)
			longer = append(longer, next)
		}
	}
	return longer
}

// RandomOfEither draws from [RandomTable] or [RandomNamed].
func RandomOfEither(t *rapid.T, dir string) (*envs.AskCommit, []World) {
	if isRarely(t, "hand-written") {
		return RandomNamed(t)
	}
	return RandomTable(t, dir)
}

// FromTable builds an environment from the text of its file, which names a table as cases.csv.
func FromTable(dir, definition, table string) (envs.Env, error) {
	if err := os.WriteFile(filepath.Join(dir, "cases.csv"), []byte(table), 0o666); err != nil {
		return nil, err
	}
	return envs.Parse(filepath.Join(dir, "env.yaml"), []byte(definition))
}
