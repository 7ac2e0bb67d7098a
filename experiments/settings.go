package experiments

import (
	"cmp"
	"slices"

	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/internal/train/estimator"
	"github.com/rewardlab/rewardlab/internal/train/loss"
	"github.com/rewardlab/rewardlab/internal/train/teacher"
	"github.com/rewardlab/rewardlab/rewards"
)

// Settings are all that decides a run, beside its environment and seed.
// docs/studies.md describes each key.
type Settings struct {
	Policy Policy           `json:"policy"`
	Start  Start            `json:"start"`
	Train  Train            `json:"train"`
	Reward rewards.Settings `json:"reward,omitempty"` // unused by the two-phase schedule
	Eval   Eval             `json:"eval"`
}

// Policy says what is trained: a compact network or, if Model is set, a language model.
type Policy struct {
	// These size the compact network. Beside a language model, that is its twin and any critic.
	Hidden    []int `json:"hidden"`
	TurnInput bool  `json:"turn_input,omitempty"`

	Model            string   `json:"model,omitempty"` // a name on the Hugging Face hub, or a folder
	Revision         string   `json:"revision,omitempty"`
	Moves            string   `json:"moves,omitempty"` // default: choice
	LoRA             *LoRA    `json:"lora,omitempty"`
	Labels           []string `json:"labels,omitempty"` // default: A, B, C and so on
	Dtype            string   `json:"dtype,omitempty"`  // default: auto
	TrustRemoteCode  bool     `json:"trust_remote_code,omitempty"`
	MicroBatchTokens int      `json:"micro_batch_tokens,omitempty"`

	// These are for moves that are text: further arguments of TRL's GRPOConfig, and the command,
	// such as accelerate's, that starts its processes.
	TRL    map[string]any `json:"trl,omitempty"`
	Launch []string       `json:"launch,omitempty"`
}

// Start says what the policy knows before GRPO.
type Start struct {
	Teacher        string  `json:"teacher"`
	Demonstrations int     `json:"demonstrations"`
	Steps          int     `json:"steps"`
	KeepHigh       float64 `json:"keep_high"`
	// Batch is the number of episodes in each step of a language model's start.
	Batch *int `json:"batch,omitempty"` // default: 16
	// Stop is the novice's chance of committing on each turn. The last holds for later turns.
	Stop *[]float64 `json:"stop,omitempty"` // default: [0.3]

	// From and Arm name a language model's episodes in a results folder. In canonical
	// settings From is a hash of those episodes, so that a run's id holds them and not their path.
	From string `json:"from,omitempty"`
	Arm  string `json:"arm,omitempty"`
	// Episodes, if set, are those episodes, already read.
	Episodes *Episodes `json:"-"`
}

func (s Start) stop() []float64 { return lo.FromPtrOr(s.Stop, []float64{teacher.NoviceStop}) }

const defaultStartBatch = 16

func (s Start) batch() int { return lo.FromPtrOr(s.Batch, defaultStartBatch) }

func (s Start) canonical() Start {
	s.Batch = lo.Ternary(s.batch() == defaultStartBatch, nil, new(s.batch()))
	stop := slices.Clone(s.stop())
	for len(stop) > 1 && stop[len(stop)-1] == stop[len(stop)-2] {
		stop = stop[:len(stop)-1]
	}
	s.Stop = lo.Ternary(slices.Equal(stop, []float64{teacher.NoviceStop}), nil, &stop)
	return s
}

// Train configures the updates.
//
// The JSON of the settings goes into a run's id. So a key that the first release lacked
// has its zero value as its default, and is then left out.
type Train struct {
	Schedule       string   `json:"schedule"`
	Updates        int      `json:"updates"`
	Cases          int      `json:"cases"`
	CasePool       int      `json:"case_pool"`
	CaseSampling   string   `json:"case_sampling"`
	NumGenerations int      `json:"num_generations"`
	LearningRate   float64  `json:"learning_rate"`
	Temperature    float64  `json:"temperature"`
	Beta           float64  `json:"beta"`
	ScaleRewards   string   `json:"scale_rewards"`
	LossType       string   `json:"loss_type"`
	NumIterations  int      `json:"num_iterations"`
	Epsilon        float64  `json:"epsilon"`
	EpsilonHigh    *float64 `json:"epsilon_high,omitempty"` // default: Epsilon, or 5 under cispo

	Estimator                 string   `json:"estimator,omitempty"`        // default: grpo
	Gamma                     *float64 `json:"gamma,omitempty"`            // default: 1
	Lam                       *float64 `json:"lam,omitempty"`              // default: 1
	StepAdvantageW            *float64 `json:"step_advantage_w,omitempty"` // default: 1
	MultiObjectiveAggregation string   `json:"multi_objective_aggregation,omitempty"`
	FilterGroups              bool     `json:"filter_groups,omitempty"`

	UseBiasCorrectionKL     bool    `json:"use_bias_correction_kl,omitempty"`
	EntropyCoef             float64 `json:"entropy_coef,omitempty"`
	ImportanceSamplingLevel string  `json:"importance_sampling_level,omitempty"`
	LRSchedulerType         string  `json:"lr_scheduler_type,omitempty"`
	WarmupSteps             float64 `json:"warmup_steps,omitempty"`

	// Each of these, if set, takes the place of the fixed value, in training and in the JSON.
	TemperatureRamp *rewards.Ramp `json:"-"`
	BetaRamp        *rewards.Ramp `json:"-"`
	EntropyCoefRamp *rewards.Ramp `json:"-"`

	// The aids of InfiMed-ORBIT. Each is off by default.
	DifficultyBand    []float64 `json:"difficulty_band"` // none, or the lowest and highest mean reward
	DropSaturated     float64   `json:"drop_saturated"`  // a pass rate; 0 is off
	ScreenTries       int       `json:"screen_tries"`    // for both of those
	DropZeroStd       bool      `json:"drop_zero_std"`
	Stages            int       `json:"stages"`
	TemperatureGrowth float64   `json:"temperature_growth"`
	MaxTemperature    float64   `json:"max_temperature"`
}

