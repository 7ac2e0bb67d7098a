//go:build cuda

package experiments

import (
	"fmt"
	"math"
	"reflect"
	"slices"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/internal/envtest"
	"github.com/rewardlab/rewardlab/internal/train/cuda"
	"github.com/rewardlab/rewardlab/internal/train/estimator"
	"github.com/rewardlab/rewardlab/internal/train/loss"
	"github.com/rewardlab/rewardlab/oracles"
	"github.com/rewardlab/rewardlab/results"
	"github.com/rewardlab/rewardlab/rewards"
)

// These tests run on a real GPU, or on the stand-in for its driver.

func openGPU(t *testing.T) *GPU {
	t.Helper()
	gpu, err := OpenGPU(0, 2)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, gpu.Close()) })
	return gpu
}

// shortCloning cuts the warm start, over which the devices' rounding drifts apart.
func shortCloning(t *testing.T) {
	before := noviceSteps
	noviceSteps = 6
	t.Cleanup(func() { noviceSteps = before })
}

// requireParity trains the runs on both devices. Equal episodes give equal
// rewards, counts and logged episodes; only the network's figures may differ more
// than float64 rounding does.
func requireParity(t require.TestingT, gpu *GPU, runs ...Run) (largest float64) {
	want := train(t, CPU(2), runs...)
	got := train(t, gpu, runs...)
	for i, run := range runs {
		require.Equal(t, "cuda", got[i].Run.Device)
		got[i].Run.Device = want[i].Run.Device
		got[i].Run.Seconds = want[i].Run.Seconds
		compare(
			t,
			fmt.Sprintf("seed %d of %s: ", run.Seed, run.Condition.encoded),
			reflect.ValueOf(*want[i]),
			reflect.ValueOf(*got[i]),
			1e-9,
		)
		for l, tensor := range want[i].Weights {
			for j, weight := range tensor.Values {
				largest = max(largest, math.Abs(float64(weight-got[i].Weights[l].Values[j])))
			}
		}
	}
	return largest
}

func compare(t require.TestingT, path string, want, got reflect.Value, tolerance float64) {
	switch want.Kind() {
	case reflect.Struct:
		for i := range want.NumField() {
			name := want.Type().Field(i).Name
			within := tolerance
			if name == "Weights" || name == "KL" || name == "Entropy" || name == "GradNorm" {
				within = 1e-4
			}
			compare(t, path+"."+name, want.Field(i), got.Field(i), within)
		}
	case reflect.Slice:
		require.Equal(t, want.Len(), got.Len(), path)
		for i := range want.Len() {
			compare(t, fmt.Sprintf("%s[%d]", path, i), want.Index(i), got.Index(i), tolerance)
		}
	case reflect.Float32, reflect.Float64:
		require.InDelta(t, want.Float(), got.Float(), tolerance, path)
	default:
		require.Equal(t, want.Interface(), got.Interface(), path)
	}
}

func TestGPUMatchesCPUForEachLossScalingAndSchedule(t *testing.T) {
	var runs []Run
	for _, lossType := range loss.Names() {
		for _, scaling := range estimator.Scalings {
			for _, schedule := range schedules {
				c := condition(t, "refill", brief, credit, func(s *Settings) {
					s.Train.LossType = lossType
					s.Train.ScaleRewards = scaling
					s.Train.Schedule = schedule
				})
				runs = append(runs, Run{c, int64(len(runs))})
			}
		}
	}
	t.Logf("largest difference in a weight: %.2g", requireParity(t, openGPU(t), runs...))
}

func TestGPUMatchesCPUForEachEstimator(t *testing.T) {
	estimators := []func(*Settings){func(s *Settings) { s.Train.MultiObjectiveAggregation = "normalize_then_sum" }}
	for _, name := range cuda.Estimators {
		estimators = append(estimators, estimatedBy(name))
	}
	discounted := func(s *Settings) { s.Train.Gamma = new(0.9) }
	var runs []Run
	for _, estimator := range estimators {
		for _, change := range []func(*Settings){fadingCredit, twoPhase, discounted} {
			runs = append(runs, Run{condition(t, "refill", brief, credit, estimator, change), int64(len(runs))})
		}
	}
	t.Logf("largest difference in a weight: %.2g", requireParity(t, openGPU(t), runs...))
}

