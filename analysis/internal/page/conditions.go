package page

// Conditions is the list of all the conditions.
type Conditions struct {
	Columns []string
	Rules   string  // what each flag means
	Flags   []Count // the runs that have each
	Rows    []Condition
}

// IsLong reports whether the browser should lay out only the rows that are in view.
func (c Conditions) IsLong() bool { return len(c.Rows) > 200 }

// Condition is a row of the list. Its JSON is what the page's script knows of it.
type Condition struct {
	Label  string     `json:"label"`
	Cells  []Cell     `json:"-"`
	SortBy []*float64 `json:"sortBy"` // for each cell
	Flags  []string   `json:"-"`      // those that some run has
	Why    Why        `json:"-"`
	Seeds
}

// Seeds are a condition's final figures, seed by seed.
type Seeds struct {
	Env     string               `json:"env"`
	Seeds   []int64              `json:"seeds"`
	Metrics map[string][]float64 `json:"metrics"`
	// Parts are those of stats.Crossed, if the figures are on held-out rows.
	Parts map[string][][]float64 `json:"parts"`
}

// Why is where a condition loses value.
type Why struct {
	Notes      []string
	Families   []Family
	Departures []Departure
	Failure    *Failure

	// These are for an environment in Python, which has no oracle to depart from.
	Summary string
	Actions Table
	Played  []Played
}

// Played is an episode as it was played.
type Played struct {
	Title, Figures string
	Steps          []PlayedStep
}

// PlayedStep is an action, with its reward and the observation that followed.
type PlayedStep struct{ Turn, Action, Reward, Observation string }

// Family is the regret on one family of cases, and its part of the whole regret.
type Family struct{ Name, Share, Regret, Part string }

// Departure is a state at which greedy policies leave the oracle's.
type Departure struct{ Sentence, Cost, Seeds string }

// Failure is an episode that ends behind the oracle's.
type Failure struct {
	Case               string
	Seed               int64
	Share              string // of all episodes, that fail with this state and commit
	Steps, OracleSteps string
	Value, OracleValue string
}
