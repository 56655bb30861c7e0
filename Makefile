PYTHON ?= python3
export VIRTUAL_ENV := $(CURDIR)/.venv
export PATH := $(VIRTUAL_ENV)/bin:$(PATH)
export DVC_NO_ANALYTICS := 1
# As pip does. Where Python may not write bytecode, every stage would otherwise compile PyTorch anew.
export UV_COMPILE_BYTECODE := 1

.PHONY: demo tables install test test-gpu benchmark lint pins build/linked

demo: install  ## Both tasks, from generated videos to the tables in data/report
	@git rev-parse --git-dir >/dev/null 2>&1 || .venv/bin/dvc config --local core.no_scm true
	.venv/bin/dvc repro

TASK ?= events
tables: install  ## Every model and ablation of one task, with three seeds. It sets both in params.yaml
	.venv/bin/momentgraph models $(TASK) --select --seeds 3
	.venv/bin/dvc repro

install: .venv/installed

test: .venv/installed-for-tests
	OMP_NUM_THREADS=1 .venv/bin/pytest --numprocesses auto --maxprocesses 4 --dist loadfile

# Installs nothing, so that it runs offline: in .venv if there is one, or else in the active Python.
test-gpu: build/linked
	PYTHONPATH="$(CURDIR)/build/linked:$$PYTHONPATH" $(PYTHON) -m pytest tests/gpu

# The same. It rewrites the table in docs/speed.md.
benchmark: build/linked
	PYTHONPATH="$(CURDIR)/build/linked:$$PYTHONPATH" $(PYTHON) -m benchmarks.speed

# The package as an install lays it out, with stages/ inside it.
build/linked:
	@rm -rf $@ && mkdir -p $@/momentgraph
	@ln -s "$(CURDIR)"/src/momentgraph/* "$(CURDIR)/stages" $@/momentgraph

lint: .venv/installed-for-tests
	.venv/bin/ruff check
	.venv/bin/ruff format --check
	.venv/bin/mypy

pins: .venv/bin/uv  ## Rewrite constraints.txt after editing pyproject.toml
	.venv/bin/uv pip compile -q pyproject.toml --extra dev --universal --python-version 3.11 \
		--no-header --no-annotate -o constraints.txt

.venv/bin/uv:
	$(PYTHON) -m venv .venv
	.venv/bin/python -m pip install -q uv==0.14.0

.venv/installed: pyproject.toml constraints.txt | .venv/bin/uv
	.venv/bin/uv pip install -q -c constraints.txt -e .
	@touch $@

# The imagebind package is the reference for tests and benchmarks. Its own pins fit no current PyTorch.
.venv/installed-for-tests: .venv/installed tests/reference.txt
	.venv/bin/uv pip install -q -c constraints.txt -e '.[dev]'
	.venv/bin/uv pip install -q --no-deps --require-hashes -r tests/reference.txt
	@touch $@