// With several iterations at a high rate, the ratios leave 1 and the losses part.
func TestGPUMatchesCPUOffPolicy(t *testing.T) {
	var runs []Run
	for _, lossType := range loss.Names() {
		for _, level := range ratioLevels {
			c := condition(t, "refill", brief, credit, func(s *Settings) {
				s.Policy.Hidden = []int{16}
				s.Train.Updates = 2
				s.Train.NumIterations = 3
				s.Train.LearningRate = 0.01
				s.Train.LossType = lossType
				s.Train.ImportanceSamplingLevel = level
				s.Train.Epsilon = 0.02
				s.Train.EpsilonHigh = new(lo.Ternary(lossType == "cispo", 1.02, 0.03))
				s.Train.Beta = 0.5
				s.Train.UseBiasCorrectionKL = len(runs)%4 < 2
				s.Train.Schedule = schedules[len(runs)%3/2]
			})
			runs = append(runs, Run{c, int64(len(runs))})
		}
	}
	t.Logf("largest difference in a weight: %.2g", requireParity(t, openGPU(t), runs...))
}

func TestGPUMatchesCPUForEachOption(t *testing.T) {
	shortCloning(t)
	gpu := openGPU(t)
	for name, change := range map[string]func(*Settings){
		"novice": func(s *Settings) { s.Start.Teacher = "novice" },
		"oracle": func(s *Settings) {
			s.Start.Teacher = "oracle"
			s.Start.Steps = 5
		},
		"biased": func(s *Settings) {
			s.Start = Start{Teacher: "oracle", Demonstrations: 700, Steps: 5, KeepHigh: 0.3}
		},
		"shaped start": func(s *Settings) {
			s.Start.Teacher = "novice"
			s.Start.Stop = &[]float64{0.01, 0.7, 0.2}
			s.Policy.TurnInput = true
		},
		"cloned start": func(s *Settings) {
			halfAsking(condition(t, "refill").env)(s)
			s.Start.Steps = 5
		},
		"clipping": func(s *Settings) {
			s.Train.NumIterations = 3
			s.Train.Epsilon = 0.002
			s.Train.EpsilonHigh = new(0.004)
		},
		"temperature": func(s *Settings) {
			s.Train.Temperature = 1.25
			s.Train.Beta = 0.5
		},
		"corrected KL": func(s *Settings) {
			s.Train.UseBiasCorrectionKL = true
			s.Train.Beta = 20
		},
		"entropy": func(s *Settings) {
			s.Start.Teacher = "novice"
			s.Train.EntropyCoef = 2
		},
		"ramps": func(s *Settings) {
			s.Start.Teacher = "novice"
			s.Train.TemperatureRamp = &rewards.Ramp{From: 2, To: 0.7, Over: 0.6}
			s.Train.BetaRamp = &rewards.Ramp{From: 0, To: 5}
			s.Train.EntropyCoefRamp = &rewards.Ramp{From: 2, To: 0, Over: 0.5}
		},
		"warm-up": func(s *Settings) { s.Train.WarmupSteps = 0.5 },
		"linear rate": func(s *Settings) {
			s.Train.LRSchedulerType = "linear"
			s.Train.NumIterations = 2
			s.Train.WarmupSteps = 3
		},
		"cosine rate": func(s *Settings) { s.Train.LRSchedulerType = "cosine" },
		"pool":        func(s *Settings) { s.Train.CasePool = 7 },
		"balanced":    func(s *Settings) { s.Train.CaseSampling = "balanced" },
		"balanced pool": func(s *Settings) {
			s.Train.CasePool = 11
			s.Train.CaseSampling = "balanced"
		},
		"small batch": func(s *Settings) {
			s.Train.Cases = 3
			s.Train.NumGenerations = 5
		},
		"large batch": func(s *Settings) {
			s.Train.Cases = 101
			s.Train.NumGenerations = 7
			s.Train.Updates = 2
		},
		"many launches": func(s *Settings) {
			s.Train.Cases = 1
			s.Train.NumGenerations = 8192
			s.Train.NumIterations = 6
			s.Train.LearningRate = 1e-4
		},
		"no update": func(s *Settings) { s.Train.Updates = 0 },
		"evaluations": func(s *Settings) {
			s.Eval = Eval{Every: 3, Cases: 100, Samples: 7, Episodes: 5, Tolerance: 0.2}
		},
		"linear":     func(s *Settings) { s.Policy.Hidden = nil },
		"odd widths": func(s *Settings) { s.Policy.Hidden = []int{13, 70, 9} },
		"one block":  func(s *Settings) { s.Policy.Hidden = []int{96, 96} },
		"device memory": func(s *Settings) {
			s.Policy.Hidden = []int{256, 256}
			s.Train.Updates = 2
		},
		"no term": func(s *Settings) { s.Reward = rewards.Settings{} },
	} {
		t.Run(name, func(t *testing.T) {
			t.Logf("largest difference in a weight: %.2g",
				requireParity(t, gpu, Run{condition(t, "refill", brief, credit, change), 1 << 40}))
		})
	}
}

