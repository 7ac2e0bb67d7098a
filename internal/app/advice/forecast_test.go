package advice_test

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rewardlab/rewardlab/experiments"
	"github.com/rewardlab/rewardlab/internal/app/advice"
	"github.com/rewardlab/rewardlab/sweep"
)

// twoSigns is ill when both signs are present. The oracle asks for the second only after the first.
const twoSigns = `name: test
policy: {hidden: [16]}
eval: {cases: 32, samples: 4}
env:
  name: signs
  max_turns: 3
  ask_cost: 0.1
  findings: [{name: first, prevalence: 0.5}, {name: second, prevalence: 0.6}]
  actions: [{name: wait}, {name: treat}]
  states:
    - {name: well, group: low, utility: [1, -1]}
    - {name: ill, group: high, utility: [-1, 1]}
  families:
    - {name: clinic, rules: [{state: ill, when: first and second}, {state: well}]}
`

// learnable are settings under which training solves twoSigns.
var learnable = []string{"train.scale_rewards=batch", "train.learning_rate=0.01", "train.updates=100"}

func load(t *testing.T, set ...string) *sweep.Study {
	t.Helper()
	path := filepath.Join(t.TempDir(), "study.yaml")
	require.NoError(t, os.WriteFile(path, []byte(twoSigns), 0o666))
	study, err := sweep.Load(path, sweep.LoadOptions{Set: set})
	require.NoError(t, err)
	return study
}

// audited is a study's first condition, judged.
type audited struct {
	*advice.Assessment
	auditor *advice.Auditor
}

func tryAudit(ctx context.Context, study *sweep.Study, device experiments.Device) (a audited, err error) {
	subject := &advice.Subject{Condition: study.Conditions[0]}
	for _, audit := range study.Audit() {
		if audit.Condition == subject.Condition && audit.Err == nil {
			subject.Audit = &audit.Audit
		}
	}
	if study.HasModel() {
		subject.Starts = make(advice.ModelStarts, len(study.Seeds))
	}
	a.auditor = advice.NewAuditor(study, device, advice.SearchOptions{Steps: 40_000, Workers: 2})
	stopped := a.auditor.Forecast(ctx, []*advice.Subject{subject}, 1, func(_ int, failure error) { err = failure })
	if err := cmp.Or(stopped, err); err != nil {
		return a, err
	}
	a.Assessment, err = a.auditor.Assess(subject)
	return a, err
}

func auditOf(t *testing.T, set ...string) audited {
	t.Helper()
	a, err := tryAudit(t.Context(), load(t, slices.Concat(learnable, set)...), experiments.CPU(2))
	require.NoError(t, err)
	return a
}

func forecast(t *testing.T, set ...string) *advice.Forecast {
	t.Helper()
	return auditOf(t, set...).Forecast
}

func TestTrainingThatArrivesHasNoCause(t *testing.T) {
	f := forecast(t)
	assert.Equal(t, advice.Reaches, f.Outcome)
	assert.Equal(t, 8, f.Seeds)
	assert.Nil(t, f.Cause)
	assert.Empty(t, f.Stuck)
	assert.InDelta(t, 0.85, f.Value, 0.06) // The oracle asks 1.5 questions.
	assert.Equal(t, f.Value, forecast(t, "seeds=[5]").Value, "a study's seeds are not the pilots'")
}

func TestEachCauseIsFoundWhereItWasBuiltIn(t *testing.T) {
	for cause, set := range map[advice.Cause][]string{
		// Questions are fined, so the best policy asks none.
		advice.Reward: {"reward.fine={term: expression, formula: -2 * asks}"},
		// Waiting at once saves a question on most cases, which is all that group scaling sees.
		advice.Instability: {"train.scale_rewards=group", "train.beta=0", "train.entropy_coef=0", "train.updates=300"},
		// This start is hasty, and is stopped long before it has learnt to ask.
		advice.Budget: {"start.stop=[0.7]", "train.learning_rate=0.003", "train.updates=14"},
		// This start never asks, so no episode shows what a question is worth.
		advice.Exploration: {"start.stop=[1]", "train.learning_rate=0.001", "train.updates=30"},
	} {
		f := forecast(t, set...)
		require.NotNil(t, f.Cause, cause)
		assert.Equal(t, advice.Fails, f.Outcome, cause)
		assert.Equal(t, cause, *f.Cause)
		assert.NotEmpty(t, f.Why(), cause)
	}
}

