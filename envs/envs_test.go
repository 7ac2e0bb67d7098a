package envs_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/internal/envtest"
)

func TestMain(m *testing.M) { envtest.Main(m) }

const valid = `name: small
max_turns: 3
findings:
  - {name: fever, prevalence: 0.5}
  - {name: "Chest pain (à l'effort)", prevalence: 0.25}
  - {name: count, prevalence: 0.5}
scores: [{name: risk, points: {fever: 0.1, count: 0.7}}]
actions: [{name: wait}, {name: treat, role: escalation}]
states:
  - {name: well, group: low, utility: [1, 0]}
  - {name: ill, group: high, utility: [-1, 1]}
families:
  - name: adult
    rules:
      - state: ill
        when: risk >= 0.8 and not "Chest pain (à l'effort)"
      - state: well
`

func TestRulesTakeScoresAndAnyName(t *testing.T) {
	env, err := envs.Parse("small.yaml", []byte(valid))
	require.NoError(t, err)
	graph, err := env.Graph(envs.Reads{})
	require.NoError(t, err)
	assert.InDelta(t, 0.5*0.5*0.75, graph.Roots()[1].P, 1e-15)
}

func TestErrorsNameFileLineAndKey(t *testing.T) {
	for _, test := range []struct{ from, to, want string }{
		{"max_turns: 3", "max_turns: 0", "2: max_turns: must be from 1 to 64"},
		{"prevalence: 0.25", "prevalence: 25", "5: findings[1].prevalence: must be from 0 to 1, not 25"},
		{
			"prevalence: 0.25",
			"prevalance: 0.25",
			`5: findings[1].prevalance: unknown key "prevalance"; did you mean "prevalence"?`,
		},
		{"prevalence: 0.25", "prevalence: 0.25, given: {ill: 1}", "5: findings[1].given: has no effect"},
		{"name: count", "name: fever", `6: findings[2].name: "fever" is used twice`},
		{"fever: 0.1", "fevr: 0.1", `7: scores[0].points.fevr: unknown finding "fevr"; did you mean "fever"?`},
		{"name: risk", "name: fever", `7: scores[0].name: "fever" already names`},
		{
			"role: escalation",
			"role: escalate",
			`8: actions[1].role: unknown role "escalate"; did you mean "escalation"?`,
		},
		{"group: high", "group: all", `11: states[1].group: unknown group "all"`},
		{"[-1, 1]", "[-1]", "11: states[1].utility: has 1 numbers for 2 actions"},
		{"state: ill", "state: il", `15: families[0].rules[0].state: unknown state "il"; did you mean "ill"?`},
		{
			"risk >= 0.8",
			"fevre",
			`16: families[0].rules[0].when: unknown finding or score "fevre"; did you mean "fever"?`,
		},
		{"risk >= 0.8", "(fever", "16: families[0].rules[0].when: unexpected token"},
		{"risk >= 0.8", "risk", "16: families[0].rules[0].when: invalid operation"},
		{"risk >= 0.8", "risk in 1..3", `16: families[0].rules[0].when: "1..3" is not allowed`},
		{"      - state: well\n", "", "14: families[0].rules: no rule holds for a case whose present findings are []"},
		{"state: well\n", "state: well\n      - state: ill\n", "18: families[0].rules[2]: is never reached"},
		{"    rules:", "    prior: {ill: 1}\n    rules:", "13: families[0]: a family needs either rules or a prior"},
		{"    rules:", "    noise: 0.6\n    rules:", "14: families[0].noise: must be from 0 to 0.5"},
		{
			"utility: [1, 0]",
			"utility: [1, 0], reference: [fevr]",
			`10: states[0].reference[0]: unknown finding "fevr"; did you mean "fever"?`,
		},
		{
			"utility: [1, 0]",
			"utility: [1, 0], reference: [fever]",
			"11: states[1].reference: every state needs a reference, or none",
		},
		{
			"families:",
			"families:\n  - {name: child, prior: {ill: 0.5, well: 0.4}}",
			"13: families[0].prior: must sum to 1, not 0.9",
		},
	} {
		require.Contains(t, valid, test.from)
		_, err := envs.Parse("small.yaml", []byte(strings.Replace(valid, test.from, test.to, 1)))
		assert.ErrorContains(t, err, "small.yaml:"+test.want)
	}
}

func TestAnEnvironmentTooLargeHasNoGraph(t *testing.T) {
	d := envtest.Builtin(t, "workup").Definition()
	var all []string
	for _, finding := range d.Findings {
		all = append(all, finding.Name)
	}
	d.Families = []envs.FamilyDefinition{{
		Name:  "all",
		Rules: []envs.RuleDefinition{{State: "high", When: strings.Join(all, " and ")}, {State: "none"}},
	}}
	env, err := envs.New(d)
	require.NoError(t, err)
	_, err = env.Graph(envs.Reads{})
	assert.ErrorContains(
		t, err, "1.52e+08 information states, from up to 18 findings that matter in one family, would need 12.2 GiB",
	)
}

func TestVersionFollowsMeaningAlone(t *testing.T) {
	version := func(text string) string {
		env, err := envs.Parse("small.yaml", []byte(text))
		require.NoError(t, err)
		return env.Spec().Version
	}
	assert.Equal(
		t, version(valid), version("description: words # and a comment\n"+strings.Replace(valid, "0.25", "2.5e-1", 1)),
	)
	assert.NotEqual(t, version(valid), version(strings.Replace(valid, "0.25", "0.26", 1)))
}

func TestDrawsFollowTheExactProbabilities(t *testing.T) {
	const draws = 3000
	rapid.Check(t, func(t *rapid.T) {
		env, worlds := envtest.Random(t)
		groupOf := func(w envtest.World) envs.Group { return env.Spec().States[w.State].Group }
		group := envs.All
		if rapid.Bool().Draw(t, "one group") {
			group = groupOf(rapid.SampledFrom(worlds).Draw(t, "of"))
			worlds = slices.DeleteFunc(worlds, func(w envtest.World) bool { return groupOf(w) != group })
		}
		counts := map[envs.Case]float64{}
		share := 0.0
		source := rand.NewPCG(1, 2)
		for range draws {
			counts[env.Draw(group, source)]++
		}
		for _, world := range worlds {
			share += world.P
		}
		for _, world := range worlds {
			expected := draws * world.P / share
			require.InDelta(t, expected, counts[world.Case], 5*math.Sqrt(expected)+3)
			delete(counts, world.Case)
		}
		require.Empty(t, counts, "impossible cases were drawn")
	})
}

func ExampleAskCommit_Inputs() {
	env, _ := envs.Parse("small.yaml", []byte(valid))
	// One family and three findings: fever was seen present, and count absent.
	fmt.Println(env.Inputs(nil, envs.InfoState{Turn: 2, Evidence: envs.Evidence{Asked: 0b101, Present: 0b001}}))
	// Output: [0 1 6]
}
