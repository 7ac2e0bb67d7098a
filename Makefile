# `make test`, `make build` and `make generate` need only Go.

PYTHON ?= python3
GOLANGCI_LINT ?= go run github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.15.0
SUDO ?= $(if $(filter 0,$(shell id -u)),,sudo)
FUZZ_TIME ?= 3m
VENV = .cache/venv
LIBRARIES = .cache/libraries
TORCH = .cache/torch
LOWEST = .cache/lowest
FIELD = .cache/field
# The commit of the latest release, which this tree is compared with.
RELEASE = 5be2f6740afeffc4bbbb2c7c2fb566ae3d8185dd
RELEASE_DIR = .cache/release-$(RELEASE)

WHEEL_PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64

.PHONY: build test tools arm-test generate lint wheels python-test model-test lowest-test bench-python bench-environments bench-model interop release-check libraries-check slurm-test fuzz bench bench-release bench-estimators bench-forecasts bench-exploits bench-search bench-tune bench-scale bench-tables field-study field-test
.DELETE_ON_ERROR:

build:
	go build -o bin/ ./cmd/rewardlab

test:
	go test ./...

# The kernels for x86-64 and arm64, from internal/base/kernels/generate.
generate:
	go generate ./internal/base/kernels

# The NEON kernels against their plain twins, on an emulated processor.
arm-test:
	GOARCH=arm64 go vet ./internal/base/kernels
	GOARCH=arm64 go test -exec qemu-aarch64 ./internal/base/kernels ./internal/train/network

# Every Python environment that .ci/run uses.
tools: $(VENV)/.ci.installed $(VENV)/python.installed $(VENV)/bench.installed $(LOWEST)/installed $(FIELD)/installed

# The tools of the checks, the benchmarks and the wheels.
$(VENV)/%.installed: %/requirements.txt
	test -d $(VENV) || $(PYTHON) -m venv $(VENV)
	$(VENV)/bin/pip install --quiet --disable-pip-version-check -r $<
	touch $@

lint: $(VENV)/.ci.installed $(VENV)/python.installed $(VENV)/bench.installed
	go vet ./...
	go vet -C internal/base/kernels/generate ./...
	$(GOLANGCI_LINT) run
	cd internal/base/kernels/generate && $(GOLANGCI_LINT) run
	$(VENV)/bin/ruff check bench examples python internal/python .ci
	$(VENV)/bin/ruff format --check bench examples python internal/python .ci
	$(VENV)/bin/mypy bench examples/environments examples/trl examples/tumours python/rewardlab python/hatch_build.py internal/python/rewardlab_worker

