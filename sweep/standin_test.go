//go:build cuda && standin

package sweep_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rewardlab/rewardlab/internal/devices/gpu"
	"github.com/rewardlab/rewardlab/results"
	"github.com/rewardlab/rewardlab/sweep"
)

// The stand-in has one processor, so these 20 runs make three batches.
func gpuStudy(t *testing.T) *sweep.Study {
	t.Helper()
	return load(
		t,
		short,
		"seeds=10",
		"start.teacher=none",
		"train.updates=2",
		"arms=[{name: a}, {name: b, train: {schedule: two_phase}}]",
	)
}

func runOnGPU(t *testing.T, options sweep.Options) error {
	t.Helper()
	gpu, err := gpu.Open(0, 2)
	require.NoError(t, err)
	defer func() { assert.NoError(t, gpu.Close(), "device memory leaked") }()
	options.Device = gpu
	_, err = gpuStudy(t).Run(t.Context(), options)
	return err
}

func TestStandInFailuresLoseNoFinishedRun(t *testing.T) {
	whole := t.TempDir()
	err := runOnGPU(t, sweep.Options{Dir: whole})
	require.NoError(t, err)

	for name, test := range map[string]struct {
		variable, value, want string
		stored                int
	}{
		"failed launch":     {"STANDIN_FAIL", "launch:2", "the GPU kernel train failed: LaunchFailed", 16},
		"memory taken away": {"STANDIN_FAIL", "allocate:1", "out of GPU memory", 8},
		"too little memory": {"STANDIN_MEMORY", "1000000", "out of GPU memory: one run needs", 0},
		"memory for a few":  {"STANDIN_MEMORY", "1500000", "", 20},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			t.Setenv(test.variable, test.value)
			if err := runOnGPU(t, sweep.Options{Dir: dir}); test.want == "" {
				require.NoError(t, err)
			} else {
				require.ErrorContains(t, err, test.want)
			}
			assert.Len(t, appendRows[results.Run](t, nil, dir), test.stored)

			t.Setenv(test.variable, "")
			for shard := range 3 {
				err := runOnGPU(t, sweep.Options{Dir: dir, Shard: sweep.Shard{Index: shard, Count: 3}})
				require.NoError(t, err)
			}
			assert.Equal(t, rows(t, whole), rows(t, dir))
		})
	}
}
