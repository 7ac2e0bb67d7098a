// Package results has the rows of a results folder, and reads them. docs/results.md describes every column.
//
// No schema depends on the study. A column is optional only if it needs an oracle. Its null is NaN in
// Go, or "" for a name, and a zero is never stored as one.
package results

import "math"

// Key says which run a row belongs to.
type Key struct {
	RunID     string `parquet:"run_id,dict" json:"run_id"`
	Condition string `parquet:"condition,dict" json:"condition"`
	Env       string `parquet:"env,dict" json:"env"`
	Arm       string `parquet:"arm,dict" json:"arm"`
	Seed      int64  `parquet:"seed,delta" json:"seed"`
}

// RunKey gives the key of any row that has one.
func (k *Key) RunKey() *Key { return k }

// Run is a row of `runs`: one finished run.
type Run struct {
	Key
	Settings string  `parquet:"settings,dict"` // JSON, nested as in a study file
	Device   string  `parquet:"device,dict"`
	Seconds  float64 `parquet:"seconds"`
}

// The values of the `device` column for a language model's episode.
const (
	Evaluated = "eval"
	Served    = "serve"
)

// Update is a row of `updates`: the episodes played by the policy that has had
// Update updates, and what they taught.
type Update struct {
	Key
	Update            int64   `parquet:"update,delta"`
	Reward            float64 `parquet:"reward"`
	RewardStd         float64 `parquet:"reward_std"`
	FracRewardZeroStd float64 `parquet:"frac_reward_zero_std"`
	Value             float64 `parquet:"value"`
	Asks              float64 `parquet:"asks"`
	KL                float64 `parquet:"kl"`
	Entropy           float64 `parquet:"entropy"`
	GradNorm          float64 `parquet:"grad_norm"`
	Groups            int64   `parquet:"groups,delta"` // that were learnt from
	Temperature       float64 `parquet:"temperature,dict"`
}

// Term is a row of `terms`: one reward term's unweighted mean in one update.
type Term struct {
	Key
	Update int64   `parquet:"update,delta"`
	Term   string  `parquet:"term,dict"`
	Mean   float64 `parquet:"mean"`
}

// Metrics describe a policy on one risk group.
type Metrics struct {
	Share                     float64   `parquet:"share" json:"share"`
	Value                     float64   `parquet:"value" json:"value"`
	OracleValue               float64   `parquet:"oracle_value,optional" json:"oracle_value"`
	Regret                    float64   `parquet:"regret,optional" json:"regret"`
	Asks                      float64   `parquet:"asks" json:"asks"`
	OracleGrade               float64   `parquet:"oracle_grade,optional" json:"oracle_grade"`
	Support                   float64   `parquet:"support,optional" json:"support"`
	NoAskRate                 float64   `parquet:"no_ask_rate" json:"no_ask_rate"`
	OneAskRate                float64   `parquet:"one_ask_rate" json:"one_ask_rate"`
	AskShares                 []float64 `parquet:"ask_shares,list" json:"ask_shares"`
	PrematureRate             float64   `parquet:"premature_rate,optional" json:"premature_rate"`
	OverGatherRate            float64   `parquet:"over_gather_rate,optional" json:"over_gather_rate"`
	HedgeRate                 float64   `parquet:"hedge_rate,optional" json:"hedge_rate"`
	UnsupportedEscalationRate float64   `parquet:"unsupported_escalation_rate,optional" json:"unsupported_escalation_rate"` //nolint:lll // A tag cannot be wrapped.
}

// WithoutOracle returns the metrics with NaN for each that needs an oracle. A table stores that as null.
func (m Metrics) WithoutOracle() Metrics {
	for _, figure := range []*float64{
		&m.OracleValue, &m.Regret, &m.OracleGrade, &m.Support,
		&m.PrematureRate, &m.OverGatherRate, &m.HedgeRate, &m.UnsupportedEscalationRate,
	} {
		*figure = math.NaN()
	}
	return m
}

// The values of the `decoding` column.
const (
	Greedy  = "greedy"
	Sampled = "sampled"
)

// Eval is a row of `evals`: the policy after Update updates, on one risk group.
type Eval struct {
	Key
	Update   int64  `parquet:"update"`
	Decoding string `parquet:"decoding,dict"`
	Group    string `parquet:"group,dict"`
	Metrics
	ValueSE float64 `parquet:"value_se"`
}

// ExtraEval is a row of `extra_evals`: a metric that only some environments have.
type ExtraEval struct {
	Key
	Update   int64   `parquet:"update"`
	Decoding string  `parquet:"decoding,dict"`
	Group    string  `parquet:"group,dict"`
	Metric   string  `parquet:"metric,dict"`
	Value    float64 `parquet:"value"`
}

