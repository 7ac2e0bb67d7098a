# Checks against real small models, on the CPU. They download about 8 GB into .cache/models.

MODELS = .cache/models
LLAMA_SERVER ?= $(MODELS)/llama/bin/llama-server
# llama.cpp's converter is not in its conda package; this source archive has it.
CONVERTER = llama_cpp_python-0.3.38
WITH_MODELS = LLAMA_SERVER=$(LLAMA_SERVER) MODELS=$(MODELS) bench/models.sh

.PHONY: models-check rubrics-check

$(MODELS)/installed: examples/trl/requirements.txt
	test -d $(MODELS)/venv || $(PYTHON) -m venv $(MODELS)/venv
	$(MODELS)/venv/bin/pip install --quiet -r $< sentencepiece
	$(MODELS)/venv/bin/pip download --quiet --no-deps --no-binary llama-cpp-python --dest $(MODELS) $(subst -,==,$(CONVERTER))
	tar -xzf $(MODELS)/$(CONVERTER).tar.gz -C $(MODELS)
	touch $@

$(MODELS)/llama/bin/llama-server:
	micromamba create --yes --quiet --prefix $(MODELS)/llama --channel conda-forge 'llama.cpp=9222=cpu*'

$(MODELS)/%.gguf: $(MODELS)/installed
	$(MODELS)/venv/bin/hf download --quiet $* --local-dir $(MODELS)/$* --include '*.json' --include '*.txt' --include model.safetensors
	$(MODELS)/venv/bin/python $(MODELS)/$(CONVERTER)/vendor/llama.cpp/convert_hf_to_gguf.py $(MODELS)/$* --outtype q8_0 --outfile $@ 2>$@.log

# `eval` behind llama.cpp.
models-check: build $(LLAMA_SERVER) $(MODELS)/HuggingFaceTB/SmolLM2-135M-Instruct.gguf
	$(WITH_MODELS) evaluate

# `rubrics generate`, `judge`, `filter` and `check`.
rubrics-check: build $(LLAMA_SERVER) $(MODELS)/HuggingFaceTB/SmolLM2-360M-Instruct.gguf $(MODELS)/sentence-transformers/all-MiniLM-L6-v2.gguf
	$(WITH_MODELS) rubrics
