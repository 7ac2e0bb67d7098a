package experiments

import (
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/samber/lo"
	"github.com/stretchr/testify/require"

	"github.com/rewardlab/rewardlab/internal/base/kernels"
	"github.com/rewardlab/rewardlab/internal/train/estimator"
	"github.com/rewardlab/rewardlab/internal/train/settings"
)

func eachWorkload(b *testing.B, benchmark func(*testing.B, *Condition)) {
	for _, workload := range []struct {
		name, env string
		width     int
	}{{"refill", "refill", 64}, {"workup", "workup", 64}, {"wide", "refill", 256}} {
		b.Run(workload.name, func(b *testing.B) {
			benchmark(b, condition(b, workload.env, credit, func(s *settings.Settings) {
				s.Policy.Hidden = []int{workload.width, workload.width}
				s.Eval.Every = s.Train.Updates
			}))
		})
	}
}

// BenchmarkRun is the one to profile: a whole run of the study `bench`.
func BenchmarkRun(b *testing.B) {
	eachWorkload(b, func(b *testing.B, c *Condition) {
		for seed := int64(0); b.Loop(); seed++ {
			train(b, CPU(1), Run{c, seed})
		}
	})
}

// BenchmarkPeakShare sets the dense layers' arithmetic, without padding, against
// the whole time of GRPO's updates. The core's peak is measured between runs.
func BenchmarkPeakShare(b *testing.B) {
	eachWorkload(b, func(b *testing.B, c *Condition) {
		perPass := 0
		done := 0
		peak := 0.0
		for _, layer := range c.shape[1:] {
			perPass += 2 * layer.Inputs * layer.Outputs
		}
		for seed := int64(0); b.Loop(); seed++ {
			b.StopTimer()
			began := time.Now()
			operations := kernels.Saturate(2_000_000)
			peak = max(peak, float64(operations)/float64(time.Since(began).Nanoseconds()))
			start, err := Run{c, seed}.WarmStart(b.Context())
			require.NoError(b, err)
			b.StartTimer()

			policy := c.newPolicy(start)
			trainer := newTrainer(Run{c, seed}, policy)
			for update := range c.settings.Train.Updates - 1 { // The last ends in an evaluation.
				require.NoError(b, trainer.update(update))
				rows, referenceRows := policy.Passes()
				done += perPass * (3*rows + referenceRows) // The policy makes one pass forward and two back.
			}
		}
		b.ReportMetric(float64(done)/float64(b.Elapsed().Nanoseconds()), "GFLOP/s")
		b.ReportMetric(peak, "peak-GFLOP/s")
	})
}

// BenchmarkEstimators gives the time of a whole run under each estimator, as a ratio to that
// under grpo. A run's time also depends on how many states its policy visits. So one ratio is
// at a learning rate of 0, where all estimators play the same episodes.
func BenchmarkEstimators(b *testing.B) {
	variants := map[string]func(*settings.Settings){
		"gdpo": func(s *settings.Settings) { s.Train.MultiObjectiveAggregation = estimator.NormalizeThenSum },
	}
	for _, name := range lo.Without(estimator.Names(), estimator.Default) {
		variants[name] = estimatedBy(name)
	}
	frozen := func(s *settings.Settings) { s.Train.LearningRate = 0 }
	for _, env := range []string{"refill", "workup"} {
		for _, name := range slices.Sorted(maps.Keys(variants)) {
			b.Run(env+"/"+name, func(b *testing.B) {
				spent := timeInTurns(b,
					condition(b, env, credit, frozen), condition(b, env, credit, frozen, variants[name]),
					condition(b, env, credit), condition(b, env, credit, variants[name]))
				b.ReportMetric(spent[1]/spent[0], "x-grpo-same-episodes")
				b.ReportMetric(spent[3]/spent[2], "x-grpo-as-trained")
			})
		}
	}
}

// timeInTurns returns the seconds spent on each condition. They take turns, so that the
// machine's load falls on all alike.
func timeInTurns(b *testing.B, conditions ...*Condition) []float64 {
	spent := make([]float64, len(conditions))
	for seed := int64(0); b.Loop(); seed++ {
		for i, c := range conditions {
			began := time.Now()
			train(b, CPU(1), Run{c, seed})
			spent[i] += time.Since(began).Seconds()
		}
	}
	return spent
}
