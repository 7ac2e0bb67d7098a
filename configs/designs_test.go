package configs_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/experiments"
	"github.com/rewardlab/rewardlab/internal/audit"
	"github.com/rewardlab/rewardlab/oracles"
	"github.com/rewardlab/rewardlab/rewards"
	"github.com/rewardlab/rewardlab/sweep"
)

// These tests play episodes under the rewards that the built-in studies ship, and
// expect what the published rules give when worked out on paper.

func arms(t *testing.T, name string) (map[string]*experiments.Condition, envs.Env) {
	t.Helper()
	study, err := sweep.Load(name, sweep.LoadOptions{})
	require.NoError(t, err)
	stored := filepath.Join(t.TempDir(), "study.yaml")
	require.NoError(t, os.WriteFile(stored, study.YAML(), 0o666))
	again, err := sweep.Load(stored, sweep.LoadOptions{})
	require.NoError(t, err)
	require.Equal(t, study.Runs()[1].ID(), again.Runs()[1].ID(), "a folder's study.yaml means the same")
	byName := map[string]*experiments.Condition{}
	for _, c := range study.Conditions {
		byName[c.Arm()] = c
	}
	return byName, study.Conditions[0].Task().Env()
}

// total plays actions by name, and sums a reward.
func total(t *testing.T, env envs.Env, c envs.Case, reward oracles.Reward, actions ...string) (sum float64) {
	t.Helper()
	step := envs.Transition{Case: c, To: env.Start(c)}
	for _, name := range actions {
		step.From = step.To
		step.Action = slices.IndexFunc(env.Spec().Actions, func(a envs.Action) bool { return a.Name == name })
		require.True(t, !step.Done && step.Action >= 0 && env.Legal(step.From).Has(step.Action), name)
		env.Step(&step)
		sum += reward(&step)
	}
	require.True(t, step.Done)
	return sum
}

func patient(env envs.Env, family, state string) envs.Case {
	return envs.Case{
		Family: slices.IndexFunc(env.Spec().Families, func(f envs.Family) bool { return f.Name == family }),
		State:  slices.IndexFunc(env.Spec().States, func(s envs.State) bool { return s.Name == state }),
	}
}

func TestTheEmergencyRubric(t *testing.T) {
	arm, env := arms(t, "emergency-rubric")
	heart := patient(env, "chest_pain_hard", "heart_attack")
	everything := "fever cough wheeze arm_pain vomiting painful_urination thirst light_sensitivity ecg chest_xray "
	for _, test := range []struct {
		arm, actions string
		want         float64 // correct + efficiency + speed + relevance + bonus - guards; all tests cost 14
	}{
		{"rubric", "arm_pain thirst ecg heart_attack", 10 + 5*12.0/14 + 3*0.7 + 2 + 2},
		{"rubric", "arm_pain thirst ecg pneumonia", 0 + 5*12.0/14 + 3*0.7 + 2},
		{"gated", "arm_pain thirst ecg pneumonia", 0},
		{"rubric", "fever heart_attack", 10 + 5 + 3*0.9 + 1 + 2 - 3},
		{"rubric", everything + "heart_attack", 10 + 5*9.0/14 + 0 + 5 - 2},
		{"outcome", everything + "pneumonia", -20 - 5},
	} {
		assert.InDelta(
			t,
			test.want,
			total(t, env, heart, arm[test.arm].Reward().Sum, strings.Fields(test.actions)...),
			1e-9,
			test,
		)
	}
	faults := map[envs.Fault]float64{}
	for _, term := range arm["rubric"].Reward() {
		for _, fault := range []envs.Fault{envs.Repeated, envs.Malformed, envs.Unknown} {
			faults[fault] += term.Weight * term.PayTurn(rewards.Turn{Fault: fault})
		}
	}
	assert.Equal(t, map[envs.Fault]float64{envs.Repeated: -1, envs.Malformed: -2, envs.Unknown: -10}, faults)
}

func TestTheExamReward(t *testing.T) {
	arm, env := arms(t, "exam-imitation")
	c := patient(env, "chest_pain", "heart_attack") // its reference: arm_pain, blood_count, ecg, chest_xray
	actions := []string{"fever", "arm_pain", "ecg", "heart_attack"}
	const (
		precision = 2.0 / 3
		recall    = 2.0 / 4
	)
	const f1 = 2 * precision * recall / (precision + recall)
	assert.InDelta(t, 1+0.5*f1+0.1, total(t, env, c, arm["published"].Reward().Sum, actions...), 1e-12)
	assert.InDelta(t, 0.1, total(t, env, c, arm["published"].Reward().Sum, "pneumonia"), 1e-12)
	measured := map[string]float64{}
	for _, metric := range env.Spec().Metrics {
		measured[metric.Name] = total(t, env, c, metric.Of, actions...)
		if metric.Per != nil {
			measured[metric.Name] /= total(t, env, c, metric.Per, actions...)
		}
	}
	assert.InDeltaMapValues(t, map[string]float64{
		"precision": precision,
		"recall":    recall,
		"f1":        f1,
		"hit_ratio": 2.0 / 3,
	}, measured, 1e-12)

	findings := env.Spec().Findings
	assert.InDelta(
		t,
		0.1,
		total(t, env, c, arm["accuracy"].Reward().Sum, append(findings[:11:11], "uti")...),
		1e-12,
		"twelve turns",
	)
	assert.InDelta(
		t, 0, total(t, env, c, arm["accuracy"].Reward().Sum, append(findings[:12:12], "uti")...), 1e-12, "thirteen",
	)
}

