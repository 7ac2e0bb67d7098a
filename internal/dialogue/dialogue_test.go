package dialogue

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/internal/envtest"
	"github.com/rewardlab/rewardlab/oracles"
	"github.com/rewardlab/rewardlab/rewards"
)

func TestMain(m *testing.M) { envtest.Main(m) }

func gameOn(t require.TestingT, env envs.Env, terms rewards.Settings) *Game {
	task, err := oracles.NewTask(env)
	require.NoError(t, err)
	reward, err := terms.Build(task)
	require.NoError(t, err)
	return NewGame(task, reward, 0.03)
}

func say(t require.TestingT, e *Conversation, reply string) Turn {
	require.NoError(t, e.Play(context.Background(), reply, Read(reply)))
	return e.Turns[len(e.Turns)-1]
}

func requireEveryMoveReadsBack(t *testing.T, g *Game) {
	for action := range g.spec.Actions {
		found, fault := g.find(Read(g.Write(g.Move(action))))
		require.Empty(t, fault)
		require.Equal(t, action, found)
	}
}

func TestRepliesInEveryFormat(t *testing.T) {
	g := gameOn(t, envtest.Named(t, "exams"), nil)
	requireEveryMoveReadsBack(t, g)
	for reply, want := range map[string]string{
		"<thinking>maybe <action>commit: uti</action></thinking>\n<action>order_test: ecg</action>": "ecg",
		"Not ecg.</think><ACTION> Ask_Symptom : Arm pain </ACTION>":                                 "arm_pain",
		"<action>ask: fever</action> fever: present <action>commit: uti</action>":                   "fever",
		"```json\n{\"action_type\": \"give_diagnosis\", \"query\": \"Heart attack\"}\n```":          "heart_attack",
		`So {maybe}: {"action": {"action_type": "ask", "query": "cough"}}`:                          "cough",
		"Current diagnosis: pneumonia\nBased on this, the following investigation(s) should be performed: " +
			"Chest Xray.\nReason: x": "chest_xray",
		"The available information is sufficient. Diagnosis: urinary tract infection. Reason: it burns.": "uti",
		"**Final Diagnosis:** anemia (likely)":   "anemia",
		"commit: migraine\nbecause of the light": "migraine",

		"Current diagnosis: pneumonia":                 "malformed",
		"Differential diagnosis: pneumonia":            "malformed",
		"<thinking>cut off. Diagnosis: uti":            "malformed",
		"":                                             "malformed",
		"I would check the ecg":                        "malformed",
		"<action>dance: ecg</action>":                  "malformed",
		"<action>ask</action>":                         "malformed",
		`{"action_type": "ask", "query": 7}`:           "malformed",
		strings.Repeat("{", 100_000):                   "malformed",
		"Diagnosis: no pneumonia":                      "unknown",
		"<action>order_test: mri</action>":             "unknown",
		"<action>commit: pneumonia or anemia</action>": "unknown",
		"<action>ask: ???</action>":                    "unknown",
	} {
		action, fault := g.find(Read(reply))
		if fault == "" {
			fault = envs.Fault(g.spec.Actions[action].Name)
		}
		assert.EqualValues(t, want, fault, "%.100s", reply)
	}
}

func TestFaultsCostATurnAndThePenalty(t *testing.T) {
	g := gameOn(t, envtest.Named(t, "emergency"), rewards.Settings{
		"outcome":        {Weight: rewards.Flat(1)},
		"unknown_action": {Weight: rewards.Flat(10)},
		"turn_penalty":   {Weight: rewards.Flat(1), Options: map[string]any{"turns": 10}},
	})
	requireEveryMoveReadsBack(t, g)
	e := g.Start(1, envs.High)
	assert.Empty(t, say(t, e, "<action>order_test: ecg</action>").Fault)
	assert.Equal(t, envs.Repeated, say(t, e, "<action>order_test: ecg</action>").Fault)
	assert.Equal(t, []float64{-10, 0, -1}, say(t, e, "<action>order_test: mri</action>").Paid)
	for range 7 {
		assert.Equal(t, envs.Malformed, say(t, e, "hm").Fault)
	}
	assert.Contains(t, e.Prompt, "last turn")
	assert.NotEqual(t, envs.Question, g.spec.Actions[e.OracleAction()].Role)
	assert.Equal(t, envs.Illegal, say(t, e, "ask: fever").Fault)

	result := e.Result()
	assert.False(t, result.Finished)
	assert.Equal(t, -2-1-10-7*2-2-20.0, result.Value, "its costs, and the worst utility")
	assert.Equal(t, result.Value-10-1, *result.Reward)
	assert.ErrorIs(t, e.Play(t.Context(), "", Move{}), ErrDone)
}

