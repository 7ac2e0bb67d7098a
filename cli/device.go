package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"

	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/experiments"
	"github.com/rewardlab/rewardlab/internal/devices/gpu"
	"github.com/rewardlab/rewardlab/internal/records/storing"
	"github.com/rewardlab/rewardlab/internal/train/cuda"
)

// chooseDevice reads --device and --workers, and returns a function that opens the device. A GPU
// stays open until the process ends. It must come before any other work, since it may hand the command over.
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
	if !cuda.IsBuilt {
		lack := handOver() // A language model needs no kernels of ours, and so goes on here.
		return func() (experiments.Device, error) { return nil, lack }, nil
	}
	return func() (experiments.Device, error) {
		gpu, err := gpu.Open(index, workers)
		return gpu, failed(err)
	}, nil
}

// programWithKernels returns the path of this program's build for CUDA. That is a second one, beside the first,
// since it cannot start without NVIDIA's driver.
func programWithKernels(program string) string {
	return lo.Ternary(cuda.IsBuilt, program, program+"-cuda")
}

// handOver replaces this process by that build, with the same arguments. It returns only why it could not.
func handOver() error {
	program, err := os.Executable()
	if err != nil {
		return failed(err)
	}
	other := programWithKernels(program)
	said, err := exec.Command(other, "--version").CombinedOutput()
	answer := strings.TrimSpace(string(said))
	switch {
	case errors.Is(err, fs.ErrNotExist) || errors.Is(err, exec.ErrNotFound):
		return cuda.ErrNotBuilt
	case strings.Contains(answer, "libcuda.so"):
		return failed(errors.New("--device cuda needs NVIDIA's driver, for CUDA 12.6 or later, " +
			"and its library libcuda.so.1 was not found"))
	case err != nil:
		return failed(fmt.Errorf("--device cuda needs %s, which does not start: %w\n%s", other, err, answer))
	case !strings.HasSuffix(answer, " "+storing.Version()):
		return fmt.Errorf("%s is %s, and this program %s; `make cuda` builds both", other, answer, storing.Version())
	}
	return failed(syscall.Exec(other, os.Args, os.Environ()))
}
