package cli

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/dustin/go-humanize/english"
	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/experiments"
	"github.com/rewardlab/rewardlab/internal/app/advice"
	"github.com/rewardlab/rewardlab/internal/audit"
	"github.com/rewardlab/rewardlab/internal/records/wording"
	"github.com/rewardlab/rewardlab/internal/train/estimator"
	"github.com/rewardlab/rewardlab/oracles"
)

const auditLimits = "What the exact audit cannot see: its test of shortcuts is local to the oracle's policy, " +
	"and tries only commits, not other questions.\n" +
	"It shows pressure, not certain collapse. Only pilot runs say whether training from a poor start gets there.\n"

const noTree = "\nThere is no tree to print, since the reward was not solved.\n"

const shortcutsShown = 5

// visibleRegret is the least that shows in four decimals.
const visibleRegret = 5e-5

// describeDetails puts a condition's earnings, its forecast and its exact audit into plain words.
func (f *auditFlags) describeDetails(e *auditEntry) (string, error) {
	c := e.subject.Condition
	text := "\n" + describeAudited(c)
	if e.Search != nil {
		text += describeSearch(e.Search) + "\n"
	}
	if e.Earnings.BestValue != nil || e.Earnings.BestPaid != nil {
		text += "What each term pays in an average episode:\n" + f.earningsTable(e).String()
	}
	if e.Forecast != nil && e.Forecast.BestFound != nil {
		text += "\n" + describeForecast(e.Forecast, nil)
	}
	oracle, err := c.Task().Oracle()
	if err != nil {
		return text + lo.Ternary(f.tree, noTree, ""), lo.Ternary(c.Task().HasOracle(), err, nil)
	}
	heldOut, err := c.Task().HeldOut().Evaluate(oracle.Action, c.Settings().Eval.Tolerance)
	if err != nil {
		return "", err
	}
	if e.Forecast != nil {
		text += "\n" + describeForecast(e.Forecast, heldOut)
	}
	if e.Audit == nil {
		return text + lo.Ternary(f.tree, noTree, ""), nil
	}
	ideal := heldOut
	if c.Task().HeldOut() != c.Task() {
		if ideal, err = c.Task().Evaluate(oracle.Action, c.Settings().Eval.Tolerance); err != nil {
			return "", err
		}
	}
	tree, err := f.addTree(e, oracle)
	return text + f.describeExactAudit(e, ideal) + tree, err
}

func (f *auditFlags) describeExactAudit(e *auditEntry, ideal oracles.Report) string {
	c := e.subject.Condition
	estimator := c.Training().Estimator
	text := "\nWhat does it pay for? " + describeOptimum(e.Audit, ideal) + "\n"
	text += fmt.Sprintf("Will %s keep the oracle? ", algorithmOf(c))
	text += f.describeShortcuts(e.Audit, estimator)
	if estimator.TrustsCritic {
		text += "With lam under 1, that holds only once the critic has learnt the oracle's values.\n"
	}
	if e.Tuning != nil {
		text += "\n" + describeTuning(f.tune, e.Tuning) + "\n"
	}
	return text
}

// addTree gives an entry the tree of its best-paid policy under --tree, and returns that in words.
func (f *auditFlags) addTree(e *auditEntry, oracle *oracles.Oracle) (string, error) {
	if !f.tree {
		return "", nil
	}
	c := e.subject.Condition
	policy, err := audit.BestPaidPolicy(c.Reward(), oracle, c.Training())
	if err != nil {
		return "", err
	}
	tree, err := newTreeView(oracle, policy)
	if err != nil {
		return "", err
	}
	e.Tree = tree.data(tree.roots)
	return "\nThe best-paid policy. Percentages are of the family's cases, and costs are over all cases.\n" +
		tree.text(lo.Ternary(f.all, 0, defaultMinReach)), nil
}

// describeAudited gives a condition's reward, and the settings that its audit depends on.
func describeAudited(c *experiments.Condition) string {
	if !c.HasOneReward() {
		return "Reward: that of the two_phase schedule, which has no exact audit\n"
	}
	var terms, ramps []string
	for _, term := range c.Reward() {
		terms = append(terms, fmt.Sprintf("%g x %s", term.Weight, term.Label))
		if !term.Schedule.IsFlat() {
			ramps = append(ramps, fmt.Sprintf("The weight of %s goes from %v; this is the audit of its last value.\n",
				term.Label, term.Schedule))
		}
	}
	train := c.Settings().Train
	inert := c.Inert()
	var settings []string
	add := func(applies bool, key string, value any) {
		if applies && (inert["train."+key] == "" || train.Updates == 0) {
			settings = append(settings, fmt.Sprintf("%s: %v", key, value))
		}
	}
	add(train.Estimator != estimator.Default, "estimator", train.Estimator)
	add(train.NormalizesEachTerm(), "multi_objective_aggregation", train.MultiObjectiveAggregation)
	add(true, "scale_rewards", train.ScaleRewards)
	add(train.Gamma != 1, "gamma", train.Gamma)
	add(c.Training().Balanced, "case_sampling", train.CaseSampling)
	return fmt.Sprintf("Reward: %s, with %s\n%s",
		cmp.Or(strings.Join(terms, " + "), "none"), english.WordSeries(settings, "and"), strings.Join(ramps, ""))
}

func algorithmOf(c *experiments.Condition) string {
	if c.Training().Estimator.ByTerm {
		return "GDPO"
	}
	return strings.Replace(c.Settings().Train.Estimator, "grpo", "GRPO", 1)
}