func everyTerm(first, second string) func(*Settings) {
	return func(s *Settings) {
		s.Reward = rewards.Settings{
			"outcome":              {Weight: 1},
			"information_gain":     {Weight: 0.3},
			"oracle_advantage":     {Weight: 0.2},
			"value_of_information": {Weight: 0.5, Options: map[string]any{"clip": false}},
			"own": {Term: "expression", Weight: 0.1, Options: map[string]any{
				"formula": fmt.Sprintf(
					`(present(%q) && !asked(%q) ? asks : cost) + (present(%[2]q) && group == "low" ? utility : 0)`,
					first,
					second,
				),
			}},
		}
	}
}

func TestGPUMatchesCPUOnEachEnvironment(t *testing.T) {
	shortCloning(t)
	novice := func(s *Settings) { s.Start.Teacher = "novice" }
	requireParity(t, openGPU(t),
		Run{condition(t, "refill", brief, everyTerm("a1c_high", "bp_low")), 0},
		Run{condition(t, "workup", brief, novice, credit), 0}, Run{condition(t, "workup", brief, novice, twoPhase), 0},
		Run{condition(t, "titration", brief, novice, everyTerm("chf", "htn")), 0})
}

func TestGPUMatchesCPUOnDiagnosis(t *testing.T) {
	gpu := openGPU(t)
	run := Run{condition(t, "exams", brief, func(s *Settings) {
		s.Reward = rewards.Settings{
			"accuracy":     {Weight: 1},
			"exam_f1":      {Weight: 0.5},
			"turn_penalty": {Weight: 1, Options: map[string]any{"turns": 3}},
		}
	}), 0}
	requireParity(t, gpu, run)
	assert.Equal(t, train(t, CPU(1), run)[0].ExtraEvals, train(t, gpu, run)[0].ExtraEvals)
}

// twoRubrics has two judges, which share each episode's draws.
func twoRubrics(falsePositive, falseNegative float64) func(*Settings) {
	rubric := func(weight float64, criteria ...map[string]any) rewards.TermSettings {
		return rewards.TermSettings{Term: "rubric", Weight: weight, Options: map[string]any{
			"criteria": criteria, "false_positive": falsePositive, "false_negative": falseNegative,
		}}
	}
	criterion := func(points int, formula string) map[string]any {
		return map[string]any{"criterion": formula, "points": points, "formula": formula}
	}
	nsaids := criterion(2, `asked("nsaid_use")`)
	nsaids["families"] = []string{"NSAID"}
	return func(s *Settings) {
		s.Reward = rewards.Settings{
			"first":   rubric(1, criterion(10, "correct"), criterion(1, "asks > 0"), criterion(-3, "asks > 5"), nsaids),
			"outcome": {Weight: 0.25},
			"second":  rubric(0.5, criterion(3, "asks < 4")),
		}
	}
}

