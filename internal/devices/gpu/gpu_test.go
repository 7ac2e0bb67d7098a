//go:build cuda

package gpu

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
	"github.com/rewardlab/rewardlab/experiments"
	"github.com/rewardlab/rewardlab/internal/base/philox"
	"github.com/rewardlab/rewardlab/internal/envtest"
	"github.com/rewardlab/rewardlab/internal/runtest"
	"github.com/rewardlab/rewardlab/internal/train/cuda"
	"github.com/rewardlab/rewardlab/internal/train/estimator"
	"github.com/rewardlab/rewardlab/internal/train/loss"
	"github.com/rewardlab/rewardlab/internal/train/schedule"
	"github.com/rewardlab/rewardlab/internal/train/settings"
	"github.com/rewardlab/rewardlab/internal/train/teacher"
	"github.com/rewardlab/rewardlab/oracles"
	"github.com/rewardlab/rewardlab/results"
	"github.com/rewardlab/rewardlab/rewards"
)

// These tests run on a real GPU, or on the stand-in for its driver.

func openGPU(t *testing.T) *Device {
	t.Helper()
	gpu, err := Open(0, 2)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, gpu.Close()) })
	return gpu
}

// requireParity trains the runs on both devices. Equal episodes give equal
// rewards, counts and logged episodes; only the network's figures may differ more
// than float64 rounding does.
func requireParity(t require.TestingT, gpu *Device, runs ...experiments.Run) (largest float64) {
	want := runtest.Train(t, experiments.CPU(2), runs...)
	got := runtest.Train(t, gpu, runs...)
	for i, run := range runs {
		require.Equal(t, "cuda", got[i].Run.Device)
		got[i].Run.Device = want[i].Run.Device
		got[i].Run.Seconds = want[i].Run.Seconds
		// Over the 400 steps of a warm start, Adam magnifies the rounding of a gradient that is nearly 0.
		ofNetwork := lo.Ternary(run.Condition.Settings().Start.Teacher == "none", 1e-4, 1e-3)
		name := fmt.Sprintf("seed %d of %s: ", run.Seed, run.Condition.SettingsJSON())
		compare(t, name, reflect.ValueOf(*want[i]), reflect.ValueOf(*got[i]), 1e-9, ofNetwork)
		for l, tensor := range want[i].Weights {
			for j, weight := range tensor.Values {
				largest = max(largest, math.Abs(float64(weight-got[i].Weights[l].Values[j])))
			}
		}
	}
	return largest
}

func compare(t require.TestingT, path string, want, got reflect.Value, tolerance, ofNetwork float64) {
	switch want.Kind() {
	case reflect.Struct:
		for i := range want.NumField() {
			name := want.Type().Field(i).Name
			within := tolerance
			if name == "Weights" || name == "KL" || name == "Entropy" || name == "GradNorm" {
				within = ofNetwork
			}
			compare(t, path+"."+name, want.Field(i), got.Field(i), within, ofNetwork)
		}
	case reflect.Slice:
		require.Equal(t, want.Len(), got.Len(), path)
		for i := range want.Len() {
			compare(t, fmt.Sprintf("%s[%d]", path, i), want.Index(i), got.Index(i), tolerance, ofNetwork)
		}
	case reflect.Float32, reflect.Float64:
		require.InDelta(t, want.Float(), got.Float(), tolerance, path)
	default:
		require.Equal(t, want.Interface(), got.Interface(), path)
	}
}

func TestGPUMatchesCPUForEachLossScalingAndSchedule(t *testing.T) {
	var runs []experiments.Run
	for _, lossType := range loss.Names() {
		for _, scaling := range estimator.Scalings {
			for _, schedule := range schedule.Names {
				c := runtest.Condition(t, "refill", runtest.Brief, runtest.Credit, func(s *settings.Settings) {
					s.Train.LossType = lossType
					s.Train.ScaleRewards = scaling
					s.Train.Schedule = schedule
				})
				runs = append(runs, experiments.Run{Condition: c, Seed: int64(len(runs))})
			}
		}
	}
	t.Logf("largest difference in a weight: %.2g", requireParity(t, openGPU(t), runs...))
}

