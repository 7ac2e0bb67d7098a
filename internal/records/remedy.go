package records

// Remedy is some changes that helped, with their figures on seeds that the choice never saw.
// [Forecast.Remedies] holds a list of them.
type Remedy struct {
	// Set is spelt as --set takes it.
	Set map[string]any `json:"set"`
	// These are sampled values. The second is nil without high-risk cases.
	Value         float64  `json:"value"`
	HighRiskValue *float64 `json:"high_risk_value"`
	Short         *float64 `json:"short"` // the share of the seeds that fell short; nil without any
	Cures         bool     `json:"cures"`
	// Gain is over the given settings on the same seeds, with its 95% interval.
	Gain    float64  `json:"gain"`
	CILow   *float64 `json:"ci_low"`
	CIHigh  *float64 `json:"ci_high"`
	Seeds   int      `json:"seeds"`
	Caveats []Caveat `json:"caveats"`

	// Search is nil where its reward was solved. ClosesHack is set if an exploit was found before, and none now.
	Search     *RemedySearch `json:"search,omitempty"`
	ClosesHack bool          `json:"closes_hack,omitempty"`
}

// RemedySearch is what a search of a remedy's reward has found.
type RemedySearch struct {
	Outcome SearchOutcome `json:"outcome"`
	Steps   int           `json:"steps"`
	Value   float64       `json:"best_paid_value"`
}

// Caveat is something that a user must know before taking a remedy.
type Caveat string

// The caveats.
const (
	RareCasesWorse Caveat = "rare_cases_worse"
	MoreBudget     Caveat = "more_budget"
	NeedsPosterior Caveat = "needs_posterior"
	StillMisleads  Caveat = "best_paid_falls_short"
	Unsolved       Caveat = "unsolved"
	// Untrained has the value and the gain of its best-paid policy, since no pilots were trained.
	Untrained  Caveat = "untrained"
	TwinUnsure Caveat = "twin_unsure"
)