func TestGPUMatchesCPUWithEachAidAndANoisyJudge(t *testing.T) {
	gpu := openGPU(t)
	saturated := func(s *Settings) { s.Train.DropSaturated = 0.75 }
	zeroStd := func(s *Settings) {
		s.Train.DropZeroStd = true
		s.Train.NumGenerations = 2
	}
	stages := func(s *Settings) {
		s.Train.Updates = 9
		s.Train.Stages = 3
		s.Train.MaxTemperature = 1.15
		s.Eval.Every = 2
	}
	pool := func(s *Settings) { s.Train.CasePool = 40 }
	accuracy := func(s *Settings) { s.Reward = rewards.Settings{"accuracy": {Weight: 1}} }
	few := func(s *Settings) { s.Train.Cases = 2 }
	byEpisode := func(s *Settings) { s.Train.LossType = "grpo" }
	byTerm := func(s *Settings) { s.Train.MultiObjectiveAggregation = "normalize_then_sum" }
	small := func(s *Settings) {
		s.Policy.Hidden = []int{16}
		s.Train.Cases = 12
		s.Train.ScreenTries = 4
	}
	exact := twoRubrics(0, 0)
	noisy := twoRubrics(0.2, 0.1)
	for name, changes := range map[string][]func(*Settings){
		"noisy judge":          {noisy},
		"noisy judge, by turn": {noisy, estimatedBy("reinforce_plus_plus")},
		"noisy judge, by term": {noisy, byTerm},
		"band":                 {credit, band(0.3, 0.7)},
		"band that is too few": {credit, band(0.7, 2), byEpisode},
		"band in two phases":   {twoPhase, band(0.2, 0.6), stages},
		"saturated":            {exact, saturated},
		"zero std":             {accuracy, zeroStd, byEpisode},
		"no group left":        {accuracy, zeroStd, few, stages},
		"stages":               {fadingCredit, stages},
		"all":                  {noisy, band(0, 0.75), saturated, zeroStd, stages, pool},
	} {
		t.Run(name, func(t *testing.T) {
			c := condition(t, "refill", append([]func(*Settings){brief, small}, changes...)...)
			requireParity(t, gpu, Run{c, 3})
			updates := train(t, gpu, Run{c, 3})[0].Updates
			groups := lo.Map(updates, func(u results.Update, _ int) int64 { return u.Groups })
			switch name {
			case "band that is too few", "zero std":
				assert.Less(t, slices.Min(groups), int64(12))
			case "no group left":
				assert.Contains(t, groups, int64(0))
			}
		})
	}

	empty := Run{condition(t, "refill", brief, small, band(5, 6)), 0}
	var failures []string
	for _, device := range []Device{CPU(1), gpu} {
		require.NoError(t, device.Train(t.Context(), []Run{empty}, func(_ Run, _ *results.Record, err error) {
			failures = append(failures, fmt.Sprint(err))
		}))
	}
	assert.Contains(t, failures[0], "none of 192 cases")
	assert.Equal(t, failures[0], failures[1])
}

func TestGPUMatchesCPUOnRandomEnvironments(t *testing.T) {
	shortCloning(t)
	gpu := openGPU(t)
	for seed := range 25 {
		oracle := rapid.Custom(func(t *rapid.T) *oracles.Oracle {
			env, _ := envtest.Random(t)
			oracle, err := oracles.New(env)
			require.NoError(t, err)
			return oracle
		}).Example(seed)
		findings := oracle.Env().Spec().Findings
		small := func(s *Settings) {
			s.Policy.Hidden = []int{16}
			s.Start.Teacher = cuda.Teachers[seed%3]
			s.Start.Steps = 3
			// In environments this small, many gradients are zero but for rounding,
			// which Adam turns into whole steps. This test is about the tables.
			s.Train.LearningRate = 1e-5
		}
		requireParity(t, gpu,
			Run{conditionOn(t, oracle, brief, small, everyTerm(findings[0], findings[len(findings)-1])), int64(seed)},
			Run{conditionOn(t, oracle, brief, small, twoPhase), int64(seed)})
	}
}

