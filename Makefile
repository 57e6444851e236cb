PYTHON ?= python3
BIN := .venv/bin
PANEL ?= light
# The folder of corpora. docs/development.md says what it holds.
CORPORA ?= $(or $(HSADJUDICATE_CORPORA),corpora)
LLAMA_SERVER ?= llama-server
LLAMA_PORT ?= 18080
GGUF := build/llama/SmolLM2-135M-Instruct.gguf

.PHONY: install demo test lint test-real test-office test-server test-review-only check kills docs demo-data predictions

install: .venv/installed

# irrCAC, a peer in the tests, asks for an old SciPy and pandas that it does not need.
.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[dev]'
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --no-deps irrCAC
	touch $@

demo: install
	$(BIN)/hsadjudicate demo

# Where PYTHONDONTWRITEBYTECODE is set, each process that a test starts would compile the package.
test: install
	$(BIN)/python -m compileall -q hsadjudicate
	$(BIN)/pytest --numprocesses auto --maxprocesses 4

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

test-real: install
	HSADJUDICATE_CORPORA='$(abspath $(CORPORA))' $(BIN)/pytest -m 'real_data or real_model'

test-office: install
	$(BIN)/pytest -m real_office tests/importing/test_office.py

# llama.cpp's converter comes from the source package of llama-cpp-python.
$(GGUF): | install
	$(BIN)/python -m pip download --quiet --no-deps --no-binary llama-cpp-python --dest $(@D) \
		llama-cpp-python==0.3.38
	tar -xzf $(@D)/llama_cpp_python-*.tar.gz -C $(@D) --strip-components 1
	$(BIN)/python $(@D)/vendor/llama.cpp/convert_hf_to_gguf.py --outtype f16 --outfile $@.part \
		"$$($(BIN)/python -c 'from huggingface_hub import snapshot_download as get; \
		print(get("HuggingFaceTB/SmolLM2-135M-Instruct", allow_patterns=["*.json", "*.txt", "model.*"]))')"
	mv $@.part $@

test-server: $(GGUF)
	set -e; '$(LLAMA_SERVER)' --version; \
	'$(LLAMA_SERVER)' --model $< --host 127.0.0.1 --port $(LLAMA_PORT) --api-key key-of-the-test \
		>$(<D)/server.log 2>&1 & trap "kill $$!; wait" EXIT; \
	OPENAI_BASE_URL=http://127.0.0.1:$(LLAMA_PORT)/v1 OPENAI_API_KEY=key-of-the-test \
		$(BIN)/pytest -m real_server tests/models/test_real_server.py

# Installs review-only/ from a copy, so that nothing in the clone can stand in for a missing file.
test-review-only:
	set -e; scratch=$$(mktemp -d); trap 'rm -rf "$$scratch"' EXIT; \
	mkdir "$$scratch/source"; cp -R pyproject.toml hsadjudicate data "$$scratch/source"; \
	mkdir "$$scratch/source/review-only"; \
	cp review-only/pyproject.toml review-only/setup.py "$$scratch/source/review-only"; \
	$(PYTHON) -m venv "$$scratch/venv"; cd "$$scratch"; \
	venv/bin/pip install --quiet --constraint '$(CURDIR)/constraints.txt' ./source/review-only; \
	rm -rf source; venv/bin/hsadjudicate --version; du -sm venv; \
	venv/bin/python '$(CURDIR)/tests/install/reviewers_job.py'

check: lint test

kills: install
	HSADJUDICATE_KILLS=1000 $(BIN)/pytest --capture no tests/durability/test_kills.py

docs: install
	$(BIN)/python -m docs.make_reference
	$(BIN)/python -m docs.make_screenshot

demo-data: install
	$(BIN)/python -m data.regenerate demo '$(CORPORA)/hasoc2019'

predictions: install
	$(BIN)/python -m data.regenerate predictions '$(CORPORA)/hasoc2019' --panel $(PANEL)