# A wheel for each platform, in dist/.
wheels: export CC = $(abspath internal/train/cuda/zig-cc)
wheels: export ZIG_PYTHON = $(abspath $(VENV))/bin/python
wheels: $(VENV)/python.installed
	$(VENV)/bin/pip install --quiet --disable-pip-version-check ziglang==0.17.1
	for platform in $(WHEEL_PLATFORMS); do \
		GOOS=$${platform%/*} GOARCH=$${platform#*/} $(VENV)/bin/hatchling build --target wheel || exit; \
	done
	$(if $(filter linux/amd64,$(WHEEL_PLATFORMS)),$(PYTHON) -m zipfile -l dist/*linux*x86_64.whl | grep bin/rewardlab-cuda)

# The Python package and the term `python`; also installs the wheel, and executes the notebook.
python-test: build standin $(VENV)/python.installed $(VENV)/.ci.installed
	$(VENV)/bin/pytest --quiet -p no:cacheprovider --numprocesses 2 --dist worksteal python/tests

# PyTorch is about 6 GB, which uv installs several times as fast as pip.
$(TORCH)/%.installed: %/requirements.txt
	test -d $(TORCH) || $(PYTHON) -m venv $(TORCH)
	$(TORCH)/bin/pip install --quiet --disable-pip-version-check uv==0.13.15
	$(TORCH)/bin/uv pip install --quiet --python $(TORCH)/bin/python -r $<
	mkdir -p $(@D)
	touch $@

# uv compiles no bytecode, and without it every worker would compile PyTorch and Transformers anew.
model-test lowest-test: export PYTHONDONTWRITEBYTECODE =

# A language model as the policy, on a tiny one that the tests make.
model-test: build $(TORCH)/python/model_tests.installed
	$(TORCH)/bin/pytest --quiet -p no:cacheprovider --numprocesses 2 --dist worksteal python/model_tests

$(LOWEST)/installed: pyproject.toml $(TORCH)/python/model_tests.installed
	test -d $(LOWEST) || $(PYTHON) -m venv $(LOWEST)
	$(TORCH)/bin/uv pip install --quiet --python $(LOWEST)/bin/python --resolution lowest-direct -r pyproject.toml --extra models
	$(TORCH)/bin/uv pip install --quiet --python $(LOWEST)/bin/python $$(grep ^pytest python/model_tests/requirements.txt)
	touch $@

# The same, with the lowest versions that pyproject.toml allows. TESTS picks some, as pytest's -k does.
lowest-test: build $(LOWEST)/installed
	$(LOWEST)/bin/pytest --quiet -p no:cacheprovider --numprocesses 2 --dist worksteal python/model_tests -k "$(TESTS)"

# Reads the output as users do: pandas, DuckDB, SciPy, Chromium, pdfLaTeX and others.
interop: build $(VENV)/.ci.installed
	$(VENV)/bin/pytest --quiet -p no:cacheprovider .ci --ignore .ci/test_slurm.py --ignore .ci/test_release.py --ignore .ci/test_field.py --ignore .ci/libraries

$(RELEASE_DIR)/bin/rewardlab:
	mkdir -p $(RELEASE_DIR)
	git archive --output $(RELEASE_DIR).tar $(RELEASE)
	tar -xf $(RELEASE_DIR).tar -C $(RELEASE_DIR)
	go build -C $(RELEASE_DIR) -buildvcs=false -o bin/ ./cmd/rewardlab

# Compares run ids and rows with the release's.
release-check: build $(RELEASE_DIR)/bin/rewardlab $(VENV)/.ci.installed
	RELEASE_DIR=$(RELEASE_DIR) $(VENV)/bin/pytest --quiet -p no:cacheprovider .ci/test_release.py

# Compares advantages and losses with TRL's and verl's own. It downloads PyTorch, about 6 GB.
libraries-check: $(LIBRARIES)/installed
	rm -f $(LIBRARIES)/values.jsonl
	VALUES=$(LIBRARIES)/values.jsonl $(LIBRARIES)/bin/python -m pytest --quiet -p no:cacheprovider --noconftest .ci/libraries
	go test -count=1 ./internal/train/crosscheck -values $(abspath $(LIBRARIES))/values.jsonl

$(LIBRARIES)/installed: .ci/libraries/requirements.txt examples/trl/requirements.txt
	test -d $(LIBRARIES) || $(PYTHON) -m venv $(LIBRARIES)
	$(LIBRARIES)/bin/pip install --quiet -r $<
	$(LIBRARIES)/bin/pip install --quiet --no-deps verl==0.9.1
	touch $@

# Submits to a real Slurm, which needs root to start.
slurm-test: build $(VENV)/.ci.installed
	$(SUDO) .ci/with-slurm $(VENV)/bin/pytest --quiet -p no:cacheprovider .ci/test_slurm.py

# Minimising each new input, as Go does by default, would take nearly all the time.
fuzz:
	go test ./envs -run '^$$' -fuzz . -fuzztime $(FUZZ_TIME) -fuzzminimizetime 1x
	go test ./sweep -run '^$$' -fuzz . -fuzztime $(FUZZ_TIME) -fuzzminimizetime 1x

bench: bench-release $(VENV)/bench.installed
	$(VENV)/bin/python bench/compare.py cpu bin/rewardlab

bench-release: build $(RELEASE_DIR)/bin/rewardlab
	$(PYTHON) bench/release.py bin/rewardlab $(RELEASE_DIR)/bin/rewardlab

bench-estimators:
	go test ./experiments -run '^$$' -bench Estimators -benchtime 10x

bench-forecasts: build
	$(PYTHON) bench/forecasts.py bin/rewardlab
	$(PYTHON) bench/remedies.py bin/rewardlab

# The search for exploits against exact answers. It takes about 20 minutes on two cores.
bench-exploits:
	go test ./internal/exploit -run '^$$' -bench Exploits -benchtime 1x -timeout 0

bench-search: build $(VENV)/python.installed
	REWARDLAB_PYTHON=$(VENV)/bin/python $(PYTHON) bench/exploits.py bin/rewardlab

$(FIELD)/installed: bench/field/requirements.txt
	test -d $(FIELD) || $(PYTHON) -m venv $(FIELD)
	$(FIELD)/bin/pip install --quiet --disable-pip-version-check -r $<
	touch $@

# Audits three of them briefly, and tests the kinds that need their packages.
field-test: build $(FIELD)/installed $(VENV)/.ci.installed
	REWARDLAB_PYTHON=$(abspath $(FIELD))/bin/python $(VENV)/bin/pytest --quiet -p no:cacheprovider .ci/test_field.py

# Audits 25 public environments. FLAGS go to bench/field_study.py, as in FLAGS="--only gem".
field-study: build $(FIELD)/installed
	REWARDLAB_PYTHON=$(FIELD)/bin/python $(PYTHON) bench/field_study.py bin/rewardlab $(FLAGS)

bench-tune: build
	$(PYTHON) bench/tune.py bin/rewardlab

bench-python: build
	$(PYTHON) bench/functions.py bin/rewardlab

bench-environments: build $(TORCH)/bench/sb3.installed
	REWARDLAB_PYTHON=$(TORCH)/bin/python $(TORCH)/bin/python bench/environments.py bin/rewardlab

bench-model: build $(TORCH)/python/model_tests.installed
	PYTHONPATH=python REWARDLAB_PYTHON=$(TORCH)/bin/python $(TORCH)/bin/python bench/language_model.py bin/rewardlab

bench-scale: build
	$(PYTHON) bench/scale.py bin/rewardlab

bench-tables: build
	$(PYTHON) bench/tables.py bin/rewardlab

include internal/train/cuda/cuda.mk bench/models.mk