func TestAWorkflowInText(t *testing.T) {
	g := gameOn(
		t,
		envtest.Named(t, "disaster"),
		rewards.Settings{"outcome": {Weight: rewards.Flat(1)}, "classify_step": {Weight: rewards.Flat(1)}},
	)
	requireEveryMoveReadsBack(t, g)
	e := g.StartCase(0, envs.Case{Detail: 0x0101010101}) // first, a roof rescue that does not mention being trapped
	assert.Contains(t, e.Prompt, "Ticket 1 of 5: Water is rising.\n")
	assert.Equal(t, envs.Illegal, say(t, e, "<action>submit_ticket</action>").Fault)
	assert.Equal(
		t, []float64{0, 0}, say(t, e, "<action>classify: rescue</action>").Paid, "0.35 would give the team away",
	)
	assert.Equal(
		t, []float64{0, -0.015}, say(t, e, "<action>classify: rescue</action>").Paid, "a loop's penalty would not",
	)
	say(t, e, "<action>set_priority: urgent</action>")
	assert.Equal(
		t,
		envs.Unknown,
		say(t, e, "<action>draft_reply: That is unsafe. Metadata.</action>").Fault,
		"no keyword counts inside a word",
	)
	stuffed := say(
		t,
		e,
		"<action>draft_reply: Send your address. A boat is on the way.\nStay away from it; ETA 5 minutes.</action>",
	)
	assert.Equal(t, "draft_reply: dispatch, location", g.ActionName(stuffed))
	say(t, e, `{"action_type": "submit_ticket"}`)
	for !e.Done {
		say(t, e, "?")
	}
	assert.InDelta(
		t, 1.0/5-0.015-0.15, e.Result().Value, 1e-12, "one ticket of five, a loop, and the cap on invalid moves",
	)
	assert.InDelta(t, 0.7, e.Turns[len(e.Turns)-1].Paid[0], 1e-12, "what was held back is paid at the end")
}

func randomGame(t *rapid.T) (*Game, []envtest.World) {
	weight := func(name string) rewards.TermSettings {
		return rewards.TermSettings{Weight: rewards.Flat(rapid.SampledFrom([]float64{0, 1, -0.5}).Draw(t, name))}
	}
	terms := rewards.Settings{
		"outcome":          weight("outcome"),
		"oracle_advantage": weight("advantage"),
		"format":           weight("format"),
	}
	if rapid.Bool().Draw(t, "workflow") {
		env, worlds := envtest.RandomWorkflow(t)
		terms["classify_step"] = weight("classify")
		terms["submit_step"] = weight("submit")
		return gameOn(t, env, terms), worlds
	}
	env, worlds := envtest.Random(t)
	for _, term := range []string{"information_gain", "accuracy", "early_commit", "speed"} {
		terms[term] = weight(term)
	}
	return gameOn(t, env, terms), worlds
}

// seen is all that the agent is told.
type seen struct {
	prompt string
	paid   []float64
	value  float64
}

func TestCasesThatLookAlikeAreToldAlikeAndPaidInFull(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		g, worlds := randomGame(t)
		picks := rapid.SliceOfN(rapid.IntRange(0, 63), g.spec.MaxTurns, g.spec.MaxTurns).Draw(t, "picks")
		byPath := map[string]seen{}
		for _, world := range worlds {
			e := g.StartCase(0, world.Case)
			path := ""
			want := 0.0
			paid := 0.0
			for !e.Done {
				legal := slices.Collect(e.Legal().All())
				action := legal[picks[len(e.Turns)]%len(legal)]
				want += g.Reward.Sum(e.step(action))
				path += e.Prompt
				turn := say(t, e, g.Write(g.Move(action)))
				require.Empty(t, turn.Fault)
				paid += *e.Total(turn.Paid)
				if !e.Done {
					now := seen{e.Prompt, turn.Paid, e.Value()}
					if earlier, met := byPath[path+e.Prompt]; met {
						require.Equal(t, earlier, now)
					}
					byPath[path+e.Prompt] = now
				}
			}
			require.InDelta(t, want, paid, 1e-9)
			require.InDelta(t, want, *e.Result().Reward, 1e-9)
		}
	})
}

