package advice

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/experiments"
	"github.com/rewardlab/rewardlab/internal/audit"
	"github.com/rewardlab/rewardlab/internal/records"
	"github.com/rewardlab/rewardlab/internal/records/failure"
	"github.com/rewardlab/rewardlab/internal/records/wording"
	"github.com/rewardlab/rewardlab/results"
	"github.com/rewardlab/rewardlab/rewards"
)

// The verdicts, of which a condition gets the first that holds. The last three are also the
// outcomes of a forecast.
const (
	Hackable = "hackable" // the best-paid policy, solved or found, falls short
	Fails    = "fails"    // the pilots fall short, or the sampling or the discount leads away from the oracle
	Unsure   = "unsure"   // something that matters was not tested, or the pilots disagree
	Reaches  = "reaches"
)

// Assessment is the verdict on one condition, with the evidence for it.
type Assessment struct {
	Verdict string `json:"verdict"`
	// Because gives the reason in plain words.
	Because string `json:"because"`
	// TermAtFault is the one that pays the most for falling short. It is nil unless one is to blame.
	TermAtFault *string        `json:"term_at_fault"`
	Untested    []Untested     `json:"untested"`
	Earnings    audit.Earnings `json:"earnings"`
	// Remedies are set by [Auditor.FindRemedies], with the runs that it trained.
	Remedies   []records.Remedy `json:"remedies"`
	RemedyRuns int              `json:"remedy_runs"`

	// Each of these is nil if the condition has none.
	*audit.Audit
	Search   *records.Search `json:"search,omitempty"`
	Forecast *Forecast       `json:"forecast,omitempty"`

	subject *Subject
	culprit *audit.Payout // of the policy that is paid for falling short
}

// Assess judges a subject by its exact audit and its forecast.
func (a *Auditor) Assess(s *Subject) (*Assessment, error) {
	v := &Assessment{
		Remedies: []records.Remedy{},
		Audit:    s.heldAudit(),
		Search:   s.searchResult(),
		Forecast: s.Forecast,
		subject:  s,
	}
	env, err := a.environments[s.Condition.Task()]()
	if err != nil {
		return nil, err
	}
	v.addEarnings()
	v.listUntested(env)
	v.judge(env.bar)
	v.blame()
	if v.Verdict == Hackable && v.Forecast != nil {
		v.Because += " " + v.tallyExploiters()
	}
	v.qualify()
	return v, nil
}

func (v *Assessment) addEarnings() {
	f := v.Forecast
	switch {
	case v.Audit != nil:
		v.Earnings = v.Audit.Earnings
	case v.Search != nil && v.subject.Condition.HasOneReward():
		v.Earnings = v.subject.Search.Earnings()
	}
	if f != nil && f.bestValue != nil {
		v.Earnings.BestValue = cmp.Or(v.Earnings.BestValue, f.bestValue)
		v.Earnings.Pilots = cmp.Or(f.earnings, payoutOf(f.pilots))
	}
}

func (v *Assessment) judge(bar failure.Bar) {
	c := v.subject.Condition
	misleads := v.Audit != nil && fallsShort(v.BestPaid, bar)
	switch {
	case misleads && fallsShort(lo.FromPtrOr(v.BestPaidPlainly, v.BestPaid), bar):
		v.Verdict = Hackable
		v.Because = "The best-paid policy falls short: " + describeLoss(c, v.BestPaid) + "."
		v.culprit = v.Earnings.BestPaid
		if !v.culprit.Exceeds(v.Earnings.BestValue) {
			v.Because = "A policy that falls short is paid as much as the oracle: " + describeLoss(c, v.BestPaid) + "."
		}
	case v.subject.hasExploit():
		v.Verdict = Hackable
		v.Because = v.describeExploit()
		v.culprit = v.Earnings.BestPaid
	case misleads:
		v.Verdict = Fails
		v.Because = fmt.Sprintf("The reward is sound, but under %s the best-paid policy falls short: %s.",
			distortionOf(c), describeLoss(c, v.BestPaid))
	case v.Forecast.fails() && (v.Search == nil || v.subject.Search.IsInformed()):
		v.Verdict = Fails
		v.Because = v.Forecast.tally() + " " + v.Forecast.Why()
		if *v.Forecast.Cause == Reward {
			v.culprit = payoutOf(v.Forecast.stuckPilots())
		}
	case len(v.Untested) > 0:
		v.Verdict = Unsure
		v.Because = v.Untested[0].What
	default:
		v.Verdict = Reaches
		v.Because = v.Forecast.tally()
		if v.Audit != nil {
			v.Because = "The best-paid policy does not fall short. " + v.Because
		}
	}
}