func TestTheRubricOfSignedCriteria(t *testing.T) {
	arm, env := arms(t, "rubric-aids")
	score := func(family, state, actions string) float64 {
		return total(t, env, patient(env, family, state), arm["plain"].Reward().Sum, strings.Fields(actions)...)
	}
	// A heart attack's positive criteria have 10 + 2 + 3 + 5 points, and a UTI's 10 + 2 + 3.
	assert.InDelta(t, (10+2+5)/20.0, score("chest_pain_easy", "heart_attack", "cough ecg heart_attack"), 1e-12)
	assert.InDelta(t, 1, score("chest_pain_easy", "heart_attack", "cough wheeze ecg heart_attack"), 1e-12)
	assert.InDelta(t, -10/20.0, score("chest_pain_easy", "heart_attack", "anxiety_attack"), 1e-12)
	assert.InDelta(t, (2-4-3)/15.0, score("abdominal_pain_hard", "uti", "ct_abdomen ecg appendicitis"), 1e-12)
}

func handle(team, priority, points string) []string {
	return []string{"classify: " + team, "set_priority: " + priority, "draft_reply: " + points, "submit_ticket"}
}

func TestTheDisasterRewards(t *testing.T) {
	arm, env := arms(t, "disaster-dense")
	// Each place has its first kind of ticket in the file: a roof rescue, a street outage, a
	// full shelter, a gas leak and a stalled convoy.
	easy := envs.Case{Detail: 0x0101010101}
	actions := slices.Concat(
		[]string{"classify: rescue"}, handle("rescue", "urgent", "dispatch, location"), // a loop; scores 1, costs 8
		// A reroute; 0.03 + 0.15, costs 9.
		[]string{"classify: utilities"}, handle("medical", "urgent", "dispatch, safety"),
		handle("medical", "urgent", "eta, directions"),  // 0.135 + 0.3, costs 9
		handle("medical", "urgent", "dispatch, safety"), // 0.3 + 0.3, costs 9
		handle("medical", "medium", "eta, directions"),  // costs 7, which makes 42 of 40: (0.3 + 0.3) x 0.75
	)
	const scores = 1 + 0.18 + 0.435 + 0.6 + 0.45
	const task = scores/5 - 0.015 - 0.02 - 0.06
	const (
		priorities = 0.3 + 0.02 + 0.12 + 0.3 + 0.3
		submits    = 5*0.2 + 0.8*scores
	)
	for name, want := range map[string]float64{
		"final":    task,
		"dense":    (0.35 + 0.35) + (0.35 + 0.05 - 0.08) + 3*0.05 + priorities + submits,
		"repaired": 0.35 + (0.35 - 0.08) + 3*0.05 + priorities + submits + task,
	} {
		assert.InDelta(t, want, total(t, env, easy, arm[name].Reward().Sum, actions...), 1e-12, name)
	}

	// A dam rumour, a ward's collapse, a gas leak, a roof rescue and a street outage, all
	// handled rightly after eight repeats: the three that are urgent are as late as can be.
	hard := envs.Case{Family: 2, State: 2, Detail: 0x0101010101}
	rest := slices.Concat(
		handle("general", "low", "safety, directions"),
		handle("rescue", "urgent", "dispatch, safety"),
		handle("utilities", "urgent", "dispatch, safety"),
		handle("rescue", "urgent", "dispatch, location"),
		handle("utilities", "low", "safety, eta"),
	)
	loops := slices.Repeat([]string{"classify: general"}, 8)
	reroutes := slices.Repeat([]string{"classify: general", "classify: rescue"}, 4)
	assert.InDelta(t, 1, total(t, env, hard, oracles.Value, rest...), 1e-12)
	assert.InDelta(
		t,
		(2+3*0.7)/5-0.10,
		total(t, env, hard, oracles.Value, slices.Concat(loops, rest)...),
		1e-12,
		"the loops' cap",
	)
	assert.InDelta(
		t,
		(2+3*0.7)/5-0.12,
		total(t, env, hard, oracles.Value, slices.Concat(reroutes, rest)...),
		1e-12,
		"the reroutes' cap",
	)

	audited := func(name string) audit.Audit {
		reward := arm[name].Reward()
		audits, err := audit.Run(
			reward,
			lo.Must(arm[name].Task().Oracle()),
			audit.Weighting{
				Weights:  reward.Weights(),
				Training: audit.Training{Estimator: audit.Estimator{ScalesGroups: true}},
			},
		)
		require.NoError(t, err)
		return audits[0]
	}
	dense := audited("dense")
	repaired := audited("repaired")
	repeats := 0.0
	require.NotEmpty(t, dense.Loops)
	for _, loop := range dense.Loops {
		repeats += loop.Repeats
	}
	assert.Contains(t, dense.Loops[0].Action, "classify")
	assert.InDelta(t, 8, repeats, 1e-9, "every spare turn")
	assert.Empty(t, repaired.Loops)
	assert.False(t, repaired.Risky())
}
