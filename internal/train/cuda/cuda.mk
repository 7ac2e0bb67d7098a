# The CUDA back end; see docs/gpu.md. Included by the top Makefile.

CUDA_HOME ?= /usr/local/cuda
# NVIDIA's installer and conda put the files in different places.
CUDA_ROOT = $(firstword $(wildcard $(CUDA_HOME)/targets/*-linux) $(CUDA_HOME))
# The toolkit's header is used if it is CUDA 12's. Otherwise pip fetches that.
FETCHED_HEADER = .cache/cuda-header/nvidia/cuda_runtime/include/cuda.h
CUDA_HEADER := $(or $(shell grep -ls '^.define CUDA_VERSION 12[0-9][0-9][0-9]' $(CUDA_ROOT)/include/cuda.h),$(FETCHED_HEADER))
CUDA_INCLUDE = $(abspath $(dir $(CUDA_HEADER)))
CUDA_GO = internal/train/cuda/with-cuda $(CUDA_INCLUDE)
NVCC = $(CUDA_HOME)/bin/nvcc -std=c++17 -arch=compute_70 -ptx -I$(CUDA_ROOT)/include
KERNEL = internal/train/cuda/kernel
STANDIN = .cache/standin/libcuda.so.1

.PHONY: cuda standin gpu-check gpu-binaries ptx ptx-check cuda-test cuda-lint

$(FETCHED_HEADER): internal/train/cuda/requirements.txt
	$(PYTHON) -m pip install --quiet --disable-pip-version-check --upgrade --target .cache/cuda-header -r $<
	touch $@

# Needs a C compiler, but no toolkit: the PTX is in the repository.
cuda: build $(CUDA_HEADER)
	$(CUDA_GO) go build -tags cuda -o bin/rewardlab-cuda ./cmd/rewardlab

# For a machine with a GPU: parity with the CPU, then speed beside it.
# Where that has no Go, make gpu-binaries elsewhere and add `-o gpu-binaries`.
gpu-check: gpu-binaries
	bin/gpu-parity -test.v -test.run TestGPU
	$(PYTHON) bench/compare.py gpu bin/rewardlab-cuda

gpu-binaries: cuda
	$(CUDA_GO) go test -tags cuda -c -o bin/gpu-parity ./internal/devices/gpu

# After any change to the kernels or to abi.go.
ptx:
	go test ./internal/train/cuda -run TestHeaderIsCurrent -update
	$(NVCC) $(KERNEL)/kernels.cu -o $(KERNEL)/kernels.ptx

ptx-check:
	mkdir -p .cache
	$(NVCC) $(KERNEL)/kernels.cu -o .cache/kernels.ptx
	cmp .cache/kernels.ptx $(KERNEL)/kernels.ptx
	$(CUDA_HOME)/bin/ptxas -arch=sm_90 -v $(KERNEL)/kernels.ptx -o .cache/kernels.cubin

$(STANDIN): $(wildcard internal/train/cuda/standin/* $(KERNEL)/*.h $(KERNEL)/*.cu $(KERNEL)/*.cuh) | $(CUDA_HEADER)
	mkdir -p $(@D)
	$(CXX) -std=c++17 -O2 -march=native -ffp-contract=off -fno-strict-aliasing -U_FORTIFY_SOURCE \
		-Wall -Werror -Wno-unknown-pragmas -shared -fPIC -Wl,-Bsymbolic -I$(CUDA_INCLUDE) internal/train/cuda/standin/libcuda.cpp -o $@

standin: $(STANDIN)

# The same tests without a GPU, and those that need a driver that can be made to fail.
cuda-test: $(STANDIN)
	LD_LIBRARY_PATH=$(abspath $(dir $(STANDIN))) $(CUDA_GO) go test -tags cuda,standin -count=1 -run 'TestGPU|TestStandIn' ./internal/devices/gpu ./sweep ./cmd/rewardlab

cuda-lint: $(CUDA_HEADER)
	$(CUDA_GO) go vet -tags cuda,standin ./...
	$(CUDA_GO) $(GOLANGCI_LINT) run --build-tags cuda,standin
