package settings

import (
	"slices"

	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/internal/train/estimator"
	"github.com/rewardlab/rewardlab/internal/train/loss"
	"github.com/rewardlab/rewardlab/internal/train/schedule"
	"github.com/rewardlab/rewardlab/rewards"
)

// Train configures the updates. Its keys have the names that TRL gives them, with one step of an
// episode standing for one token.
type Train struct {
	Schedule       string       `json:"schedule"`
	Updates        int          `json:"updates"`
	Cases          int          `json:"cases"`
	CasePool       int          `json:"case_pool"`
	CaseSampling   string       `json:"case_sampling"`
	NumGenerations int          `json:"num_generations"`
	LearningRate   float64      `json:"learning_rate"`
	Temperature    rewards.Ramp `json:"temperature"`
	Beta           rewards.Ramp `json:"beta"`
	ScaleRewards   string       `json:"scale_rewards"`
	LossType       string       `json:"loss_type"`
	NumIterations  int          `json:"num_iterations"`
	Epsilon        float64      `json:"epsilon"`
	EpsilonHigh    *float64     `json:"epsilon_high"` // default: Epsilon, or 5 under cispo

	Estimator                 string  `json:"estimator"`
	Gamma                     float64 `json:"gamma"`
	Lam                       float64 `json:"lam"`
	StepAdvantageW            float64 `json:"step_advantage_w"`
	MultiObjectiveAggregation string  `json:"multi_objective_aggregation"`
	FilterGroups              bool    `json:"filter_groups"`

	UseBiasCorrectionKL     bool         `json:"use_bias_correction_kl"`
	EntropyCoef             rewards.Ramp `json:"entropy_coef"`
	ImportanceSamplingLevel string       `json:"importance_sampling_level"`
	LRSchedulerType         string       `json:"lr_scheduler_type"`
	WarmupSteps             float64      `json:"warmup_steps"`

	// The aids of InfiMed-ORBIT. Each is off by default.
	DifficultyBand    []float64 `json:"difficulty_band"` // none, or the lowest and highest mean reward
	DropSaturated     float64   `json:"drop_saturated"`  // a pass rate; 0 is off
	ScreenTries       int       `json:"screen_tries"`    // for both of those
	DropZeroStd       bool      `json:"drop_zero_std"`
	Stages            int       `json:"stages"`
	TemperatureGrowth float64   `json:"temperature_growth"`
	MaxTemperature    float64   `json:"max_temperature"`
}

func (t *Train) declare() []setting {
	declared := slices.Concat(t.declareGRPO(), t.declareEstimator(), t.declareLoss(), t.declareAids())
	for i := range declared {
		if declared[i].field != &t.Updates {
			declared[i].needs = append([]need{someUpdates}, declared[i].needs...)
		}
	}
	return declared
}

func (t *Train) declareGRPO() []setting {
	return []setting{
		{field: &t.Schedule, usual: schedule.Joint, check: oneOf(schedule.Names...), id: always, on: CUDA},
		{field: &t.Updates, usual: 300, check: within(0, maxCount), id: always, on: all},
		{field: &t.Cases, usual: 32, forModel: 8, check: within(1, maxEpisodes), id: always, on: all},
		{field: &t.CasePool, check: within(0, 1<<30), id: always, on: all},
		{
			field: &t.CaseSampling, usual: "natural", check: oneOf("natural", "balanced"), id: always, on: all,
			needs: []need{riskGroups},
		},
		{field: &t.NumGenerations, usual: 8, check: checkGroupSize, id: always, on: allAlike},
		{field: &t.LearningRate, usual: 1e-3, forModel: 3e-4, check: within(0, 1e30), id: always, on: allAlike},
		{field: &t.Temperature, usual: rewards.Flat(1), check: within(1e-3, 1e3), id: always, on: allAlike},
		{field: &t.Beta, usual: rewards.Flat(0.02), check: within(0, 1e6), id: always, on: allAlike},
		{
			field: &t.ScaleRewards, usual: "group", check: oneOf(estimator.Scalings...), id: always, on: allAlike,
			needs: []need{readBy("scale_rewards", "{} does not read it")},
		},
		{field: &t.LossType, usual: "dapo", check: oneOf(loss.Names()...), id: always, on: allAlike},
		{field: &t.NumIterations, usual: 1, check: within(1, 1000), id: always, on: allAlike},
		{
			field: &t.Epsilon, usual: 0.2, check: within(0, 1e6), id: always, on: allAlike,
			needs: []need{clippedRatios, aClippingLoss, aLowerClip},
		},
		{field: &t.EpsilonHigh, check: within(0, 1e6), on: allAlike, needs: []need{clippedRatios, aClippingLoss}},
	}
}

