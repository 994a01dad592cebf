PYTHON ?= python3
BIN := .venv/bin
# Real hosts and agents run as other users, who may be unable to enter this checkout.
export GITAUDIT_TOOLS ?= /var/tmp/gitaudit-tools

.PHONY: demo test lint test-real tools bench soak mutants docs

demo: .venv/.installed
	$(BIN)/gitaudit demo

test: .venv/.dev
	$(BIN)/pytest -n auto

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Real git hosts, agent CLIs and a browser. Needs Linux, root, and the packages in .ci/run.
test-real: .venv/.dev tools
	$(BIN)/pytest -m real

bench: .venv/.dev $(GITAUDIT_TOOLS)/peers
	$(BIN)/python -m benchmarks

soak: .venv/.dev
	$(BIN)/python -m tests.long.soak

mutants: .venv/.dev
	$(BIN)/python -m tests.long.mutants

docs: .venv/.dev
	$(BIN)/python docs/command_reference.py > docs/commands.md

tools: $(GITAUDIT_TOOLS)/conda $(GITAUDIT_TOOLS)/agents $(GITAUDIT_TOOLS)/peers

$(GITAUDIT_TOOLS)/conda:
	micromamba create --yes --quiet --prefix $@ -c conda-forge actionlint git gitea

$(GITAUDIT_TOOLS)/agents:
	npm install --prefix $@ @anthropic-ai/claude-code @github/copilot @google/gemini-cli \
		@openai/codex opencode-ai

$(GITAUDIT_TOOLS)/peers:
	$(PYTHON) -m venv $@
	$@/bin/pip install --quiet gitlint pre-commit prek pydriller

.venv/.installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/.dev: .venv/.installed
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@
