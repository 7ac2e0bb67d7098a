package gpu

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rewardlab/rewardlab/internal/envtest"
	"github.com/rewardlab/rewardlab/internal/runtest"
	"github.com/rewardlab/rewardlab/internal/train/cuda"
	"github.com/rewardlab/rewardlab/internal/train/settings"
)

// leftToTheCPU are the settings that the CPU acts on, whichever device trains.
var leftToTheCPU = []string{"eval.episodes", "start.from", "start.arm"}

// translation is all that a GPU is told about a condition.
type translation struct {
	model cuda.Model
	run   cuda.Run
}

// This test needs no GPU. It fails for a new setting until the kernels get it, or
// kernelSettings refuses it by name.
func TestEachSettingReachesTheKernelsOrIsRefused(t *testing.T) {
	gpu := &Device{tables: map[tableKey]*cuda.Table{}}
	translate := func(changes ...func(*settings.Settings)) (translation, error) {
		model, run, err := gpu.translate(runtest.Condition(t, "titration", changes...))
		return translation{model: model, run: run}, err
	}
	defaults, err := translate()
	require.NoError(t, err)

	check := func(key string, change func(*settings.Settings)) {
		if turnOn, needed := runtest.NeedsWhatIsRefused[key]; needed {
			_, err := translate(change, turnOn)
			assert.Error(t, err, key)
			return
		}
		changed, err := translate(change)
		if err != nil {
			assert.ErrorContains(t, err, key[strings.Index(key, ".")+1:], "a refusal names its setting")
			return
		}
		same := reflect.DeepEqual(defaults.run, changed.run) && reflect.DeepEqual(defaults.model, changed.model)
		assert.Equal(t, slices.Contains(leftToTheCPU, key), same, "CUDA ignores %s", key)
	}
	runtest.EachChange(t, check)
}

func TestMain(m *testing.M) { envtest.Main(m) }