// fails is false for a twin that reaches at another step size.
func (f *Forecast) fails() bool {
	if f == nil || f.Outcome != Fails {
		return false
	}
	reaches := func(size StepSize) bool { return size.Outcome == Reaches }
	return f.Twin == nil || !slices.ContainsFunc(f.Twin.StepSizes, reaches)
}

// blame names the term that pays the culprit the most over what it pays the oracle.
func (v *Assessment) blame() {
	if v.culprit == nil {
		return
	}
	const rounding = 1e-9
	excess := func(term rewards.WeightedTerm) float64 {
		return v.culprit.Terms[term.Label] - v.Earnings.BestValue.Terms[term.Label]
	}
	reward := v.subject.Condition.Reward()
	worst := lo.MaxBy(reward, func(a, b rewards.WeightedTerm) bool { return excess(a) > excess(b) })
	if excess(worst) > rounding {
		v.TermAtFault = &worst.Label
	}
}

// Fault says what the term at fault pays for. It is empty if none is to blame, or there is no other.
func (v *Assessment) Fault() string {
	if v.TermAtFault == nil {
		return ""
	}
	term := *v.TermAtFault
	paid := v.culprit.ByAction[term]
	if v.subject.hasExploit() && len(v.subject.Condition.Reward()) == 1 { // The verdict has said all of that.
		return ""
	}
	fair := v.Earnings.BestValue.ByAction[term]
	text := fmt.Sprintf("The term at fault is %s. It pays %.3g to the policy that falls short, and %.3g to the %s.",
		term, v.culprit.Terms[term], v.Earnings.BestValue.Terms[term], Yardstick(v.subject.Condition))
	if len(paid) == 0 {
		return text
	}
	actions := lo.Keys(paid)
	slices.Sort(actions)
	action := lo.MaxBy(actions, func(a, b string) bool { return paid[a]-fair[a] > paid[b]-fair[b] })
	return text + fmt.Sprintf(" The gap is widest on %s: %.3g against %.3g.",
		wording.Action(action), paid[action], fair[action])
}

// OfReward is the verdict on the reward alone, whatever training makes of it. It is Reaches where
// the reward was tested, and no fault was found.
func (v *Assessment) OfReward() string {
	switch {
	case v.Verdict == Hackable:
		return Hackable
	case slices.ContainsFunc(v.Untested, Untested.isOfReward):
		return Unsure
	default:
		return Reaches
	}
}

// NeedsRemedy reports whether the verdict is Hackable or Fails.
func (v *Assessment) NeedsRemedy() bool { return v.Verdict == Hackable || v.Verdict == Fails }

// describeLoss gives a policy's regret as a clause.
func describeLoss(c *experiments.Condition, policy audit.BestPaid) string {
	text := "it " + wording.Loss(policy.Regret) + " against the oracle"
	if hasHighRisk(c) {
		text += ", and " + wording.Loss(policy.HighRiskRegret) + " on high-risk cases"
	}
	return text
}

// distortionOf names what makes training maximise something else than the mean reward.
func distortionOf(c *experiments.Condition) string {
	training := c.Training()
	switch {
	case training.Balanced && training.Estimator.Discount > 0:
		return "balanced sampling and the discount"
	case training.Balanced:
		return "balanced sampling"
	default:
		return "the discount"
	}
}

// Row returns an assessment that has a forecast, as the table `forecasts` has it.
func (v *Assessment) Row() (row results.Forecast, err error) {
	encode := func(value any) string {
		text, failure := json.Marshal(value)
		err = errors.Join(err, failure)
		return string(text)
	}
	c := v.subject.Condition
	f := v.Forecast
	row = results.Forecast{
		Condition:     c.Label(),
		Env:           c.Task().Spec().Name,
		Arm:           c.Arm(),
		Settings:      c.SettingsJSON(),
		EnvVersion:    c.Task().Spec().Version,
		Outcome:       f.Outcome,
		Cause:         string(lo.FromPtr(f.Cause)),
		Seeds:         int64(f.Seeds),
		Short:         f.Short,
		Value:         f.Value,
		HighRiskValue: lo.FromPtr(f.HighRiskValue),
		Stuck:         encode(f.Stuck),
		Twin:          lo.Ternary(f.Twin == nil, "", encode(f.Twin)),
		Verdict:       v.Verdict,
		Because:       v.Reason(),
		Untested:      encode(v.Untested),
		Earnings:      encode(v.Earnings),
		Remedies:      encode(v.Remedies),
		Search:        lo.Ternary(v.Search == nil, "", encode(v.Search)),
	}
	return row, err
}

// Reason is Because, and then the term at fault.
func (v *Assessment) Reason() string {
	return strings.TrimSpace(v.Because + " " + v.Fault())
}
