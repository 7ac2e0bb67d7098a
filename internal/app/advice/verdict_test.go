package advice_test

import (
	"slices"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rewardlab/rewardlab/experiments"
	"github.com/rewardlab/rewardlab/internal/app/advice"
	"github.com/rewardlab/rewardlab/internal/audit"
	"github.com/rewardlab/rewardlab/sweep"
)

// chatty pays twice what a question costs, so its best policy asks both and is worth 0.8, for the oracle's 0.85.
// With a shortfall of 5%, that falls short.
var chatty = []string{"reward.chatty={term: expression, formula: asks, weight: 0.2}", "flags.shortfall=0.05"}

func kindsOf(a audited) []advice.UntestedKind {
	return lo.Map(a.Untested, func(u advice.Untested, _ int) advice.UntestedKind { return u.Kind })
}

// exactly judges a condition without pilots.
func exactly(t *testing.T, set ...string) audited {
	t.Helper()
	study := load(t, set...)
	exact := study.Audit()[0]
	require.NoError(t, exact.Err)
	auditor := advice.NewAuditor(study, experiments.CPU(1), advice.SearchOptions{Steps: 40_000, Workers: 2})
	assessment, err := auditor.Assess(&advice.Subject{Condition: exact.Condition, Audit: &exact.Audit})
	require.NoError(t, err)
	return audited{Assessment: assessment, auditor: auditor}
}

// unsolved judges a condition as if its reward were too large to solve.
func unsolved(t *testing.T, study *sweep.Study) audited {
	t.Helper()
	auditor := advice.NewAuditor(study, experiments.CPU(2), advice.SearchOptions{Steps: 40_000, Workers: 2})
	subject := &advice.Subject{Condition: study.Conditions[0]}
	check := func(_ int, err error) { assert.NoError(t, err) }
	require.NoError(t, auditor.Forecast(t.Context(), []*advice.Subject{subject}, 1, check))
	assessment, err := auditor.Assess(subject)
	require.NoError(t, err)
	return audited{Assessment: assessment, auditor: auditor}
}

func TestOnlyATestedConditionReaches(t *testing.T) {
	tested := auditOf(t)
	assert.Equal(t, advice.Reaches, tested.Verdict)
	assert.Empty(t, tested.Untested)
	assert.Nil(t, tested.TermAtFault)

	for kind, a := range map[advice.UntestedKind]audited{
		advice.UntestedTraining: exactly(t, learnable...),
		advice.UntestedTerm:     auditOf(t, "reward.idle={term: expression, formula: asks > 5}"),
	} {
		assert.Equal(t, advice.Unsure, a.Verdict, kind)
		assert.Equal(t, []advice.UntestedKind{kind}, kindsOf(a))
		assert.Equal(t, lo.Ternary(kind == advice.UntestedTraining, advice.Reaches, advice.Unsure), a.OfReward(), kind)
	}
}

func TestAHackNamesItsTermAndWhatThatPays(t *testing.T) {
	a := exactly(t, chatty...)
	assert.Equal(t, advice.Hackable, a.Verdict)
	assert.Equal(t, advice.Hackable, a.OfReward())
	assert.Equal(t, "chatty", *a.TermAtFault)
	assert.InDeltaMapValues(t, map[string]float64{"outcome": 0.85, "chatty": 0.3}, a.Earnings.BestValue.Terms, 1e-9)
	assert.InDeltaMapValues(t, map[string]float64{"outcome": 0.8, "chatty": 0.4}, a.Earnings.BestPaid.Terms, 1e-9)
	assert.InDelta(t, -0.1, a.Earnings.BestPaid.ByAction["outcome"]["second"], 1e-9)
	assert.Nil(t, a.Earnings.Pilots)
}

func TestOfPoliciesThatArePaidTheSameTheWorstDecides(t *testing.T) {
	for _, weight := range []string{"1", "1e-6", "1e6"} {
		a := exactly(t, "reward={outcome: 0, accuracy: "+weight+"}", "flags.shortfall=0.05")
		assert.Zero(t, a.Regret)
		assert.InDelta(t, 0.05, a.BestPaid.Regret, 1e-9, "a needless question is free")
		assert.Equal(t, advice.Hackable, a.Verdict)
		assert.Nil(t, a.TermAtFault)
	}
}

func TestARewardThatEqualsTheValueIsNeverHackable(t *testing.T) {
	for _, set := range [][]string{
		{"train.estimator=reinforce_plus_plus", "train.gamma=0.1"},
		{"train.case_sampling=balanced", "env.ask_cost=0.7", "env.findings.second.prevalence=0.2"},
	} {
		a := exactly(t, set...)
		assert.Equal(t, advice.Fails, a.Verdict, set)
		assert.Contains(t, a.Because, "The reward is sound, but under")
		assert.Equal(t, advice.Reaches, a.OfReward())
	}
}

func TestASearchFindsAHackThatWasNotSolved(t *testing.T) {
	a := unsolved(t, load(t, append(chatty, learnable...)...))
	assert.Equal(t, advice.Hackable, a.Verdict)
	assert.Equal(t, advice.Reward, *a.Forecast.Cause)
	assert.Equal(t, "chatty", *a.TermAtFault)
	assert.InDelta(t, 0.05, a.Search.Lost.Mean, 0.005)
	assert.Equal(t, a.Forecast.Seeds, *a.Search.PilotsThatExploit)

	remedy := remediesOf(t, a, 60)[0]
	assert.True(t, remedy.Cures && remedy.ClosesHack)
	assert.Equal(t, advice.Reaches, exactly(t, slices.Concat(chatty, flagsOf(remedy))...).OfReward())
}

func TestAnUnsolvedRewardReachesOnlyOnceItIsSearched(t *testing.T) {
	study := load(t, learnable...)
	auditor := advice.NewAuditor(study, experiments.CPU(1), advice.SearchOptions{})
	unsearched, err := auditor.Assess(&advice.Subject{Condition: study.Conditions[0]})
	require.NoError(t, err)
	assert.Equal(t, advice.Unsure, unsearched.OfReward())

	searched := unsolved(t, study)
	assert.Equal(t, advice.Reaches, searched.Verdict)
	assert.Contains(t, searched.Because, "which is no proof")
}

func TestAnUnsolvedRewardIsNotBlamedForTheSampling(t *testing.T) {
	set := []string{"train.case_sampling=balanced", "env.ask_cost=0.7", "env.findings.second.prevalence=0.2"}
	a := unsolved(t, load(t, append(set, learnable...)...))
	assert.Equal(t, advice.Reward, *a.Forecast.Cause)
	assert.Equal(t, advice.Fails, a.Verdict)
}

func TestATwoPhaseConditionGoesByItsPilotsAlone(t *testing.T) {
	a := auditOf(t, "train.schedule=two_phase")
	assert.Equal(t, a.Forecast.Outcome, a.Verdict)
	assert.Equal(t, audit.Earnings{}, a.Earnings)
}