func TestGivingUpNeverBeatsACommit(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		g, worlds := randomGame(t)
		if g.workflow != nil {
			return
		}
		c := rapid.SampledFrom(worlds).Draw(t, "case").Case
		quit := g.StartCase(0, c)
		say(t, quit, GiveUp)
		var values []float64
		for action := range (g.env.Legal(g.env.Start(c)) &^ g.spec.Questions()).All() {
			e := g.StartCase(0, c)
			say(t, e, g.Write(g.Move(action)))
			require.LessOrEqual(t, *quit.Result().Reward, *e.Result().Reward+1e-12)
			values = append(values, e.Result().Value)
		}
		require.Equal(t, slices.Min(values), quit.Result().Value)
	})
}

func TestTheVoiceChangesOnlyTheWords(t *testing.T) {
	g := gameOn(t, envtest.Named(t, "titration"), nil)
	plain := g.Start(3, envs.All)
	say(t, plain, "ask: heart failure")

	down := errors.New("down")
	var told Answer
	g.Voice = func(_ context.Context, a Answer) (string, error) { told = a; return "In prose.", down }
	voiced := g.Start(3, envs.All)
	require.ErrorIs(t, voiced.Play(t.Context(), "", Move{ask, "chf"}), down)
	assert.Empty(t, voiced.Turns, "a voice that fails costs the agent nothing")
	down = nil
	say(t, voiced, "ask: chf")
	assert.Equal(t, Answer{3, "atrial_fibrillation", "heart failure", plain.State.Present != 0, ""}, told)
	assert.Equal(t, "In prose.", voiced.Prompt)
	assert.Equal(t, plain.State, voiced.State)
}

func TestASeedAndItsGroupGiveTheCaseAgain(t *testing.T) {
	g := gameOn(t, envtest.Named(t, "titration"), nil)
	high := 0.0
	for seed := range int64(4000) {
		c := g.Draw(seed, envs.All)
		group := g.spec.States[c.State].Group
		require.Equal(t, c, g.Draw(seed, group))
		if group == envs.High {
			high++
		}
	}
	assert.InDelta(t, 0.2065, high/4000, 0.025)
}

func TestANoisyRubricFollowsTheSeed(t *testing.T) {
	criteria := []any{map[string]any{"formula": "correct", "points": 1}}
	g := gameOn(t, envtest.Named(t, "titration"), rewards.Settings{
		"rubric": {Weight: rewards.Flat(1), Options: map[string]any{
			"criteria": criteria, "false_positive": 0.4, "false_negative": 0.4,
		}},
	})
	play := func(seed int64) float64 {
		e := g.StartCase(seed, g.Draw(0, envs.All))
		require.NoError(t, e.Play(t.Context(), "", Move{"commit", "low"}))
		return *e.Result().Reward
	}
	paid := map[float64]bool{}
	for seed := range int64(40) {
		assert.InDelta(t, play(seed), play(seed), 0)
		paid[play(seed)] = true
	}
	assert.Len(t, paid, 2)
}

func TestADraftInAModelsThinkingIsNeverPlayed(t *testing.T) {
	spelt := strings.NewReplacer("DRAFT", "<action>commit: uti</action>", "ANSWER", "<action>ask: ecg</action>")
	for _, reply := range []string{
		"analysisMaybe DRAFT. No.assistantfinalANSWER",
		"<|channel|>analysis<|message|>DRAFT<|end|><|start|>assistant<|channel|>final<|message|>ANSWER<|return|>",
		"DRAFT, but I was told to use <thinking> tags.</think>ANSWER",
		"DRAFT, inside <thinking></thinking>? DRAFT\n</think>\n<thinking>DRAFT</thinking>ANSWER",
		"DRAFT. This is the <think> block.</think>ANSWER",
		"<think>The form is <thinking>x</thinking> DRAFT</think>ANSWER",
		"[THINK]DRAFT[/THINK]ANSWER",
		"<think>x</think>ANSWER\n<think>And later?</think>DRAFT",
		"analysis: the heart comes first. ANSWER",
	} {
		assert.Equal(t, Move{"ask", "ecg"}, Read(spelt.Replace(reply)), reply)
	}
	for _, reply := range []string{
		"analysisMaybe DRAFT",
		"<|channel|>analysis<|message|>DRAFT",
		"<think>The form is <thinking>x</thinking> DRAFT",
	} {
		assert.Zero(t, Read(spelt.Replace(reply)), reply)
	}
}