func (t *Train) declareEstimator() []setting {
	return []setting{
		{field: &t.Estimator, usual: estimator.Default, check: oneOf(estimator.Names()...), on: CUDA},
		{
			field: &t.Gamma, usual: 1, check: within(0, 1), on: all,
			needs: []need{readBy("gamma", "{} does not give credit turn by turn"), stepAdvantages},
		},
		{
			field: &t.Lam, usual: 1, check: within(0, 1), on: all,
			needs: []need{readBy("lam", "{} has no critic; only gae has")},
		},
		{
			field: &t.StepAdvantageW, usual: 1, check: within(0, 1e6), on: all,
			needs: []need{readBy("step_advantage_w", "only the estimator gigpo reads it")},
		},
		{
			field: &t.MultiObjectiveAggregation, usual: estimator.SumThenNormalize,
			check: oneOf(estimator.Aggregations...), on: allAlike,
		},
		{field: &t.FilterGroups},
	}
}

func (t *Train) declareLoss() []setting {
	return []setting{
		{field: &t.UseBiasCorrectionKL, on: allAlike, needs: []need{aPenalty}},
		{field: &t.EntropyCoef, check: within(0, 1e6), on: allAlike},
		{
			field: &t.ImportanceSamplingLevel, usual: "token", check: oneOf("token", "sequence"), on: allAlike,
			needs: []need{ratios},
		},
		{field: &t.LRSchedulerType, usual: "constant", check: oneOf("constant", "linear", "cosine"), on: allAlike},
		{field: &t.WarmupSteps, check: checkWarmup, on: allAlike},
	}
}

func (t *Train) declareAids() []setting {
	restarted := []need{restarts}
	return []setting{
		{field: &t.DifficultyBand, check: checkBand, id: always, on: CUDA},
		{field: &t.DropSaturated, check: within(0, 1), id: always, on: CUDA, needs: []need{aRubric}},
		{field: &t.ScreenTries, usual: 8, check: within(1, maxEpisodes), id: always, on: all, needs: []need{screening}},
		{field: &t.DropZeroStd, id: always, on: CUDA, needs: []need{noFilter}},
		{field: &t.Stages, usual: 1, check: within(1, maxCount), id: always, on: CUDA},
		{field: &t.TemperatureGrowth, usual: 1.1, check: within(1, 1e3), id: always, on: all, needs: restarted},
		{field: &t.MaxTemperature, usual: 1.2, check: within(1e-3, 1e3), id: always, on: all, needs: restarted},
	}
}

// NewEstimator returns the rule that turns rewards into advantages.
func (t Train) NewEstimator() estimator.Estimator {
	return estimator.New(t.Estimator, estimator.Options{
		Scaling:     t.ScaleRewards,
		Aggregation: t.MultiObjectiveAggregation,
		Gamma:       t.Gamma,
		Lam:         t.Lam,
		StepWeight:  t.StepAdvantageW,
		GroupSize:   t.NumGenerations,
	})
}

// Screens reports whether each case is tried before it is trained on.
func (t Train) Screens() bool { return len(t.DifficultyBand) > 0 || t.DropSaturated > 0 }

// NormalizesEachTerm reports whether the advantages are those of GDPO.
func (t Train) NormalizesEachTerm() bool {
	return t.MultiObjectiveAggregation == estimator.NormalizeThenSum
}

func (t *Train) settle() {
	usual := lo.Ternary(t.LossType == "cispo", loss.CISPOCap, t.Epsilon)
	t.EpsilonHigh = new(lo.FromPtrOr(t.EpsilonHigh, usual))
}