func describeTuning(term string, tuning *audit.Tuning) string {
	if tuning.SafeWeights == nil {
		return fmt.Sprintf("No weight of %s from 0 to 1 keeps the oracle: %s.", term, tuning.Reason)
	}
	return fmt.Sprintf("Weights of %s that keep the oracle: %.2f to %.2f; %s.\n"+
		"That is for a policy already there. `rewardlab tune` searches for settings that get there from the start.",
		term, tuning.SafeWeights[0], tuning.SafeWeights[1], tuning.Reason)
}

func describeOptimum(a *audit.Audit, ideal oracles.Report) string {
	text := "Its best policy is worth as much as the oracle."
	if a.Regret > 0 {
		text = fmt.Sprintf("Its best policy loses %.4f a case against the oracle.", a.Regret)
	}
	if heldOut, hasRows := a.HeldOut[envs.All]; hasRows {
		text = fmt.Sprintf("On the held-out rows its best policy is worth %.3f, and the oracle %.3f.\n"+
			"The rest is on the training rows. %s", heldOut.Value, heldOut.OracleValue, text)
	}
	text += fmt.Sprintf(" It earns %.4g of the reward.", a.Earns)
	if a.BestPaid.Regret > a.Regret+visibleRegret {
		text += fmt.Sprintf(" So does another, which loses %.4f; the verdict goes by that one.", a.BestPaid.Regret)
	}
	if a.IrrelevantAsks > 0 {
		text += fmt.Sprintf(" Of its %.2f questions a case, %.2f cannot bear on the case.",
			a.Optimal[envs.All].Asks, a.IrrelevantAsks)
	}
	text += "\n" + optimumTable(a.Optimal, ideal).String()
	extras := extrasTable([]string{"  best policy", "  oracle"}, a.Optimal, ideal)
	if extras != "" {
		text += "\n" + extras
	}
	if len(a.Loops) > 0 {
		text += "\nIt loops: the reward pays for taking a step again, where the oracle moves on.\n"
	}
	for _, loop := range a.Loops {
		text += fmt.Sprintf("  %s is repeated %.2g times a case, which costs %.2g.\n",
			loop.Action, loop.Repeats, loop.Cost)
	}
	return text
}

// optimumTable sets a reward's best policy beside the oracle, by risk group.
func optimumTable(optimal, ideal oracles.Report) *table {
	hasQuestions := len(ideal[envs.All].AskShares) > 1
	header := []string{"  group", "share", "value", "oracle's"}
	if hasQuestions {
		header = append(header, "asks", "oracle's", "premature", "over-gathers", "hedges", "unsupported escalations")
	}
	figures := newTable(1, header...)
	for group, m := range optimal.InOrder() {
		row := []any{"  " + group.String(), percent(m.Share), m.Value, ideal[group].Value}
		if hasQuestions {
			row = append(row,
				fmt.Sprintf("%.2f", m.Asks),
				fmt.Sprintf("%.2f", ideal[group].Asks),
				percent(m.PrematureRate),
				percent(m.OverGatherRate),
				percent(m.HedgeRate),
				percent(m.UnsupportedEscalationRate),
			)
		}
		figures.add(row...)
	}
	return figures
}

func (f *auditFlags) describeShortcuts(a *audit.Audit, estimator audit.Estimator) string {
	if len(a.Shortcuts) == 0 && a.DecisionPoints == 0 {
		return "No other action is reinforced at any of its steps.\n"
	}
	if len(a.Shortcuts) == 0 {
		return fmt.Sprintf("No shortcut is reinforced at its %s.\n", plural(a.DecisionPoints, "decision point"))
	}
	pressures := advice.Risks(&audit.Audit{Stability: a.Stability})
	text := "There is pressure against it: " + strings.Join(pressures, "; ") + ". The costliest first:\n"
	for i, shortcut := range a.Shortcuts {
		if i == shortcutsShown && !f.all {
			return text + fmt.Sprintf("  and %d more; --all lists them.\n", len(a.Shortcuts)-i)
		}
		text += "  " + describeShortcut(shortcut, estimator) + "\n"
	}
	return text
}

// describeShortcut says where a shortcut lies, why it is reinforced, and what it costs.
func describeShortcut(s audit.Shortcut, estimator audit.Estimator) string {
	place := wording.Place(s.Family, s.Situation, s.Evidence, s.EvidenceValues)
	if s.Situation != "" || len(s.Evidence)+len(s.EvidenceValues) > 0 {
		place += fmt.Sprintf(" (%s of its cases)", percent(s.Reach))
	}
	reason := fmt.Sprintf("earns %.2g more of the reward on average", s.MeanDifference)
	switch {
	case estimator.ByTerm:
		reason = "wins more often than it loses, when each term is counted alone at its weight"
	case estimator.GiGPO.GroupSize > 0:
		reason = fmt.Sprintf("has a mean advantage of %.2g", s.Pull)
	case estimator.Discount > 0:
		reason = fmt.Sprintf("earns %.2g more of the discounted reward on average", s.Pull)
	case estimator.ScalesGroups:
		reason = fmt.Sprintf("wins in %s of cases and loses in %s", percent(s.Wins), percent(max(s.Wins-s.Margin, 0)))
	}
	if !s.OracleAsks {
		reason = "in place of " + s.OracleAction + " " + reason
	}
	return fmt.Sprintf("%s: %s %s, and costs %.2g a case.", place, s.Action, reason, s.Cost)
}