// Eval says when and how closely the policy is measured.
type Eval struct {
	Every     int     `json:"every"`
	Cases     int     `json:"cases"`
	Samples   int     `json:"samples"`
	Episodes  int     `json:"episodes"`
	Tolerance float64 `json:"tolerance"`
	// SkipsStart lets a run that no folder stores leave out the evaluation before its first update.
	// A GPU makes it regardless.
	SkipsStart bool `json:"-"`
}

// The values of the settings that are choices, the estimator's and the loss's aside.
var (
	teachers     = []string{"none", "novice", "oracle", "episodes"}
	schedules    = []string{"joint", "two_phase"}
	samplings    = []string{"natural", "balanced"}
	ratioLevels  = []string{"token", "sequence"}
	lrSchedulers = []string{"constant", "linear", "cosine"}
)

// DefaultSettings returns the settings of a study that sets nothing.
func DefaultSettings() Settings {
	return Settings{
		Policy: Policy{Hidden: []int{64, 64}},
		Start: Start{
			Teacher:        "novice",
			Demonstrations: 800,
			Steps:          200,
			KeepHigh:       1,
		},
		Train: Train{
			Schedule:          "joint",
			Updates:           300,
			Cases:             32,
			CaseSampling:      "natural",
			NumGenerations:    8,
			LearningRate:      1e-3,
			Temperature:       1,
			Beta:              0.02,
			ScaleRewards:      "group",
			LossType:          "dapo",
			NumIterations:     1,
			Epsilon:           0.2,
			DifficultyBand:    []float64{},
			ScreenTries:       8,
			Stages:            1,
			TemperatureGrowth: 1.1,
			MaxTemperature:    1.2,
		},
		Reward: rewards.Settings{"outcome": {Weight: 1}},
		Eval: Eval{
			Every:     50,
			Cases:     256,
			Samples:   12,
			Episodes:  96,
			Tolerance: 0.03,
		},
	}
}

// TwoPhase reports whether the schedule alternates exploring and exploiting.
func (t Train) TwoPhase() bool { return t.Schedule == "two_phase" }

// EstimatorName names the rule that turns rewards into advantages.
func (t Train) EstimatorName() string { return cmp.Or(t.Estimator, estimator.Default) }

func (t Train) newEstimator() estimator.Estimator {
	return estimator.New(t.EstimatorName(), estimator.Options{
		Scaling:     t.ScaleRewards,
		Aggregation: t.aggregation(),
		Gamma:       t.gamma(),
		Lam:         lo.FromPtrOr(t.Lam, 1),
		StepWeight:  lo.FromPtrOr(t.StepAdvantageW, 1),
		GroupSize:   t.NumGenerations,
	})
}

func (t Train) gamma() float64 { return lo.FromPtrOr(t.Gamma, 1) }

func (t Train) aggregation() string {
	return cmp.Or(t.MultiObjectiveAggregation, estimator.SumThenNormalize)
}

func (t Train) ratioLevel() string { return cmp.Or(t.ImportanceSamplingLevel, "token") }

func (t Train) lrScheduler() string { return cmp.Or(t.LRSchedulerType, "constant") }

// screens reports whether each case is tried before it is trained on.
func (t Train) screens() bool { return len(t.DifficultyBand) > 0 || t.DropSaturated > 0 }

// canonical spells alike the settings that mean the same, so that they give the same run
// ids. It also copies the lists, which the caller may go on to change.
func (s Settings) canonical() Settings {
	s.Start = s.Start.canonical()
	s.Train = s.Train.canonical()
	s.Policy = s.Policy.canonical()
	return s
}

func (t Train) canonical() Train {
	switch {
	case t.EpsilonHigh != nil:
	case t.LossType == "cispo":
		t.EpsilonHigh = new(float64(loss.CISPOCap))
	default:
		t.EpsilonHigh = new(t.Epsilon)
	}
	t.Estimator = unlessDefault(t.Estimator, estimator.Default)
	t.MultiObjectiveAggregation = unlessDefault(t.MultiObjectiveAggregation, estimator.SumThenNormalize)
	t.ImportanceSamplingLevel = unlessDefault(t.ImportanceSamplingLevel, "token")
	t.LRSchedulerType = unlessDefault(t.LRSchedulerType, "constant")
	t.Gamma = unlessOne(t.Gamma)
	t.Lam = unlessOne(t.Lam)
	t.StepAdvantageW = unlessOne(t.StepAdvantageW)
	for _, setting := range t.rampable() {
		*setting.fixed, *setting.ramp = (*setting.ramp).Settle(*setting.fixed)
	}
	t.DifficultyBand = append([]float64{}, t.DifficultyBand...)
	return t
}

func unlessDefault(choice, usual string) string { return lo.Ternary(choice == usual, "", choice) }

func unlessOne(number *float64) *float64 {
	if number == nil || *number == 1 {
		return nil
	}
	return new(*number)
}