func TestAStuckPolicyShowsWhyTheQuestionIsNotLearnt(t *testing.T) {
	f := forecast(t, "start.stop=[1]", "train.updates=1", "reward.fine={term: expression, formula: -2 * asks}")
	require.Len(t, f.Stuck, 1)
	stuck := f.Stuck[0]
	assert.Equal(t, []any{"clinic", map[string]bool{}, "wait", "first", 1.0},
		[]any{stuck.Family, stuck.Evidence, stuck.Action, stuck.OracleAction, stuck.Share})
	assert.InDelta(t, 0.85-0.4, stuck.Cost, 1e-9)
	// The question costs 2.1, and whatever the policy then commits to moves the utility by less.
	assert.Less(t, *stuck.Advantage, -1.5)
	assert.Contains(t, stuck.Why(), "pushes it down")
}

func TestAPilotThatFailsIsAnErrorAndNoForecast(t *testing.T) {
	_, err := tryAudit(t.Context(), load(t, "train.learning_rate=1e30"), experiments.CPU(2))
	require.ErrorContains(t, err, "a pilot run failed")

	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err = tryAudit(ctx, load(t), experiments.CPU(2))
	require.ErrorIs(t, err, context.Canceled)
}

func TestTheWholeLossIsAccountedFor(t *testing.T) {
	f := forecast(t, "start.teacher=none", "train.updates=2", "train.learning_rate=0.001")
	loss := f.Loss
	assert.InDelta(t, lo.SumBy(f.Stuck, func(d advice.Departure) float64 { return d.Cost }), loss.Listed, 1e-9)
	assert.NotEmpty(t, loss.Elsewhere)
	assert.InDelta(t, loss.Total, loss.Listed+lo.Sum(lo.Values(loss.Elsewhere))+loss.Sampling, 1e-9)
}

// Three signs tell nothing until all are known, so training never finds the oracle. With the value alone
// it learns to ask nothing. Paid for small talk, it does worse, though that pays less than the oracle earns.
func TestARewardThatHoldsTrainingAtAPoorPolicyIsTheCause(t *testing.T) {
	const env = `env={name: lure, ask_cost: 0.1, max_turns: 4,
  findings: [{name: a, prevalence: 0.5}, {name: b, prevalence: 0.5}, {name: c, prevalence: 0.5},
    {name: chat1, prevalence: 0.5}, {name: chat2, prevalence: 0.5}, {name: chat3, prevalence: 0.5}],
  actions: [{name: wait}, {name: treat}],
  states: [{name: well, group: low, utility: [1, -1]}, {name: ill, group: low, utility: [-1, 1]}],
  families: [{name: all, rules: [
    {state: ill, when: a and b and c}, {state: well, when: a and b or a and c or b and c},
    {state: ill, when: a or b or c}, {state: well}]}]}`
	const chats = `reward.chats={term: expression, weight: 0.25,
  formula: '(asked("chat1") ? 1 : 0) + (asked("chat2") ? 1 : 0) + (asked("chat3") ? 1 : 0)'}`
	a := auditOf(t, env, chats, "start.teacher=none", "policy.hidden=[32]")
	assert.Equal(t, advice.Fails, a.Verdict)
	assert.Equal(t, advice.Reward, *a.Forecast.Cause, a.Because)
	assert.Equal(t, "chats", lo.FromPtr(a.TermAtFault))
	assert.Less(t, a.Earnings.Pilots.Total, a.Earnings.BestValue.Total)
}
