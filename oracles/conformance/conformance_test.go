package conformance_test

import (
	"flag"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/rewardlab/rewardlab/configs"
	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/internal/envtest"
	"github.com/rewardlab/rewardlab/oracles/conformance"
)

func TestMain(m *testing.M) { envtest.Main(m) }

func TestEveryBuiltinConforms(t *testing.T) {
	names := configs.Names(configs.Env)
	require.Subset(
		t, names, []string{"emergency", "exams", "disaster", "titration-clot", "titration-bleed", "workup-noisy"},
	)
	for _, name := range names {
		t.Run(name, func(t *testing.T) { assert.NoError(t, conformance.Check(envtest.Named(t, name))) })
	}
}

func TestRandomEnvironmentsConform(t *testing.T) {
	require.NoError(t, flag.Set("rapid.checks", "60"))
	rapid.Check(t, func(t *rapid.T) {
		env, _ := envtest.Random(t)
		finding := rapid.IntRange(0, len(env.Spec().Findings)-1)
		require.NoError(t, conformance.Check(env, envs.Reads{
			Seen:   1 << finding.Draw(t, "seen"),
			Hidden: 1 << finding.Draw(t, "hidden"),
		}))
		workflow, _ := envtest.RandomWorkflow(t)
		require.NoError(t, conformance.Check(workflow))
	})
}

func TestTablesAndNamedValuesConform(t *testing.T) {
	require.NoError(t, flag.Set("rapid.checks", "60"))
	dir := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		env, _ := envtest.RandomOfEither(t, dir)
		hidden := rapid.IntRange(0, len(env.Spec().Findings)-1).Draw(t, "hidden")
		require.NoError(t, conformance.Check(env, envs.Reads{Hidden: 1 << hidden}))
	})
}

// broken is an environment with one method changed.
type broken struct {
	envs.Env
	start func(envs.Case, *envs.InfoState)
	step  func(*envs.Transition)
	draw  func(envs.Group, rand.Source) envs.Case
	graph func(envs.Graph) envs.Graph
}

func (b broken) Start(c envs.Case) envs.InfoState {
	s := b.Env.Start(c)
	if b.start != nil {
		b.start(c, &s)
	}
	return s
}

func (b broken) Step(t *envs.Transition) {
	b.Env.Step(t)
	if b.step != nil {
		b.step(t)
	}
}

func (b broken) Draw(group envs.Group, random rand.Source) envs.Case {
	if b.draw != nil {
		return b.draw(group, random)
	}
	return b.Env.Draw(group, random)
}

func (b broken) Graph(reads envs.Reads) (envs.Graph, error) {
	graph, err := b.Env.Graph(reads)
	if b.graph != nil {
		graph = b.graph(graph)
	}
	return graph, err
}

type lostOutcome struct{ envs.Graph }

func (g lostOutcome) Split(dst, classes []envs.Class, s envs.InfoState, action int) []envs.Class {
	return g.Graph.Split(dst, classes[min(1, len(classes)-1):], s, action)
}

// noQuestions hides the questions from the solver, so that its oracle is not the best.
type noQuestions struct{ envs.Graph }

func (g noQuestions) Visit(node int) (envs.InfoState, envs.Set) {
	s, actions := g.Graph.Visit(node)
	return s, actions & 0b111
}

func TestEachBrokenPromiseIsFound(t *testing.T) {
	env := envtest.Builtin(t, "titration")
	for name, test := range map[string]struct {
		broken
		want string
	}{
		"an outcome is lost": {broken{graph: func(g envs.Graph) envs.Graph { return lostOutcome{g} }}, "not 1"},
		"the solver lacks actions": {broken{
			graph: func(g envs.Graph) envs.Graph { return noQuestions{g} },
		}, "the best policy is worth"},
		"the start shows the state": {broken{start: func(c envs.Case, s *envs.InfoState) {
			s.Memory = uint64(c.State)
		}}, "leaks something hidden"},
		"a step shows the state": {broken{step: func(t *envs.Transition) {
			t.To.Memory = uint64(t.Case.State)
		}}, "leaks something hidden"},
		"a step shows all findings": {broken{step: func(t *envs.Transition) {
			t.To.Memory = uint64(t.Case.Findings)
		}}, "holds more of it"},
		"a step takes no turn": {broken{
			step: func(t *envs.Transition) { t.To = t.From },
		}, "must lead to a later node"},
		"a step panics": {broken{step: func(*envs.Transition) { panic("oops") }}, "panic: oops"},
		"draws ignore the group": {broken{draw: func(_ envs.Group, r rand.Source) envs.Case {
			return env.Draw(envs.All, r)
		}}, "a drawn case is of the group"},
		"draws favour rare cases": {broken{draw: func(g envs.Group, r rand.Source) envs.Case {
			if g == envs.All && r.Uint64()%4 == 0 {
				g = envs.High
			}
			return env.Draw(g, r)
		}}, "sampled"},
	} {
		test.Env = env
		assert.ErrorContains(t, conformance.Check(test.broken), test.want, name)
	}
}
