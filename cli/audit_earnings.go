package cli

import (
	"cmp"
	"maps"
	"slices"

	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/internal/app/advice"
	"github.com/rewardlab/rewardlab/internal/audit"
	"github.com/rewardlab/rewardlab/internal/records/wording"
)

const actionsShown = 3

// earningsTable has a row for each term, and a column for each policy. Under the term at fault, or
// with --all under any, are the actions on which the policies' pay differs most.
func (f *auditFlags) earningsTable(e *auditEntry) *table {
	all := []*audit.Payout{e.Earnings.BestValue, e.Earnings.BestPaid, e.Earnings.Pilots}
	names := []string{advice.Yardstick(e.subject.Condition), "best paid", "pilots"}
	names = lo.Filter(names, func(_ string, i int) bool { return all[i] != nil })
	payouts := lo.Compact(all)
	text := newTable(1, append([]string{"  term"}, names...)...)
	addRow := func(name string, paid func(*audit.Payout) float64) {
		text.add(append([]any{name}, lo.Map(payouts, func(p *audit.Payout, _ int) any { return paid(p) })...)...)
	}
	for _, term := range e.subject.Condition.Reward() {
		term := term.Label
		addRow("  "+term, func(p *audit.Payout) float64 { return p.Terms[term] })
		actions := actionsByGap(payouts, term)
		if !f.all {
			actions = lo.Slice(actions, 0, lo.Ternary(term == lo.FromPtr(e.TermAtFault), actionsShown, 0))
		}
		for _, action := range actions {
			addRow("    on "+wording.Action(action), func(p *audit.Payout) float64 { return p.ByAction[term][action] })
		}
	}
	addRow("  in all", func(p *audit.Payout) float64 { return p.Total })
	return text
}

// actionsByGap lists the actions that a term pays for, those first on which the payouts differ most.
func actionsByGap(payouts []*audit.Payout, term string) []string {
	gaps := map[string]float64{}
	for _, payout := range payouts {
		for action := range payout.ByAction[term] {
			paid := lo.Map(payouts, func(p *audit.Payout, _ int) float64 { return p.ByAction[term][action] })
			gaps[action] = slices.Max(paid) - slices.Min(paid)
		}
	}
	actions := slices.Sorted(maps.Keys(gaps))
	slices.SortStableFunc(actions, func(a, b string) int { return cmp.Compare(gaps[b], gaps[a]) })
	return actions
}
