package sweep_test

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rewardlab/rewardlab/internal/records"
	"github.com/rewardlab/rewardlab/sweep"
)

const claiming = header + `seeds: 1
policy: {hidden: []}
start: {teacher: none}
train: {updates: 0}
eval: {cases: 2, samples: 1}
sweep: {train.beta: [0, 0.5]}
arms:
  - name: a
  - {name: b, sweep: {reward.information_gain.weight: [0.1, 0.2]}}
claims:
`

func storedClaims(t *testing.T, study *sweep.Study, dir string) []records.Claim {
	t.Helper()
	run(t, study, sweep.Options{Dir: dir})
	manifest, err := records.ReadManifest(dir)
	require.NoError(t, err)
	return manifest.Claims
}

func TestAClaimBecomesItsTests(t *testing.T) {
	const (
		a = "titration/a/train.beta="
		b = "titration/b/reward.information_gain.weight="
	)
	for sides, want := range map[string][][2]string{
		"treatment: b, control: a": {
			{b + "0.1,train.beta=0", a + "0"},
			{b + "0.1,train.beta=0.5", a + "0.5"},
			{b + "0.2,train.beta=0", a + "0"},
			{b + "0.2,train.beta=0.5", a + "0.5"},
		},
		`treatment: {arm: b, where: {reward.information_gain: "2e-1", train.beta: 0}}, control: a`: {
			{b + "0.2,train.beta=0", a + "0"},
		},
		"treatment: {arm: a, where: {train: {beta: 0.5}}}, control: {arm: a, where: {train.beta: " +
			"0}}, env: [titration]": {{a + "0.5", a + "0"}},
		"treatment: {arm: a, where: {train.beta: [0.5, 0]}}, control: start": {
			{a + "0", "start"},
			{a + "0.5", "start"},
		},
	} {
		dir := t.TempDir()
		claims := storedClaims(
			t, load(t, claiming+"  - {name: c, metric: asks, expect: same, margin: 1e-5, "+sides+"}"), dir,
		)
		var got [][2]string
		for _, pair := range claims[0].Pairs {
			got = append(got, [2]string{pair.Treatment, pair.Control})
		}
		assert.Equal(t, want, got, sides)

		resolved, err := sweep.Load(filepath.Join(dir, "study.yaml"), sweep.LoadOptions{})
		require.NoError(t, err)
		assert.Equal(
			t, claims, storedClaims(t, resolved, dir), "study.yaml states the same claim, and not after the fact",
		)
	}
}

func TestBadClaimsAreRefusedWithTheirLine(t *testing.T) {
	const (
		sides  = "treatment: b, control: a, "
		higher = "metric: value, expect: higher, "
	)
	for claim, want := range map[string]string{
		higher +
			"treatment: B, control: a": `:13: claims[0].treatment: unknown arm "B"`,
		higher + "treatment: start, control: a":                             "only the control can be",
		higher + "treatment: a, control: a":                                 "with itself",
		higher + "treatment: a":                                             "control: this key is required",
		higher + "treatment: {where: {train.beta: 0}}, control: start":      "needs an `arm`",
		higher + "treatment: {arm: a, where: {train.beta: 1}}, control: b":  `unknown swept value "1"`,
		higher + "treatment: {arm: a, where: {train.cases: 1}}, control: b": "arm a does not sweep train.cases",
		higher + "treatment: {arm: a, where: {train.btea: 0}}, control: b":  `did you mean "beta"`,
		higher + sides + "env: refill":                                      `unknown environment "refill"`,
		higher + sides + "group: hihg":                                      `did you mean "high"`,
		higher + sides + "margin: 0.1":                                      "only `expect: same` takes a margin",
		sides + "metric: vaule, expect: higher":                             `did you mean "value"`,
		sides + "metric: value, expect: better":                             `unknown expect "better"`,
		sides + "metric: value, expect: same":                               "needs a margin above 0",
		sides + "metric: collapsed, expect: same, margin: 1":                "must be under 1",
		sides + "metric: collapsed, group: high, expect: lower":             "takes no group",
		sides + higher + "}\n  - {name: c, " + sides + higher:               `"c" is used twice`,
	} {
		_, err := tryLoad(t, claiming+"  - {name: c, "+claim+"}")
		assert.ErrorContains(t, err, want, claim)
	}
}

func TestAClaimNeedsItsRiskGroup(t *testing.T) {
	_, err := tryLoad(t, `name: test
env:
  name: mild
  max_turns: 2
  ask_cost: 0
  actions: [{name: wait}]
  states: [{name: fine, group: low, utility: [1]}]
  findings: [{name: cough, prevalence: 0.5}]
  families: [{name: all, rules: [{state: fine}]}]
claims: [{name: c, metric: rare_case_failure, treatment: default, control: start, expect: lower}]`)
	assert.ErrorContains(t, err, "mild has no high-risk cases")
}

func TestSetLeavesOutTheClaimsThatItEmpties(t *testing.T) {
	const leftOut = "claim c is left out: --set has removed what it compares"
	const study = claiming +
		`  - {name: c, metric: value, expect: higher, env: titration, ` +
		`treatment: {arm: b, where: {reward.information_gain: 0.2}}, control: a}`
	for _, set := range []string{
		"env=refill",
		"reward.information_gain=0.1",
		"arms.b.reward.information_gain.weight=0.3",
		"arms=[{name: a}]",
	} {
		assert.Contains(t, load(t, study, set).Warnings, leftOut, set)
	}
	assert.NotContains(t, load(t, study, "train.beta=1").Warnings, leftOut)
}

func TestAClaimThatFollowsItsRunsIsMarked(t *testing.T) {
	dir := t.TempDir()
	postHoc := func(claim string) bool {
		return storedClaims(
			t, load(t, claiming+"  - {metric: value, treatment: a, control: start, "+claim+"}"), dir,
		)[0].Pairs[0].PostHoc
	}
	assert.False(t, postHoc("name: first, expect: higher"))
	assert.False(t, postHoc("name: renamed, expect: higher"))
	assert.True(t, postHoc("name: renamed, expect: lower"))
	assert.True(t, postHoc("name: renamed, expect: lower"), "and stays so")
}