func TestGPUMatchesCPUForEachEstimator(t *testing.T) {
	byTerm := func(s *settings.Settings) { s.Train.MultiObjectiveAggregation = "normalize_then_sum" }
	estimators := []func(*settings.Settings){byTerm}
	for _, name := range cuda.Estimators {
		estimators = append(estimators, runtest.EstimatedBy(name))
	}
	discounted := func(s *settings.Settings) { s.Train.Gamma = 0.9 }
	var runs []experiments.Run
	for _, estimator := range estimators {
		for _, change := range []func(*settings.Settings){runtest.FadingCredit, runtest.TwoPhase, discounted} {
			c := runtest.Condition(t, "refill", runtest.Brief, runtest.Credit, estimator, change)
			runs = append(runs, experiments.Run{Condition: c, Seed: int64(len(runs))})
		}
	}
	t.Logf("largest difference in a weight: %.2g", requireParity(t, openGPU(t), runs...))
}

// With several iterations at a high rate, the ratios leave 1 and the losses part.
func TestGPUMatchesCPUOffPolicy(t *testing.T) {
	var runs []experiments.Run
	for _, lossType := range loss.Names() {
		for _, level := range []string{"token", "sequence"} {
			c := runtest.Condition(t, "refill", runtest.Brief, runtest.Credit, func(s *settings.Settings) {
				s.Policy.Hidden = []int{16}
				s.Train.Updates = 2
				s.Train.NumIterations = 3
				s.Train.LearningRate = 0.01
				s.Train.LossType = lossType
				s.Train.ImportanceSamplingLevel = level
				s.Train.Epsilon = 0.02
				s.Train.EpsilonHigh = new(lo.Ternary(lossType == "cispo", 1.02, 0.03))
				s.Train.Beta = rewards.Flat(0.5)
				s.Train.UseBiasCorrectionKL = len(runs)%4 < 2
				s.Train.Schedule = schedule.Names[len(runs)%3/2]
			})
			runs = append(runs, experiments.Run{Condition: c, Seed: int64(len(runs))})
		}
	}
	t.Logf("largest difference in a weight: %.2g", requireParity(t, openGPU(t), runs...))
}

func TestGPUMatchesCPUForEachOption(t *testing.T) {
	gpu := openGPU(t)
	for name, change := range map[string]func(*settings.Settings){
		"novice": func(s *settings.Settings) { s.Start.Teacher = "novice" },
		"oracle": func(s *settings.Settings) {
			s.Start.Teacher = "oracle"
			s.Start.Steps = 5
		},
		"biased": func(s *settings.Settings) {
			s.Start.Teacher = "oracle"
			s.Start.Demonstrations = 700
			s.Start.Steps = 5
			s.Start.KeepHigh = 0.3
		},
		"shaped start": func(s *settings.Settings) {
			s.Start.Teacher = "novice"
			s.Start.Stop = []float64{0.01, 0.7, 0.2}
			s.Policy.TurnInput = true
		},
		"cloned start": func(s *settings.Settings) {
			halfAsking(runtest.Condition(t, "refill").Task().Env())(s)
			s.Start.Steps = 5
		},
		"clipping": func(s *settings.Settings) {
			s.Train.NumIterations = 3
			s.Train.Epsilon = 0.002
			s.Train.EpsilonHigh = new(0.004)
		},
		"temperature": func(s *settings.Settings) {
			s.Train.Temperature = rewards.Flat(1.25)
			s.Train.Beta = rewards.Flat(0.5)
		},
		"corrected KL": func(s *settings.Settings) {
			s.Train.UseBiasCorrectionKL = true
			s.Train.Beta = rewards.Flat(20)
		},
		"entropy": func(s *settings.Settings) {
			s.Start.Teacher = "novice"
			s.Train.EntropyCoef = rewards.Flat(2)
		},
		"ramps": func(s *settings.Settings) {
			s.Start.Teacher = "novice"
			s.Train.Temperature = rewards.Ramp{From: 2, To: 0.7, Over: 0.6}
			s.Train.Beta = rewards.Ramp{From: 0, To: 5}
			s.Train.EntropyCoef = rewards.Ramp{From: 2, To: 0, Over: 0.5}
		},
		"warm-up": func(s *settings.Settings) { s.Train.WarmupSteps = 0.5 },
		"linear rate": func(s *settings.Settings) {
			s.Train.LRSchedulerType = "linear"
			s.Train.NumIterations = 2
			s.Train.WarmupSteps = 3
		},
		"cosine rate": func(s *settings.Settings) { s.Train.LRSchedulerType = "cosine" },
		"pool":        func(s *settings.Settings) { s.Train.CasePool = 7 },
		"balanced":    func(s *settings.Settings) { s.Train.CaseSampling = "balanced" },
		"balanced pool": func(s *settings.Settings) {
			s.Train.CasePool = 11
			s.Train.CaseSampling = "balanced"
		},
		"small batch": func(s *settings.Settings) {
			s.Train.Cases = 3
			s.Train.NumGenerations = 5
		},
		"large batch": func(s *settings.Settings) {
			s.Train.Cases = 101
			s.Train.NumGenerations = 7
			s.Train.Updates = 2
		},
		"many launches": func(s *settings.Settings) {
			s.Train.Cases = 1
			s.Train.NumGenerations = 8192
			s.Train.NumIterations = 6
			s.Train.LearningRate = 1e-4
		},
		"no update": func(s *settings.Settings) { s.Train.Updates = 0 },
		"evaluations": func(s *settings.Settings) {
			s.Eval = settings.Eval{Every: 3, Cases: 100, Samples: 7, Episodes: 5, Tolerance: 0.2}
		},
		"linear":     func(s *settings.Settings) { s.Policy.Hidden = nil },
		"odd widths": func(s *settings.Settings) { s.Policy.Hidden = []int{13, 70, 9} },
		"one block":  func(s *settings.Settings) { s.Policy.Hidden = []int{96, 96} },
		"device memory": func(s *settings.Settings) {
			s.Policy.Hidden = []int{256, 256}
			s.Train.Updates = 2
		},
		"no term": func(s *settings.Settings) { s.Reward = rewards.Settings{} },
	} {
		t.Run(name, func(t *testing.T) {
			c := runtest.Condition(t, "refill", runtest.Brief, runtest.Credit, change)
			largest := requireParity(t, gpu, experiments.Run{Condition: c, Seed: 1 << 40})
			t.Logf("largest difference in a weight: %.2g", largest)
		})
	}
}

