//go:build cuda

package cuda

/*
#cgo LDFLAGS: -lcuda -Wl,--wrap=cuInit
#include <cuda.h>

// gorgonia.org/cu calls cuInit as the program starts, and exits if that fails.
// The linker sends that call here instead, so that commands which need no GPU
// work without one, and a missing GPU gets an error of ours.
CUresult __real_cuInit(unsigned flags);
CUresult __wrap_cuInit(unsigned flags) { return CUDA_SUCCESS; }
static CUresult start_driver(void) { return __real_cuInit(0); }
*/
import "C"

import (
	_ "embed"
	"errors"
	"fmt"
	"os"
	"runtime"
	"unsafe"

	"gorgonia.org/cu"
)

// IsBuilt reports whether this program has the driver's binding.
const IsBuilt = true

//go:embed kernel/kernels.ptx
var ptx string

// gpu is a driver on top of gorgonia.org/cu.
type gpu struct {
	device  cu.Device
	context cu.CUContext
	kernels map[string]cu.Function
	about   limits
}

func openDriver(index int) (driver, error) {
	count := 0
	err := check(C.start_driver())
	if err == nil {
		count, err = cu.NumDevices()
	}
	visible := ""
	list, set := os.LookupEnv("CUDA_VISIBLE_DEVICES")
	if set {
		visible = fmt.Sprintf(" (CUDA_VISIBLE_DEVICES is %q)", list)
	}
	if err != nil {
		return nil, fmt.Errorf("no usable NVIDIA GPU%s: %w", visible, err)
	}
	if index >= count {
		return nil, fmt.Errorf("there is no GPU %d: %d are visible%s, counted from 0", index, count, visible)
	}
	g := &gpu{kernels: map[string]cu.Function{}}
	g.device, err = cu.GetDevice(index)
	if err == nil {
		// Waiting should not take a core; old drivers refuse if in use.
		_ = g.device.SetPrimaryCtxFlags(cu.SchedBlockingSync)
		g.context, err = g.device.RetainPrimaryCtx()
	}
	if err != nil {
		return nil, fmt.Errorf("opening GPU %d: %w", index, err)
	}
	if err := g.do(g.load); err != nil {
		return nil, errors.Join(
			fmt.Errorf("loading the kernels, which need compute capability 7.0 and a driver for CUDA 12.6: %w", err),
			g.close(),
		)
	}
	return g, nil
}

// load compiles the PTX, and lets the kernels use all of the shared memory.
func (g *gpu) load() error {
	var firstErr error
	note := func(value int, err error) int {
		if firstErr == nil {
			firstErr = err
		}
		return value
	}
	module, err := cu.LoadData(ptx)
	if err != nil {
		return err
	}
	static := 0
	for _, name := range []string{"warm_start", "train"} {
		g.kernels[name], err = module.Function(name)
		if err != nil {
			return err
		}
		static = max(
			static, note(g.kernels[name].Attribute(cu.FunctionAttribute(C.CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES))),
		)
	}
	attribute := func(which C.CUdevice_attribute) int { return note(g.device.Attribute(cu.DeviceAttribute(which))) }
	g.about = limits{
		processors:  attribute(C.CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT),
		sharedAlone: attribute(C.CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN) - static,
		sharedTogether: attribute(C.CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR)/blocksPerProcessor -
			attribute(C.CU_DEVICE_ATTRIBUTE_RESERVED_SHARED_MEMORY_PER_BLOCK) - (static+255)/256*256,
	}
	// The library has no cuFuncSetAttribute.
	for _, kernel := range g.kernels {
		handle := *(*C.CUfunction)(unsafe.Pointer(&kernel))
		note(
			0,
			check(C.cuFuncSetAttribute(
				handle, C.CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, C.int(g.about.sharedAlone),
			)),
		)
	}
	g.about.name, err = g.device.Name()
	return errors.Join(firstErr, err)
}

func check(result C.CUresult) error {
	if result == C.CUDA_SUCCESS {
		return nil
	}
	var text *C.char
	C.cuGetErrorString(result, &text) //nolint:gocritic // it sees the code that cgo generates
	return fmt.Errorf("%s (CUDA error %d)", C.GoString(text), int(result))
}

// do runs driver calls on one thread, since the current context is the thread's.
func (g *gpu) do(calls func() error) error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if err := cu.SetCurrentContext(g.context); err != nil {
		return err
	}
	return calls()
}

func (g *gpu) limits() limits { return g.about }

func (g *gpu) freeMemory() (int, error) {
	var free int64
	err := g.do(func() (err error) {
		free, _, err = cu.MemInfo()
		return err
	})
	return int(free), err
}

func (g *gpu) allocate(bytes int) (uint64, error) {
	var address cu.DevicePtr
	err := g.do(func() (err error) {
		address, err = cu.MemAlloc(int64(bytes))
		if errors.Is(err, cu.OutOfMemory) {
			return errors.New("out of GPU memory; is another program using it?")
		}
		if err != nil {
			return err
		}
		return cu.MemsetD8(address, 0, int64(bytes))
	})
	return uint64(address), err
}

func (g *gpu) free(address uint64) error {
	return g.do(func() error { return cu.MemFree(cu.DevicePtr(address)) })
}

func (g *gpu) write(address uint64, data []byte) error {
	return g.do(func() error {
		return cu.MemcpyHtoD(cu.DevicePtr(address), unsafe.Pointer(&data[0]), int64(len(data)))
	})
}

func (g *gpu) read(data []byte, address uint64) error {
	return g.do(func() error {
		return cu.MemcpyDtoH(unsafe.Pointer(&data[0]), cu.DevicePtr(address), int64(len(data)))
	})
}

func (g *gpu) launch(kernel string, blocks, sharedBytes int, argument uint64) error {
	return g.do(func() error {
		if err := g.kernels[kernel].Launch(
			blocks, 1, 1, threads, 1, 1, sharedBytes, cu.NoStream, []unsafe.Pointer{unsafe.Pointer(&argument)},
		); err != nil {
			return err
		}
		return cu.Synchronize()
	})
}

func (g *gpu) close() error { return g.device.ReleasePrimaryCtx() }