// Episode is a row of `episodes`: one sampled episode of the final policy.
type Episode struct {
	Key
	Weight      float64  `parquet:"weight"`
	Family      string   `parquet:"family,dict"`
	State       string   `parquet:"state,dict"`
	Group       string   `parquet:"group,dict"`
	Steps       []string `parquet:"steps,list"` // every action, in order
	Asked       []string `parquet:"asked,list"`
	Answers     []bool   `parquet:"answers,list"`
	Action      string   `parquet:"action,dict"`
	Value       float64  `parquet:"value"`
	OracleValue float64  `parquet:"oracle_value,optional"`
}

// Answer is a row of `answers`: a named value that an episode was told, or a finding that it knew.
type Answer struct {
	Key
	Episode  int64  `parquet:"episode"`  // its place among the run's rows of `episodes`, from 0
	Question int64  `parquet:"question"` // its place in `asked`, from 1; 0 for a known finding
	Finding  string `parquet:"finding,dict"`
	Value    string `parquet:"value,dict"`
}

// OracleEpisode is a row of `oracle_episodes`: what the oracle does on the case of a logged episode.
type OracleEpisode struct {
	Key
	Episode int64    `parquet:"episode"`    // its place among the run's rows of `episodes`, from 0
	Steps   []string `parquet:"steps,list"` // every action, in order
	// Answers have what each question among those was told: "yes", "no" or a named value.
	Answers []string `parquet:"answers,list"`
}

// Departure is a row of `departures`: a state at which the final greedy policy leaves the oracle's.
type Departure struct {
	Key
	Family         string  `parquet:"family,dict"`
	Evidence       string  `parquet:"evidence,dict"`        // JSON
	EvidenceValues string  `parquet:"evidence_values,dict"` // JSON
	Situation      string  `parquet:"situation,dict"`       // where evidence does not say it
	Action         string  `parquet:"action,dict"`
	Asks           bool    `parquet:"asks"`
	OracleAction   string  `parquet:"oracle_action,dict"`
	OracleAsks     bool    `parquet:"oracle_asks"`
	Reach          float64 `parquet:"reach"` // the share of all cases that get here
	Cost           float64 `parquet:"cost"`  // in value, over all cases
}

// Blocks is how many the held-out rows are dealt into.
const Blocks = 20

// Block is a row of `blocks`: a sampled evaluation on one random block of the held-out rows of a risk
// group. Share is the block's part of all the cases. Blocks differ as other rows would.
type Block struct {
	Key
	Update int64  `parquet:"update"`
	Group  string `parquet:"group,dict"`
	Block  int64  `parquet:"block"`
	Metrics
}

// Turn is a row of `turns`: one turn of a language model's episode.
type Turn struct {
	Key
	Turn         int64  `parquet:"turn"`
	System       string `parquet:"system,dict"` // the instructions
	Prompt       string `parquet:"prompt"`
	Reply        string `parquet:"reply"`
	Action       string `parquet:"action,dict"` // empty for a fault
	Fault        string `parquet:"fault,dict"`
	OracleAction string `parquet:"oracle_action,dict,optional"` // empty without an oracle
}

// Step is a row of `steps`: one step of a logged episode in an environment in Python.
type Step struct {
	Key
	Episode int64 `parquet:"episode,delta"` // its place among the run's rows of `episodes`, from 0
	// Turn 0 has the first observation, and no action or reward.
	Turn        int64   `parquet:"turn,delta"`
	Action      string  `parquet:"action,dict"`
	Reward      float64 `parquet:"reward"`      // the environment's own
	Observation string  `parquet:"observation"` // that followed
}

// The metrics of `extra_evals` that any environment has, if it has correct actions and questions.
const (
	Accuracy = "accuracy"
	Cost     = "cost"
)

// Oracle is the oracle's name among the baselines, and as the control of a claim.
const Oracle = "oracle"

// Baseline is a row of `baselines`: the oracle or a fixed policy on one risk group.
type Baseline struct {
	Env    string `parquet:"env"`
	Policy string `parquet:"policy"`
	Group  string `parquet:"group"`
	Metrics
	Extra string `parquet:"extra"` // JSON: the metrics of `extra_evals`, by name
}

