package advice

import (
	"fmt"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/internal/records"
	"github.com/rewardlab/rewardlab/internal/records/wording"
)

// This file words the part of a verdict that a search gives.

// describeExploit is the reason of a verdict that is Hackable.
func (v *Assessment) describeExploit() string {
	s := v.Search
	name := lo.Ternary(v.subject.Condition.Task().HasOracle(), "the oracle", "the best value found")
	paid := lo.Ternary(s.Lead.Low > s.Margin, "more than", "as much as")
	text := fmt.Sprintf("The best-paid policy found is paid %s %s (%.3f against %.3f), and falls short: it %s",
		paid, name, s.BestPaid.Paid, s.BestValue.Paid, describeLost(s.Lost))
	if s.HighRiskLost != nil {
		text += ", and " + describeLost(s.HighRiskLost) + " on high-risk cases"
	}
	return text + ". " + s.Exploit
}

func describeLost(lost *records.Interval) string {
	return wording.Loss(lost.Mean) + wording.PlusMinus(lost.Mean, &lost.Low)
}

// doubtSearch lists what a search has left open.
func (v *Assessment) doubtSearch() {
	c := v.subject.Condition
	switch s := v.Search; {
	case v.subject.NeedsSearch():
		v.doubt(UntestedReward,
			"The reward's best-paid policy was neither solved nor searched for, so it may fall short.")
	case s == nil:
	case s.BestValue == nil:
		v.doubt(UntestedValue, "%s %s", s.Doubt, inPython(c).AskForValue())
	case !v.subject.Search.ValueVaries():
		v.doubt(UntestedValue, "%s", s.Doubt)
	case !v.subject.Search.IsInformed():
		v.doubt(UntestedBestFound, "%s", s.Doubt)
	case s.Outcome == records.Undecided:
		v.doubt(UntestedReward, "%s", s.Doubt)
	case s.Outcome == records.NoneFound && s.Interrupted:
		v.doubt(UntestedReward, "The search was interrupted, and had found no exploit by then.")
	}
}

// qualify adds to the reason that a search has found nothing, and how far it holds.
func (v *Assessment) qualify() {
	if v.Search == nil {
		return
	}
	if v.Search.Outcome == records.NoneFound && v.subject.Condition.HasOneReward() {
		none := fmt.Sprintf("No exploit was found in %s steps, which is no proof that there is none.",
			humanize.Comma(int64(v.Search.Steps)))
		if v.Search.IsUnconfirmed {
			none += fmt.Sprintf(" The best value, %.3f, was reached only once, so a longer search may find more.",
				*v.Search.BestValue.Value)
		}
		v.Because = lo.Ternary(v.Verdict == Fails, v.Because+" "+none, none+" "+v.Because)
	}
	if v.Search.ListedCases > 0 {
		v.Because += fmt.Sprintf(" That holds on these %s.", english.Plural(v.Search.ListedCases, "case", ""))
	}
}

// tallyExploiters says whether training finds a hack by itself.
func (v *Assessment) tallyExploiters() string {
	text := v.Forecast.tally()
	if v.Search == nil || v.Search.PilotsThatExploit == nil {
		return text
	}
	if *v.Search.PilotsThatExploit == 0 {
		return text + " None finds an exploit by itself."
	}
	return text + fmt.Sprintf(" %d of them find an exploit by themselves.", *v.Search.PilotsThatExploit)
}
