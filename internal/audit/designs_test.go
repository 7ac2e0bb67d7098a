package audit_test

import (
	"fmt"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/internal/audit"
	"github.com/rewardlab/rewardlab/internal/envtest"
	"github.com/rewardlab/rewardlab/oracles"
	"github.com/rewardlab/rewardlab/rewards"
)

func criteria(all ...map[string]any) rewards.TermSettings {
	return rewards.TermSettings{Term: "rubric", Weight: rewards.Flat(1), Options: map[string]any{"criteria": all}}
}

func requireSolvedAsByBruteForce(t *rapid.T, env envs.Env, worlds []envtest.World, terms rewards.Settings) {
	oracle, err := oracles.New(env)
	require.NoError(t, err)
	reward, err := terms.Build(oracle.Task)
	require.NoError(t, err)
	audits, err := audit.Run(reward, oracle, audit.Weighting{Weights: reward.Weights()})
	require.NoError(t, err)
	require.InDelta(t, envtest.BruteForce(env, worlds, reward.Sum), audits[0].Earns, 1e-9)
}

func TestWorkflowsAreSolvedAsByBruteForce(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		env, worlds := envtest.RandomWorkflow(t)
		dense := rapid.SampledFrom([]float64{0, 1, 0.3}).Draw(t, "dense")
		repeats := map[string]any{"repeats": rapid.Bool().Draw(t, "repeats")}
		requireSolvedAsByBruteForce(t, env, worlds, rewards.Settings{
			"outcome":       {Weight: rewards.Flat(1)},
			"submit_step":   {Weight: rewards.Flat(dense)},
			"turn_penalty":  {Weight: rewards.Flat(dense), Options: map[string]any{"turns": 5}},
			"classify_step": {Weight: rewards.Flat(dense), Options: repeats},
			"priority_step": {Weight: rewards.Flat(dense), Options: repeats},
		})
	})
}

// The terms declare few of the findings that they read, to keep the graph small.
func TestTheDiagnosisTermsAreSolvedAsByBruteForce(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		plain, worlds := envtest.Random(t)
		d := plain.Definition()
		finding := rapid.SampledFrom(plain.Spec().Findings)
		for i := range d.States {
			d.States[i].Reference = rapid.SliceOfNDistinct(
				finding, 1, min(2, len(d.Findings)), rapid.ID,
			).Draw(t, "reference")
		}
		env, err := envs.New(d)
		require.NoError(t, err)
		terms := rewards.Settings{
			"outcome":    {Weight: rewards.Flat(1)},
			"efficiency": {Weight: rewards.Flat(0.2), Options: map[string]any{"budget": 0.1}},
		}
		for _, term := range []string{
			"accuracy", "speed", "relevant_questions", "early_emergency", "early_commit", "exam_f1",
		} {
			terms[term] = rewards.TermSettings{Weight: rewards.Flat(rapid.SampledFrom([]float64{0, 1}).Draw(t, term))}
		}
		if rapid.Bool().Draw(t, "rubric") {
			terms["rubric"] = criteria(
				map[string]any{"points": 2, "formula": "correct and cost < 0.1"},
				map[string]any{
					"points":   5,
					"formula":  `asked("` + finding.Draw(t, "asked") + `")`,
					"families": []string{"family0"},
				},
				map[string]any{
					"points":  -3,
					"formula": `asks < 2 and present("` + finding.Draw(t, "present") + `")`,
					"states":  []string{"s1"},
				},
			)
		}
		requireSolvedAsByBruteForce(t, env, worlds, terms)
	})
}

func TestMain(m *testing.M) { envtest.Main(m) }

func formula(text string) rewards.TermSettings {
	return rewards.TermSettings{Term: "expression", Weight: rewards.Flat(1), Options: map[string]any{"formula": text}}
}

func randomReward(t *rapid.T, oracle *oracles.Oracle) rewards.Reward {
	weight := rapid.SampledFrom([]float64{0, 0.1, 1, -0.3})
	finding := rapid.SampledFrom(oracle.Env().Spec().Findings)
	own := formula(fmt.Sprintf(`(present(%q) == (action == "a0") ? 1 : cost) + (asked(%q) ? 0.3 : asks * 0.05)`,
		finding.Draw(t, "hidden"), finding.Draw(t, "seen")))
	own.Weight = rewards.Flat(weight.Draw(t, "formula"))
	terms := rewards.Settings{
		"outcome":          {Weight: rewards.Flat(rapid.SampledFrom([]float64{1, 1, 0, -1}).Draw(t, "outcome"))},
		"own":              own,
		"oracle_advantage": {Weight: rewards.Flat(weight.Draw(t, "advantage"))},
		"information_gain": {
			Weight:  rewards.Flat(weight.Draw(t, "gain")),
			Options: map[string]any{"clip": rapid.Bool().Draw(t, "clip")},
		},
		"value_of_information": {Weight: rewards.Flat(weight.Draw(t, "value"))},
	}
	if rapid.Bool().Draw(t, "blind terms only") {
		delete(terms, "own")
		delete(terms, "oracle_advantage")
	}
	reward, err := terms.Build(oracle.Task)
	require.NoError(t, err)
	return reward
}

func TestSolvingARewardMatchesBruteForce(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		env, worlds := envtest.Random(t)
		oracle, err := oracles.New(env)
		require.NoError(t, err)
		reward := randomReward(t, oracle)
		policy, err := audit.OptimalPolicy(oracle, reward)
		require.NoError(t, err)
		unpruned, err := oracles.Solve(env, reward.Reads(), reward.Sum)
		require.NoError(t, err)

		earned := 0.0
		for _, world := range worlds {
			for step := (envs.Transition{Case: world.Case, To: env.Start(world.Case)}); !step.Done; {
				step.From = step.To
				step.Action = policy(step.To)
				require.Equal(t, unpruned.Action(step.From), step.Action)
				env.Step(&step)
				earned += world.P * reward.Sum(&step)
			}
		}
		require.InDelta(t, envtest.BruteForce(env, worlds, reward.Sum), earned, 1e-9)
	})
}

func twoSigns(t *testing.T) *oracles.Oracle { return lo.Must(oracles.New(envtest.TwoSigns(t))) }
