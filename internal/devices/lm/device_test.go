package lm

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rewardlab/rewardlab/experiments"
	"github.com/rewardlab/rewardlab/internal/dialogue"
	"github.com/rewardlab/rewardlab/internal/envtest"
	"github.com/rewardlab/rewardlab/internal/runtest"
	"github.com/rewardlab/rewardlab/internal/train/settings"
)

func TestMain(m *testing.M) { envtest.Main(m) }

func TestTheArmsOfASeedShareAModelsStart(t *testing.T) {
	id := func(seed int64, changes ...func(*settings.Settings)) string {
		return modelStartID(
			experiments.Run{
				Condition: runtest.Condition(t, "refill", append(changes, runtest.WithModel)...),
				Seed:      seed,
			},
		)
	}
	assert.Equal(t, id(0), id(0, runtest.Credit, runtest.TwoPhase, runtest.EstimatedBy("rloo")))
	assert.NotEqual(t, id(0), id(1))
	assert.NotEqual(t, id(0), id(0, func(s *settings.Settings) { s.Start.Steps++ }))
	assert.NotEqual(t, id(0), id(0, func(s *settings.Settings) { s.Start.Teacher = "oracle" }))
	assert.Empty(t, id(0, func(s *settings.Settings) { s.Start.Teacher = "none" }))
}

func TestEachDeviceRefusesTheOtherKindOfPolicy(t *testing.T) {
	model := runtest.Condition(t, "refill", runtest.WithModel)
	assert.ErrorIs(t, experiments.CPU(1).Check(model), experiments.ErrNeedsModelDevice)
	assert.ErrorContains(t, NewDevice(Options{}).Check(runtest.Condition(t, "refill")), "policy.model is not set")
}

func TestAStartThatNeedsTrainingIsNotRead(t *testing.T) {
	t.Setenv("REWARDLAB_PYTHON", "no-such-python")
	device := NewDevice(Options{Dir: t.TempDir()})
	defer device.Close()
	start, err := device.ReadStart(
		context.Background(),
		experiments.Run{Condition: runtest.Condition(t, "refill", runtest.WithModel), Seed: 0},
	)
	require.NoError(t, err)
	assert.Nil(t, start)
}

// A folder finds its stored starts by these ids.
func TestStartsKeepTheirIDs(t *testing.T) {
	for id, change := range map[string]func(*settings.Settings){
		"d0ea21f03bf166d7": func(*settings.Settings) {},
		"828ee25440e5b4a8": inText,
		"d508f0882704939f": func(s *settings.Settings) {
			inText(s)
			s.Policy.TRL = map[string]any{"chat_template_kwargs": map[string]any{"enable_thinking": false}}
		},
		"4dd50ae25ac97b01": func(s *settings.Settings) {
			s.Start.Teacher = "oracle"
			s.Start.Batch = 4
			s.Start.Stop = []float64{0, 0.5}
			s.Policy.Revision = "abc"
			s.Policy.TrustRemoteCode = true
			s.Policy.LoRA = settings.LoRA{R: 4, Alpha: 2.5, TargetModules: []string{"v", "q"}}
		},
	} {
		assert.Equal(
			t,
			id,
			modelStartID(
				experiments.Run{Condition: runtest.Condition(t, "refill", runtest.WithModel, change), Seed: 3},
			),
		)
	}
}

func TestPromptsKeepTheirVersions(t *testing.T) {
	pinned := map[string]string{
		"refill":   "fb0f59c8c032f809",
		"disaster": "2caf142158cb3d39",
		"exams":    "14d3d5f111018705",
	}
	for env, version := range pinned {
		assert.Equal(t, version, dialogue.NewGame(runtest.Condition(t, env).Task(), nil, 0).TextVersion("x"))
	}
}
