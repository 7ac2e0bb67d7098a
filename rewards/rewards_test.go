package rewards_test

import (
	"crypto/rand"
	"encoding/json"
	"math"
	"os"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/stat"

	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/internal/envtest"
	"github.com/rewardlab/rewardlab/oracles"
	"github.com/rewardlab/rewardlab/rewards"
)

func TestMain(m *testing.M) { envtest.Main(m) }

func formula(text string) rewards.TermSettings {
	return rewards.TermSettings{Term: "expression", Weight: rewards.Flat(1), Options: map[string]any{"formula": text}}
}

func TestTermsOnOneEpisode(t *testing.T) {
	oracle := twoSigns(t)
	const (
		wait  = 0
		a     = 2
		b     = 3
		noise = 4
	)
	prior := -(0.25*math.Log(0.25) + 0.75*math.Log(0.75))
	unclipped := map[string]any{"clip": false}
	for name, test := range map[string]struct {
		rewards.TermSettings
		want []float64 // for asking noise, a and b, then waiting, on an ill case
	}{
		"outcome": {rewards.TermSettings{Term: "outcome", Weight: rewards.Flat(2)}, []float64{-0.2, -0.2, -0.2, -2}},
		"gain": {
			rewards.TermSettings{Term: "information_gain", Weight: rewards.Flat(1)},
			[]float64{0, 0, math.Ln2, 0},
		},
		"unclipped gain": {
			rewards.TermSettings{Term: "information_gain", Weight: rewards.Flat(1), Options: unclipped},
			[]float64{0, prior - math.Ln2, math.Ln2, 0},
		},
		"value": {
			rewards.TermSettings{Term: "value_of_information", Weight: rewards.Flat(1)},
			[]float64{0, 0, 0.5, 0},
		},
		"oracle advantage": {
			rewards.TermSettings{Term: "oracle_advantage", Weight: rewards.Flat(1)},
			[]float64{-0.1, 0, 0, -2},
		},
		"numbers": {formula("utility - cost + asks / 2"), []float64{0, 0, 0, 0.2}},
		"names": {
			formula(`action == "wait" && state == "ill" && group in ["high"] && family != "adult" ? 1 : max(-7, -9)`),
			[]float64{0, 0, 0, -7},
		},
		"truths count": {
			formula(`0.5 * asked("a") - correct + (asks > 2) * 2 + -present("b") + max(correct, 0.25)`),
			[]float64{0, 0, 0, 1.75},
		},
		"truths compare": {formula(`(correct == 0) + 2 * (correct ? 5 : asked("a"))`), []float64{0, 0, 0, 3}},
		"functions": {
			formula("log(1 + asks) + sqrt(cost) + exp(correct) // in no order"),
			[]float64{0, 0, 0, math.Log(4) + math.Sqrt(0.3) + 1},
		},
		"findings": {
			formula(`asked("noise") and present("b") and not present("noise") and cost == 0.3`),
			[]float64{0, 0, 0, 1},
		},
	} {
		reward, err := rewards.Settings{name: test.TermSettings}.Build(oracle.Task)
		require.NoError(t, err, name)
		var got []float64
		step := envs.Transition{Case: envs.Case{State: 1, Findings: 0b011}}
		for _, step.Action = range []int{noise, a, b, wait} {
			step.From = step.To
			oracle.Env().Step(&step)
			got = append(got, reward.Sum(&step))
		}
		assert.InDeltaSlice(t, test.want, got, 1e-12, name)
	}
}

