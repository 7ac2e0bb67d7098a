package cli

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/rewardlab/rewardlab/experiments"
	"github.com/rewardlab/rewardlab/internal/devices/gpu"
	"github.com/rewardlab/rewardlab/internal/train/cuda"
)

// chooseDevice reads --device and --workers, and returns a function that opens the device. A GPU
// stays open until the process ends.
func chooseDevice(name string, workers int) (func() (experiments.Device, error), error) {
	if workers < 1 {
		return nil, fmt.Errorf("--workers must be at least 1, not %d", workers)
	}
	if name == "cpu" {
		return func() (experiments.Device, error) { return experiments.CPU(workers), nil }, nil
	}
	kind, number, numbered := strings.Cut(name, ":")
	index, err := strconv.Atoi(number)
	badNumber := numbered && (err != nil || index < 0)
	if kind != "cuda" || badNumber {
		return nil, fmt.Errorf("--device %s: expected cpu, cuda, or cuda:N", name)
	}
	return func() (experiments.Device, error) {
		gpu, err := gpu.Open(index, workers)
		if errors.Is(err, cuda.ErrNotBuilt) {
			return nil, err
		}
		return gpu, failed(err)
	}, nil
}
