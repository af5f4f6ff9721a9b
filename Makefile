# `make run` and `make test` install what they need first.

UV := $(shell uv --version >/dev/null 2>&1 && echo uv || echo .tools/bin/uv)
export PATH := $(CURDIR)/.venv/bin:$(PATH)

.PHONY: run test lint pytest install environment

run: install
	.venv/bin/dvc repro

test: install
	@scripts/install-system-packages tests
	@$(MAKE) --no-print-directory --jobs 2 --keep-going lint pytest

lint: environment
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy
	.venv/bin/lint-imports

# Tests start hundreds of Python processes, and without bytecode each would compile Rastrum again.
pytest: environment
	PYTHONDONTWRITEBYTECODE= OMP_NUM_THREADS=1 .venv/bin/pytest --numprocesses 2

install: environment
	@scripts/install-system-packages engraving

environment: .venv/.installed

.venv/.installed: pyproject.toml uv.lock | $(filter .tools/%,$(UV))
	$(UV) sync --locked --all-extras
	touch $@

.tools/bin/uv:
	python3 -m venv .tools
	.tools/bin/pip install --quiet uv