func TestBadSettingsAreRefused(t *testing.T) {
	oracle := twoSigns(t)
	for want, entry := range map[string]rewards.TermSettings{
		`mine: unknown reward term "mine"`:         {Weight: rewards.Flat(1)},
		`did you mean "information_gain"?`:         {Term: "informationgain"},
		`mine: the weight must be a finite number`: {Term: "outcome", Weight: rewards.Flat(math.NaN())},
		`mine.clp: unknown key "clp"; did you mean "clip"?`: {
			Term:    "information_gain",
			Options: map[string]any{"clp": true},
		},
		`mine.clip: expected true or false`: {
			Term:    "information_gain",
			Options: map[string]any{"clip": 3},
		},
		`mine.formula: this key is required`:                 {Term: "expression", Weight: rewards.Flat(1)},
		`unknown name "utilty"; did you mean "utility"?`:     formula("utilty"),
		`unknown finding "nois"; did you mean "noise"?`:      formula(`asked("nois")`),
		`asked needs a finding's name in quotes`:             formula(`asked(action)`),
		`must be called`:                                     formula(`present != nil`),
		`unknown action "waiting"`:                           formula(`"waiting" == action`),
		`unknown group "hgh"; did you mean "high"?`:          formula(`group in ["low", "hgh"]`),
		`gives a string, not a number`:                       formula("state"),
		`// starts a comment here`:                           formula("asks // 2"),
		`unknown name "now"`:                                 formula("now().Unix()"),
		`mine.formula: unexpected token EOF, at character 9`: formula("utility +"),
	} {
		_, err := rewards.Settings{"mine": entry}.Build(oracle.Task)
		assert.ErrorContains(t, err, want)
	}
}

func TestCanonicalDropsWhatSaysNothing(t *testing.T) {
	canonical, err := rewards.Settings{
		"outcome":          {Weight: rewards.Flat(0)},
		"oracle_advantage": {Weight: rewards.Flat(0)},
		"information_gain": {
			Term:    "information_gain",
			Weight:  rewards.Flat(0.2),
			Options: map[string]any{"clip": "yes"},
		},
		"value_of_information": {Weight: rewards.Flat(1), Options: map[string]any{"clip": false}},
	}.Canonical()
	require.NoError(t, err)
	text, err := json.Marshal(canonical)
	require.NoError(t, err)
	assert.JSONEq(
		t,
		`{"outcome": 0, "information_gain": 0.2, "value_of_information": {"weight": 1, "clip": false}}`,
		string(text),
	)

	reward, err := canonical.Build(twoSigns(t).Task)
	require.NoError(t, err)
	assert.Len(t, reward, 2)
}

func TestRegisterRefusesATakenName(t *testing.T) {
	assert.Panics(t, func() {
		rewards.Register("outcome", "", struct{}{}, func(*oracles.Oracle, struct{}) (rewards.Term, error) {
			return rewards.Term{}, nil
		})
	})
}

func TestWithoutAnOracleAUsersTermHasBeliefsAlone(t *testing.T) {
	register := func(name string, read func(*oracles.Oracle, envs.InfoState) float64) {
		rewards.Register(name, "", struct{}{}, func(oracle *oracles.Oracle, _ struct{}) (rewards.Term, error) {
			return rewards.Term{Reward: func(t *envs.Transition) float64 { return read(oracle, t.From) }}, nil
		})
	}
	doubt, promise := "doubt"+rand.Text(), "promise"+rand.Text()
	register(doubt, (*oracles.Oracle).Entropy)
	register(promise, (*oracles.Oracle).V)
	file := "../examples/machine/env.yaml"
	task, err := oracles.NewTask(lo.Must(envs.Parse(file, lo.Must(os.ReadFile(file)))))
	require.NoError(t, err)

	reward, err := rewards.Settings{doubt: {Weight: rewards.Flat(1)}}.Build(task)
	require.NoError(t, err)
	assert.InDelta(t, stat.Entropy([]float64{0.3, 0.25, 0.2, 0.15, 0.1}), reward.Sum(&envs.Transition{}), 1e-12)
	assert.Len(t, reward[0].Fingerprints(task), 2)

	_, err = rewards.Settings{promise: {Weight: rewards.Flat(1)}}.Build(task)
	assert.ErrorContains(t, err, promise+": it needs an oracle, and machine has no oracle")
}

func twoSigns(t *testing.T) *oracles.Oracle { return lo.Must(oracles.New(envtest.TwoSigns(t))) }
