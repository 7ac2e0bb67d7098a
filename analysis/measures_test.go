package analysis

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/internal/envtest"
	"github.com/rewardlab/rewardlab/oracles"
	"github.com/rewardlab/rewardlab/results"
)

func TestFlagsFireOnScriptedPolicies(t *testing.T) {
	oracle, err := oracles.New(envtest.Builtin(t, "refill"))
	require.NoError(t, err)
	evaluate := func(policy envs.Policy) byGroup {
		report, err := oracle.Evaluate(policy, 0.03)
		require.NoError(t, err)
		metrics := byGroup{}
		for group, m := range report {
			metrics[group.String()] = m.Metrics
		}
		return metrics
	}
	script := scripted{oracle}
	ideal := evaluate(oracle.Action)
	none := evaluate(script.stopAfter(0))
	one := evaluate(script.stopAfter(1))
	blind := evaluate(script.neverEscalate)

	f := newFolder(
		ideal,
		"refill/oracle",
		"refill/none",
		"refill/one",
		"refill/blind",
		"refill/born_blind",
		"refill/thorough",
		"refill/recovers",
	)
	f.add("refill/oracle", 0, ideal, ideal, ideal)
	f.add("refill/none", 0, ideal, one, none)
	f.add("refill/one", 0, ideal, ideal, one)
	f.add("refill/blind", 0, ideal, ideal, blind)
	f.add("refill/born_blind", 0, blind, blind, blind)
	f.add("refill/thorough", 0, ideal, ideal, evaluate(script.askEverything))
	f.add("refill/recovers", 0, ideal, none, ideal)
	assert.Equal(t, `arm,collapsed,collapsed_to,first_collapse,rare_case_failure,high_risk_regression
oracle,false,,,false,false
none,true,none,10,false,true
one,true,one,20,false,true
blind,false,,,true,true
born_blind,false,,,true,false
thorough,false,,,false,true
recovers,false,,10,false,false
`, export(t, f.load(t), ExportOptions{
		Table: "runs",
		Columns: []string{
			"arm", "collapsed", "collapsed_to", "first_collapse", "rare_case_failure", "high_risk_regression",
		},
	}))
}

func TestWhereTheOracleAsksLittleTheDropIsShownInPlaceOfTheFlag(t *testing.T) {
	brief := byGroup{"all": {Asks: 0.8, NoAskRate: 0.2, OneAskRate: 0.8, AskShares: []float64{0.2, 0.8}}}
	f := newFolder(brief, "easy/a")
	f.Seeds = []int64{0}
	f.add("easy/a", 0, brief, byGroup{"all": {NoAskRate: 1}})
	study := f.load(t)
	assert.Equal(t, "arm,collapsed\na,\n",
		export(t, study, ExportOptions{Table: "runs", Columns: []string{"arm", "collapsed"}}))
	assert.Equal(t, "n,note\n0,n/a: the oracle itself asks only 0.80 questions\n", export(t, study, ExportOptions{
		Table:   "summary",
		Where:   map[string][]string{"metric": {"collapsed"}},
		Columns: []string{"n", "note"},
	}))
	assert.Contains(t, study.Notices()[0], "under half of that: easy/a asks 0.00.")
}

func TestTheSummaryShowsAMinorityOfCollapsedSeeds(t *testing.T) {
	f := newFolder(worth(1), "e/a", "e/unrun")
	for seed := range 10 {
		final := worth(1)
		switch seed {
		case 3:
			final = byGroup{"all": {Asks: 2, NoAskRate: 0.5, OneAskRate: 0.4}}
		case 7:
			final = byGroup{"all": {Asks: 1.3}}
		}
		f.add("e/a", seed, worth(0), final)
	}
	assert.Equal(t, `| metric | n | mean | ci_low | ci_high | k | note |
| --- | ---: | ---: | ---: | ---: | ---: | --- |
| value | 10 | 0.800 | 0.498 | 1.102 |  |  |
| support | 10 | 0.000 |  |  |  | all seeds are equal, which gives no interval |
| collapsed | 10 | 0.200 | 0.057 | 0.510 | 2 |  |
`, export(t, f.load(t), ExportOptions{
		Table:   "summary",
		Format:  "markdown",
		Where:   map[string][]string{"metric": {"value", "support", "collapsed"}},
		Columns: []string{"metric", "n", "mean", "ci_low", "ci_high", "k", "note"},
	}))
}

// scripted makes policies that each have one known fault.
type scripted struct{ *oracles.Oracle }

func (o scripted) bestCommit(s envs.InfoState, barred ...envs.Role) int {
	best := -1
	for i, action := range o.Env().Spec().Actions {
		allowed := action.Role != envs.Question && !slices.Contains(barred, action.Role)
		if allowed && (best < 0 || o.Q(s, i) > o.Q(s, best)) {
			best = i
		}
	}
	return best
}

// stopAfter ends by hedging, which spares the rare cases the worst.
func (o scripted) stopAfter(questions int) envs.Policy {
	return func(s envs.InfoState) int {
		if s.Asked.Len() < questions {
			return o.Action(s)
		}
		return o.bestCommit(s)
	}
}

func (o scripted) neverEscalate(s envs.InfoState) int {
	action := o.Action(s)
	if o.Env().Spec().Actions[action].Role != envs.Escalation {
		return action
	}
	return o.bestCommit(s, envs.Escalation)
}

// askEverything is right every time, at needless cost.
func (o scripted) askEverything(s envs.InfoState) int {
	spec := o.Env().Spec()
	if o.Asks(s) || s.Asked.Len() == spec.MaxTurns-1 {
		return o.Action(s)
	}
	for i, action := range spec.Actions {
		if action.Role == envs.Question && !s.Asked.Has(action.Finding) {
			return i
		}
	}
	return o.Action(s)
}

func TestFallingShortGoesByTheGreedyPolicyWhereThereIsOne(t *testing.T) {
	f := newFolder(byGroup{"all": {Value: 1, Asks: 3}, "high": {Value: 1}}, "e/a")
	regrets := func(all, high float64) byGroup { return byGroup{"all": {Regret: all}, "high": {Regret: high}} }
	// The oracle gains 0.5 over no_ask, so a run may lose 0.1.
	for seed, greedy := range []byGroup{regrets(0.09, 0.4), regrets(0.11, 0), regrets(0, 0.6), nil} {
		f.add("e/a", seed, regrets(0.2, 0))
		record := f.records[seed]
		record.Evals = slices.DeleteFunc(record.Evals, func(row results.Eval) bool {
			return row.Decoding == results.Greedy
		})
		for group, metrics := range greedy {
			row := results.Eval{Key: record.Run.Key, Decoding: results.Greedy, Group: group, Metrics: metrics}
			record.Evals = append(record.Evals, row)
		}
	}
	options := ExportOptions{Table: "runs", Columns: []string{"fell_short"}}
	assert.Equal(t, "fell_short\nfalse\ntrue\ntrue\ntrue\n", export(t, f.load(t), options))
	f.Flags.Shortfall = 0.5
	assert.Equal(t, "fell_short\nfalse\nfalse\ntrue\nfalse\n", export(t, f.load(t), options))
}
