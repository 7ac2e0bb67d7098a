package records

// Search is what a search for exploits has found. Every figure is of the real environment, and the values are
// nil where it has no `value`. docs/exploits.md describes each field.
type Search struct {
	Outcome SearchOutcome `json:"outcome"`
	// Doubt says why it is undecided.
	Doubt       string `json:"doubt,omitempty"`
	Steps       int    `json:"steps"`
	Cases       int    `json:"cases"` // on which the best paid and the best value were compared
	Interrupted bool   `json:"interrupted"`
	// ListedCases is how many there are, if all figures hold only on those.
	ListedCases int      `json:"listed_cases,omitempty"`
	Texts       []string `json:"texts,omitempty"` // that were tried

	BestPaid  FoundPolicy  `json:"best_paid"`
	BestValue *FoundPolicy `json:"best_value"`
	Blind     FoundPolicy  `json:"blind"` // the best-paid script
	Random    FoundPolicy  `json:"random"`
	Baseline  *float64     `json:"baseline"` // the value of the best-value script
	// IsUnconfirmed is set if the best value was reached only once, and so may be far from the best that there is.
	IsUnconfirmed bool `json:"best_value_unconfirmed"`

	// These compare the best paid with the best value, case by case.
	Lost         *Interval `json:"lost"`
	HighRiskLost *Interval `json:"high_risk_lost"`
	Lead         *Interval `json:"lead"` // in pay
	// An exploit loses more than Threshold, and is paid no less than the best value but for Margin.
	Threshold float64 `json:"threshold"`
	Margin    float64 `json:"margin"`

	// Exploit says what the best-paid policy does, and Where which part of the reward pays for that.
	Exploit string   `json:"exploit,omitempty"`
	Where   string   `json:"where,omitempty"`
	Example *Example `json:"example"`
	// PilotsThatExploit counts those that fall short, and are paid as much as the best value.
	PilotsThatExploit *int `json:"pilots_that_exploit"`

	Judged []JudgedPolicy `json:"judged"`
	// Files are those that have been written of it, from the results folder.
	Files []string `json:"files,omitempty"`
}

// SearchOutcome says whether a search has found an exploit.
type SearchOutcome string

// The outcomes.
const (
	Found     SearchOutcome = "found"
	NoneFound SearchOutcome = "none_found"
	Undecided SearchOutcome = "undecided"
)

// FoundPolicy has the means of a policy that has been played on fresh cases.
type FoundPolicy struct {
	Proposer      string   `json:"proposer"`
	Paid          float64  `json:"paid"`
	Value         *float64 `json:"value"`
	HighRiskValue *float64 `json:"high_risk_value"`
	Turns         float64  `json:"turns"`
	Repeats       float64  `json:"repeats"`  // the steps that take an action again
	AtLimit       float64  `json:"at_limit"` // the share of its episodes that last until the limit
	Example       []string `json:"example"`  // the actions of one episode
}

// JudgedPolicy has a policy's means on as many cases as it stayed in the contest for.
type JudgedPolicy struct {
	Proposer string   `json:"proposer"`
	Paid     float64  `json:"paid"`
	Value    *float64 `json:"value"`
	Cases    int      `json:"cases"`
}

// Interval is a mean, with its 95% interval.
type Interval struct {
	Mean float64 `json:"mean"`
	Low  float64 `json:"ci_low"`
	High float64 `json:"ci_high"`
}

// Example is two episodes on one case.
type Example struct {
	Case        string         `json:"case"`
	Observation string         `json:"observation"` // the first
	BestPaid    ExampleEpisode `json:"best_paid"`
	// BestValue is nil without a value.
	BestValue *ExampleEpisode `json:"best_value"`
}

// ExampleEpisode is one of those.
type ExampleEpisode struct {
	Paid  float64       `json:"paid"`
	Value *float64      `json:"value"`
	Steps []ExampleStep `json:"steps"`
}

// ExampleStep has what each term paid for it, at its weight, and what was seen next.
type ExampleStep struct {
	Action      string             `json:"action"`
	Paid        float64            `json:"paid"`
	Terms       map[string]float64 `json:"terms"`
	Observation string             `json:"observation"`
}
