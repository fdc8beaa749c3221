# Each target first sets up .venv with what it needs.
PYTHON ?= python3
VENV ?= .venv
RUNTIME ?= cpu
BIN := $(VENV)/bin

.PHONY: serve chat test lint format protos

serve: $(VENV)/.runtime  ## Run the service. Pass flags as ARGS="--tables DIR".
	$(BIN)/beliefd serve $(ARGS)

chat: $(VENV)/.runtime  ## Type turns and watch the state.
	$(BIN)/beliefd chat $(ARGS)

test: $(VENV)/.development
	$(BIN)/python -m pytest $(ARGS)

lint: $(VENV)/.development
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/python protos/generate.py --check

format: $(VENV)/.development
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .

protos: $(VENV)/.development
	$(BIN)/python protos/generate.py

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.runtime: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable ".[$(RUNTIME)]"
	touch $@

$(VENV)/.development: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet torch==2.13.0
	$(BIN)/pip install --quiet --editable ".[$(RUNTIME),export,redis,bench,dev]"
	touch $@ $(VENV)/.runtime
