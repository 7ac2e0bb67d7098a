package settings

import (
	"math"
	"reflect"

	"github.com/rewardlab/rewardlab/internal/base/document"
	"github.com/rewardlab/rewardlab/internal/train/estimator"
	"github.com/rewardlab/rewardlab/internal/train/loss"
)

func checkGroupSize(at document.Path, size reflect.Value) error {
	if size.Int() < 2 {
		return at.Errorf("must be at least 2: GRPO learns by comparing the episodes of one case, " +
			"and a lone episode's advantage is always 0")
	}
	return within(2, maxEpisodes)(at, size)
}

func checkWarmup(at document.Path, value reflect.Value) error {
	if steps := value.Float(); steps > 1 && steps != math.Trunc(steps) {
		return at.Errorf("must be a share under 1 or a whole number of steps, not %v", steps)
	}
	return within(0, 1e9)(at, value)
}

func checkBand(at document.Path, band reflect.Value) error {
	isRange := band.Len() == 2 && band.Index(0).Float() <= band.Index(1).Float()
	if band.Len() != 0 && !isRange {
		return at.Errorf("must be the lowest and the highest mean reward, as in [0, 0.75], or [] to keep every case")
	}
	return nil
}

// checkTogether refuses keys that are each within their range, but do not go together.
func (t Train) checkTogether() error {
	at := document.At("train").At
	switch {
	case t.Cases*t.NumGenerations > maxEpisodes:
		return at("cases").Errorf("%d cases of %d generations are over the limit of %d episodes an update",
			t.Cases, t.NumGenerations, maxEpisodes)
	case !t.Temperature.IsFlat() && t.Stages > 1 && t.TemperatureGrowth != 1:
		return at("temperature").Errorf(
			"has a schedule, and train.stages would raise it too; set train.temperature_growth: 1")
	case t.NormalizesEachTerm() && t.Estimator != "grpo":
		return at("multi_objective_aggregation").Errorf("%s (GDPO) needs the estimator grpo, not %s",
			estimator.NormalizeThenSum, t.Estimator)
	case t.ScaleRewards == estimator.ScaleByBatch && t.Estimator == "gigpo":
		return at("scale_rewards").Errorf("the estimator gigpo takes group or none, not batch")
	case t.LossType == "cispo" && *t.EpsilonHigh < 1:
		return at("epsilon_high").Errorf(
			"under cispo this is the highest ratio itself (%d by default), so it must be at least 1, not %v",
			loss.CISPOCap, *t.EpsilonHigh)
	case t.Screens():
		return document.Within(at("screen_tries"), t.ScreenTries, 1, maxEpisodes/t.Cases)
	default:
		return nil
	}
}
