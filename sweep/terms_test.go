package sweep_test

import (
	"strings"
	"sync/atomic"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rewardlab/rewardlab/configs"
	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/oracles"
	"github.com/rewardlab/rewardlab/rewards"
	"github.com/rewardlab/rewardlab/sweep"
)

func TestANameThatLooksLikeANumberKeepsItsSpelling(t *testing.T) {
	titration := string(lo.Must(configs.Find(configs.Env, "titration", "")).Data)
	names := strings.NewReplacer(
		"clot_low_bleed_low", "1.1", "clot_low_bleed_mod", "1.10", "clot_high_bleed_mod", "1e3")
	env := strings.ReplaceAll("env:\n"+names.Replace(titration), "\n", "\n  ")
	text := strings.Replace(tiny, "env: titration", env, 1)
	const criteria = "criteria: [{points: 1.0, formula: correct, states: [1.10, 1e3]}]"
	for _, place := range []string{"reward: {rubric: {%}}", "arms: [{name: a, reward: {rubric: {%}}}]"} {
		study := load(t, text+strings.Replace(place, "%", criteria, 1), "seeds=1")
		assert.Contains(t, study.Conditions[0].SettingsJSON(), `"states":["1.10","1e3"]`)
		dir := t.TempDir()
		run(t, study, sweep.Options{Dir: dir})
		assert.Equal(t, ids(study), ids(reloaded(t, dir)))
	}
}

func TestATermThatIsSetWholeReplacesTheOldOne(t *testing.T) {
	const old = header + "reward: {x: {term: expression, formula: asks, weight: 3}}\n"
	want := ids(load(t, header+"reward: {x: {term: accuracy}}"))
	assert.Equal(t, want, ids(load(t, old, "reward.x={term: accuracy}")))
	assert.Equal(t, want, ids(load(t, old, "reward={x: {term: accuracy}}")))
	assert.Equal(t, want, ids(load(t, old+"arms: [{name: default, reward: {x: {term: accuracy, weight: 1}}}]")))
}

// rareBonus stands for an edit that no sample of episodes would meet.
var rareBonus atomic.Int64

func init() {
	rewards.Register("rare", "", struct{}{}, func(task *oracles.Oracle, _ struct{}) (rewards.Term, error) {
		return rewards.Term{Reward: func(t *envs.Transition) float64 {
			relevant := task.Spec().Families[t.From.Family].Relevant
			isRare := t.From.Asked.Len() == 9 && t.From.Present&relevant == relevant
			return lo.Ternary(isRare, float64(rareBonus.Load()), 0)
		}}, nil
	})
	rewards.Register("undeclared", "", struct{}{}, func(task *oracles.Oracle, _ struct{}) (rewards.Term, error) {
		finding := lo.IndexOf(task.Spec().Findings, "a1c_high")
		return rewards.Term{Reward: func(t *envs.Transition) float64 {
			return lo.Ternary(t.Done && t.To.Asked.Has(finding), 1.0, 0)
		}}, nil
	})
}

func TestAnEditToATermInGoIsNoticedWhereverItPays(t *testing.T) {
	dir := t.TempDir()
	study := load(t, tiny, "env=refill", "seeds=1", "reward.rare=1")
	run(t, study, sweep.Options{Dir: dir})
	rareBonus.Add(1)
	_, err := study.Run(t.Context(), sweep.Options{Dir: dir})
	assert.ErrorContains(t, err, "pays differently now")
}

func TestATermInGoIsAuditedOnWhatItReadsUndeclared(t *testing.T) {
	ours := load(t, tiny, "env=refill", "reward.undeclared=1").Audit()[0]
	formula := load(t, tiny, "env=refill", `reward.x={term: expression, formula: 'asked("a1c_high")'}`).Audit()[0]
	require.NoError(t, ours.Err)
	assert.InDelta(t, formula.Earns, ours.Earns, 1e-9)
	assert.InDelta(t, formula.Regret, ours.Regret, 1e-9)
}