func TestGPUMatchesCPUOnTablesAndNamedValues(t *testing.T) {
	shortCloning(t)
	gpu := openGPU(t)
	dir := t.TempDir()
	for seed := range 20 {
		oracle := rapid.Custom(func(t *rapid.T) *oracles.Oracle {
			env, _ := envtest.RandomOfEither(t, dir)
			oracle, err := oracles.New(env)
			require.NoError(t, err)
			return oracle
		}).Example(seed)
		spec := oracle.Env().Spec()
		requireParity(t, gpu, Run{conditionOn(t, oracle, brief, credit, func(s *Settings) {
			s.Policy.Hidden = []int{16}
			s.Start.Teacher = cuda.Teachers[seed%3]
			s.Start.Steps = 3
			s.Train.LearningRate = 1e-5 // as on the other random environments
			formula := fmt.Sprintf(`answer(%q) == %q ? asks : utility`, spec.Findings[0], spec.Values(0)[0])
			options := map[string]any{"formula": formula}
			s.Reward["own"] = rewards.TermSettings{Term: "expression", Weight: 0.1, Options: options}
		}), int64(seed)})
	}
	turns := func(s *Settings) { s.Policy.TurnInput = true }
	requireParity(t, gpu, Run{conditionOn(t, clinicWith(t, usualRows), brief, credit, turns), 0})
}

func withoutTime(records []*results.Record) []*results.Record {
	for _, record := range records {
		record.Run.Seconds = 0
	}
	return records
}

func TestGPURowsDoNotDependOnTheBatch(t *testing.T) {
	shortCloning(t)
	gpu := openGPU(t)
	novice := func(s *Settings) { s.Start.Teacher = "novice" }
	first := condition(t, "refill", brief, novice, credit)
	second := condition(t, "refill", brief, novice, twoPhase, func(s *Settings) { s.Train.Updates = 3 })
	runs := append(seeds(first, 5), seeds(second, 5)...)
	together := withoutTime(train(t, gpu, runs...))
	for _, i := range []int{4, 5, 9} {
		assert.Equal(t, together[i:i+1], withoutTime(train(t, gpu, runs[i])))
	}
}

func TestGPUFailsOnlyTheRunsThatGoWrong(t *testing.T) { requireFailuresAreIsolated(t, openGPU(t)) }

func TestGPURefusesWhatItCannotDo(t *testing.T) {
	gpu := openGPU(t)
	assert.ErrorContains(
		t,
		gpu.Check(condition(t, "refill", func(s *Settings) { s.Train.Cases = 4096 })),
		"train.cases x train.num_generations is 32768",
	)

	formula := `asked("guarding") && asked("copd") && asked("age_high") && asked("wbc_high")` +
		` && asked("prior_cad") && present("hypotension")`
	wide := condition(t, "workup", func(s *Settings) {
		s.Reward["wide"] = rewards.TermSettings{
			Term:    "expression",
			Weight:  1,
			Options: map[string]any{"formula": formula},
		}
	})
	assert.Regexp(t, `reward term "wide": .* GiB`, gpu.Check(wide))

	assert.ErrorContains(
		t, gpu.Check(condition(t, "refill", estimatedBy("gae"))), "CUDA does not have",
	)

	oracle, err := oracles.New(struct{ envs.Env }{envtest.Builtin(t, "titration")})
	require.NoError(t, err)
	assert.ErrorContains(t, gpu.Check(conditionOn(t, oracle)), "only ask-then-commit")
}