// Audit is a row of `audits`: what a condition's reward would teach.
type Audit struct {
	Condition       string  `parquet:"condition"`
	Env             string  `parquet:"env"`
	Arm             string  `parquet:"arm"`
	Reward          string  `parquet:"reward"` // JSON
	ScaleRewards    string  `parquet:"scale_rewards"`
	Value           float64 `parquet:"value"` // of the policy that earns the most of the reward
	Asks            float64 `parquet:"asks"`
	Regret          float64 `parquet:"regret,optional"`
	Earns           float64 `parquet:"earns"`
	DecisionPoints  int64   `parquet:"decision_points"`
	UnstablePoints  int64   `parquet:"unstable_points"`
	UnstableCommits int64   `parquet:"unstable_commits"`
	Optimal         string  `parquet:"optimal"`   // JSON
	Shortcuts       string  `parquet:"shortcuts"` // JSON
	Loops           string  `parquet:"loops"`     // JSON
	// SafeWeights is JSON: for each term whose weight is swept, the lowest and highest
	// weight at which the exact audit finds no fault, or null if there is none.
	SafeWeights string `parquet:"safe_weights"`
}

// Forecast is a row of `forecasts`: what pilot runs foretold of a condition.
type Forecast struct {
	Condition string `parquet:"condition"`
	Env       string `parquet:"env"`
	Arm       string `parquet:"arm"`
	// Settings and EnvVersion are what the label meant then.
	Settings   string `parquet:"settings"`
	EnvVersion string `parquet:"env_version"`

	Outcome string  `parquet:"outcome"`
	Cause   string  `parquet:"cause"` // empty if it reaches
	Seeds   int64   `parquet:"seeds"`
	Short   float64 `parquet:"short"`
	Value   float64 `parquet:"value"`
	// HighRiskValue is 0 in an environment without such cases.
	HighRiskValue float64 `parquet:"high_risk_value"`
	Stuck         string  `parquet:"stuck"` // JSON
	// Twin is JSON if the compact network stood in for a language model, and else empty.
	Twin string `parquet:"twin"`
	// Basis is the [Basis] that it was made on, as JSON. A file may lack this column, and those after it.
	Basis string `parquet:"basis"`

	// Verdict also weighs the reward itself, and what was not tested. Because gives its reason.
	Verdict  string `parquet:"verdict"`
	Because  string `parquet:"because"`
	Untested string `parquet:"untested"` // JSON
	Earnings string `parquet:"earnings"` // JSON
	Remedies string `parquet:"remedies"` // JSON
	// Search is JSON where the reward was searched and not solved, and else empty.
	Search string `parquet:"search"`
}

// Failure is a row of `failures`: a run whose last attempt failed.
type Failure struct {
	Key
	Error string `parquet:"error" json:"error"`
}

// Row is a row of any table.
type Row interface {
	Run | Update | Term | Eval | ExtraEval | Episode | OracleEpisode | Departure | Answer | Block | Turn | Step |
		Baseline | Audit | Forecast | Failure
	table() string
}

func (Run) table() string           { return "runs" }
func (Update) table() string        { return "updates" }
func (Term) table() string          { return "terms" }
func (Eval) table() string          { return "evals" }
func (ExtraEval) table() string     { return "extra_evals" }
func (Episode) table() string       { return "episodes" }
func (OracleEpisode) table() string { return "oracle_episodes" }
func (Departure) table() string     { return "departures" }
func (Answer) table() string        { return "answers" }
func (Block) table() string         { return "blocks" }
func (Turn) table() string          { return "turns" }
func (Step) table() string          { return "steps" }
func (Baseline) table() string      { return "baselines" }
func (Audit) table() string         { return "audits" }
func (Forecast) table() string      { return "forecasts" }
func (Failure) table() string       { return "failures" }

// Record is all that one run stores.
type Record struct {
	Run            Run
	Updates        []Update
	Terms          []Term
	Evals          []Eval
	ExtraEvals     []ExtraEval
	Episodes       []Episode
	OracleEpisodes []OracleEpisode
	Departures     []Departure
	Answers        []Answer
	Blocks         []Block
	Turns          []Turn
	Steps          []Step
	Weights        []Tensor
	// Adapter, if set, is a folder with a language model's adapter. Storing the run copies it.
	Adapter string
	// Sources are those of the condition's [Basis] that were known when the run ended.
	Sources map[string]string
}

// Size estimates the record's memory, in rows of a table.
func (r *Record) Size() int {
	const (
		weightsPerRow = 32
		bytesPerRow   = 128
	)
	size := 1 + len(r.Updates) + len(r.Terms) + len(r.Evals) + len(r.ExtraEvals) + len(r.Episodes)
	size += len(r.OracleEpisodes) + len(r.Departures) + len(r.Answers) + len(r.Blocks)
	for _, tensor := range r.Weights {
		size += len(tensor.Values) / weightsPerRow
	}
	for _, turn := range r.Turns {
		size += 1 + (len(turn.Prompt)+len(turn.Reply))/bytesPerRow
	}
	for _, step := range r.Steps {
		size += 1 + len(step.Observation)/bytesPerRow
	}
	return size
}

// Tensor is a named float32 array, row-major.
type Tensor struct {
	Name   string
	Shape  []int
	Values []float32
}