func everyTerm(first, second string) func(*settings.Settings) {
	return func(s *settings.Settings) {
		s.Reward = rewards.Settings{
			"outcome":              {Weight: rewards.Flat(1)},
			"information_gain":     {Weight: rewards.Flat(0.3)},
			"oracle_advantage":     {Weight: rewards.Flat(0.2)},
			"value_of_information": {Weight: rewards.Flat(0.5), Options: map[string]any{"clip": false}},
			"own": {Term: "expression", Weight: rewards.Flat(0.1), Options: map[string]any{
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
	novice := func(s *settings.Settings) { s.Start.Teacher = "novice" }
	var runs []experiments.Run
	for _, c := range []*experiments.Condition{
		runtest.Condition(t, "refill", runtest.Brief, everyTerm("a1c_high", "bp_low")),
		runtest.Condition(t, "workup", runtest.Brief, novice, runtest.Credit),
		runtest.Condition(t, "workup", runtest.Brief, novice, runtest.TwoPhase),
		runtest.Condition(t, "titration", runtest.Brief, novice, everyTerm("chf", "htn")),
	} {
		runs = append(runs, experiments.Run{Condition: c})
	}
	requireParity(t, openGPU(t), runs...)
}

func TestGPUMatchesCPUOnDiagnosis(t *testing.T) {
	gpu := openGPU(t)
	c := runtest.Condition(t, "exams", runtest.Brief, func(s *settings.Settings) {
		s.Reward = rewards.Settings{
			"accuracy":     {Weight: rewards.Flat(1)},
			"exam_f1":      {Weight: rewards.Flat(0.5)},
			"turn_penalty": {Weight: rewards.Flat(1), Options: map[string]any{"turns": 3}},
		}
	})
	run := experiments.Run{Condition: c}
	requireParity(t, gpu, run)
	assert.Equal(t, runtest.Train(t, experiments.CPU(1), run)[0].ExtraEvals, runtest.Train(t, gpu, run)[0].ExtraEvals)
}

// twoRubrics has two judges, which share each episode's draws.
func twoRubrics(falsePositive, falseNegative float64) func(*settings.Settings) {
	rubric := func(weight float64, criteria ...map[string]any) rewards.TermSettings {
		return rewards.TermSettings{Term: "rubric", Weight: rewards.Flat(weight), Options: map[string]any{
			"criteria": criteria, "false_positive": falsePositive, "false_negative": falseNegative,
		}}
	}
	criterion := func(points int, formula string) map[string]any {
		return map[string]any{"criterion": formula, "points": points, "formula": formula}
	}
	nsaids := criterion(2, `asked("nsaid_use")`)
	nsaids["families"] = []string{"NSAID"}
	return func(s *settings.Settings) {
		s.Reward = rewards.Settings{
			"first":   rubric(1, criterion(10, "correct"), criterion(1, "asks > 0"), criterion(-3, "asks > 5"), nsaids),
			"outcome": {Weight: rewards.Flat(0.25)},
			"second":  rubric(0.5, criterion(3, "asks < 4")),
		}
	}
}

func TestGPUMatchesCPUWithEachAidAndANoisyJudge(t *testing.T) {
	gpu := openGPU(t)
	saturated := func(s *settings.Settings) { s.Train.DropSaturated = 0.75 }
	zeroStd := func(s *settings.Settings) {
		s.Train.DropZeroStd = true
		s.Train.NumGenerations = 2
	}
	stages := func(s *settings.Settings) {
		s.Train.Updates = 9
		s.Train.Stages = 3
		s.Train.MaxTemperature = 1.15
		s.Eval.Every = 2
	}
	pool := func(s *settings.Settings) { s.Train.CasePool = 40 }
	accuracy := func(s *settings.Settings) { s.Reward = rewards.Settings{"accuracy": {Weight: rewards.Flat(1)}} }
	few := func(s *settings.Settings) { s.Train.Cases = 2 }
	byEpisode := func(s *settings.Settings) { s.Train.LossType = "grpo" }
	byTerm := func(s *settings.Settings) { s.Train.MultiObjectiveAggregation = "normalize_then_sum" }
	small := func(s *settings.Settings) {
		s.Policy.Hidden = []int{16}
		s.Train.Cases = 12
		s.Train.ScreenTries = 4
	}
	exact := twoRubrics(0, 0)
	noisy := twoRubrics(0.2, 0.1)
	for name, changes := range map[string][]func(*settings.Settings){
		"noisy judge":          {noisy},
		"noisy judge, by turn": {noisy, runtest.EstimatedBy("reinforce_plus_plus")},
		"noisy judge, by term": {noisy, byTerm},
		"band":                 {runtest.Credit, runtest.Band(0.3, 0.7)},
		"band that is too few": {runtest.Credit, runtest.Band(0.7, 2), byEpisode},
		"band in two phases":   {runtest.TwoPhase, runtest.Band(0.2, 0.6), stages},
		"saturated":            {exact, saturated},
		"zero std":             {accuracy, zeroStd, byEpisode},
		"no group left":        {accuracy, zeroStd, few, stages},
		"stages":               {runtest.FadingCredit, stages},
		"all":                  {noisy, runtest.Band(0, 0.75), saturated, zeroStd, stages, pool},
	} {
		t.Run(name, func(t *testing.T) {
			c := runtest.Condition(t, "refill", append([]func(*settings.Settings){runtest.Brief, small}, changes...)...)
			requireParity(t, gpu, experiments.Run{Condition: c, Seed: 3})
			updates := runtest.Train(t, gpu, experiments.Run{Condition: c, Seed: 3})[0].Updates
			groups := lo.Map(updates, func(u results.Update, _ int) int64 { return u.Groups })
			switch name {
			case "band that is too few", "zero std":
				assert.Less(t, slices.Min(groups), int64(12))
			case "no group left":
				assert.Contains(t, groups, int64(0))
			}
		})
	}

	empty := runtest.Condition(t, "refill", runtest.Brief, small, runtest.Band(5, 6))
	var failures []string
	note := func(_ experiments.Run, _ *results.Record, err error) { failures = append(failures, fmt.Sprint(err)) }
	for _, device := range []experiments.Device{experiments.CPU(1), gpu} {
		require.NoError(t, device.Train(t.Context(), runtest.Seeds(empty, 1), note))
	}
	assert.Contains(t, failures[0], "none of 192 cases")
	assert.Equal(t, failures[0], failures[1])
}

func TestGPUMatchesCPUOnRandomEnvironments(t *testing.T) {
	gpu := openGPU(t)
	for seed := range 25 {
		task := rapid.Custom(func(t *rapid.T) *oracles.Task {
			env, _ := envtest.Random(t)
			task, err := oracles.NewTask(env)
			require.NoError(t, err)
			return task
		}).Example(seed)
		findings := task.Spec().Findings
		small := func(s *settings.Settings) {
			s.Policy.Hidden = []int{16}
			s.Start.Teacher = cuda.Teachers[seed%3]
			s.Start.Steps = 3
			// In environments this small, many gradients are zero but for rounding,
			// which Adam turns into whole steps. This test is about the tables.
			s.Train.LearningRate = 1e-5
		}
		terms := everyTerm(findings[0], findings[len(findings)-1])
		for _, change := range []func(*settings.Settings){terms, runtest.TwoPhase} {
			c := runtest.ConditionOn(t, task, runtest.Brief, small, change)
			requireParity(t, gpu, experiments.Run{Condition: c, Seed: int64(seed)})
		}
	}
}

func TestGPUMatchesCPUOnTablesAndNamedValues(t *testing.T) {
	gpu := openGPU(t)
	dir := t.TempDir()
	for seed := range 20 {
		task := rapid.Custom(func(t *rapid.T) *oracles.Task {
			env, _ := envtest.RandomOfEither(t, dir)
			task, err := oracles.NewTask(env)
			require.NoError(t, err)
			return task
		}).Example(seed)
		spec := task.Spec()
		c := runtest.ConditionOn(t, task, runtest.Brief, runtest.Credit, func(s *settings.Settings) {
			s.Policy.Hidden = []int{16}
			s.Start.Teacher = cuda.Teachers[seed%3]
			s.Start.Steps = 3
			s.Train.LearningRate = 1e-5 // as on the other random environments
			formula := fmt.Sprintf(`answer(%q) == %q ? asks : utility`, spec.Findings[0], spec.Values(0)[0])
			options := map[string]any{"formula": formula}
			s.Reward["own"] = rewards.TermSettings{Term: "expression", Weight: rewards.Flat(0.1), Options: options}
		})
		requireParity(t, gpu, experiments.Run{Condition: c, Seed: int64(seed)})
	}
	turns := func(s *settings.Settings) { s.Policy.TurnInput = true }
	task := lo.Must(oracles.NewTask(envtest.Clinic(t, envtest.UsualRows)))
	clinic := runtest.ConditionOn(t, task, runtest.Brief, runtest.Credit, turns)
	requireParity(t, gpu, experiments.Run{Condition: clinic})
}

func withoutTime(records []*results.Record) []*results.Record {
	for _, record := range records {
		record.Run.Seconds = 0
	}
	return records
}

func TestGPURowsDoNotDependOnTheBatch(t *testing.T) {
	gpu := openGPU(t)
	novice := func(s *settings.Settings) { s.Start.Teacher = "novice" }
	first := runtest.Condition(t, "refill", runtest.Brief, novice, runtest.Credit)
	shorter := func(s *settings.Settings) { s.Train.Updates = 3 }
	second := runtest.Condition(t, "refill", runtest.Brief, novice, runtest.TwoPhase, shorter)
	runs := append(runtest.Seeds(first, 5), runtest.Seeds(second, 5)...)
	together := withoutTime(runtest.Train(t, gpu, runs...))
	for _, i := range []int{4, 5, 9} {
		assert.Equal(t, together[i:i+1], withoutTime(runtest.Train(t, gpu, runs[i])))
	}
}

func TestGPUFailsOnlyTheRunsThatGoWrong(t *testing.T) {
	runtest.RequireFailuresAreIsolated(t, openGPU(t))
}

func TestGPURefusesWhatItCannotDo(t *testing.T) {
	gpu := openGPU(t)
	assert.ErrorContains(
		t,
		gpu.Check(runtest.Condition(t, "refill", func(s *settings.Settings) { s.Train.Cases = 4096 })),
		"train.cases x train.num_generations is 32768",
	)

	formula := `asked("guarding") && asked("copd") && asked("age_high") && asked("wbc_high")` +
		` && asked("prior_cad") && present("hypotension")`
	wide := runtest.Condition(t, "workup", func(s *settings.Settings) {
		s.Reward["wide"] = rewards.TermSettings{
			Term:    "expression",
			Weight:  rewards.Flat(1),
			Options: map[string]any{"formula": formula},
		}
	})
	assert.Regexp(t, `reward term "wide": .* GiB`, gpu.Check(wide))

	assert.ErrorContains(
		t, gpu.Check(runtest.Condition(t, "refill", runtest.EstimatedBy("gae"))), "CUDA does not have",
	)

	task, err := oracles.NewTask(struct{ envs.Env }{envtest.Builtin(t, "titration")})
	require.NoError(t, err)
	assert.ErrorContains(t, gpu.Check(runtest.ConditionOn(t, task)), "only ask-then-commit")
}

// halfAsking are episodes of which every other asks one question before it commits.
func halfAsking(env envs.Env) func(*settings.Settings) {
	var source philox.Source
	episodes := teacher.Record("model", lo.Times(2000, func(i int) envs.Episode {
		actions := lo.Ternary(i%2 == 0, []int{env.Spec().Questions().First(), 0}, []int{0})
		return envs.Play(env, env.Draw(envs.All, source.Seek(philox.Address{Case: i})), envs.Script(actions))
	}))
	return func(s *settings.Settings) {
		s.Start.Teacher = "episodes"
		s.Start.Recording = episodes
	}
}
