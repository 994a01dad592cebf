PYTHON ?= python3
BIN := .venv/bin
# Real hosts and agents run as other users, who may be unable to enter this checkout.
export GITAUDIT_TOOLS ?= /var/tmp/gitaudit-tools

# Tests spend some of their time waiting, so there is one more worker than there are cores.
PARALLEL = -n $$(($$(getconf _NPROCESSORS_ONLN) + 1)) --dist worksteal

.PHONY: demo test test-slow lint test-lowest test-real tools bench soak mutants bent-tests docs

demo: .venv/.installed
	$(BIN)/gitaudit demo

test: .venv/.dev
	$(BIN)/pytest $(PARALLEL)

test-slow: .venv/.dev
	$(BIN)/pytest $(PARALLEL) -m 'slow and not real'

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# The tests that lean on libraries, with the oldest versions that pyproject.toml allows.
LOWEST := .venv/lowest
LOWEST_TESTS := tests/agents tests/cli/test_main.py tests/git/test_patch.py \
	tests/sandbox/test_process.py tests/setup/test_guard.py tests/setup/test_init.py \
	tests/signing tests/views

test-lowest: .venv/.dev
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python $(LOWEST)
	$(BIN)/uv pip install --quiet --python $(LOWEST) --compile-bytecode \
		--resolution lowest-direct --editable .
	$(BIN)/uv pip install --quiet --python $(LOWEST) jsonschema pytest pytest-asyncio pytest-xdist
	$(LOWEST)/bin/pytest -n auto --ignore-glob '*browser*' $(LOWEST_TESTS)

# Real git hosts, agent CLIs and a browser. Needs Linux, root, and the packages in .ci/run.
test-real: .venv/.dev tools
	$(BIN)/pytest -m real

bench: .venv/.dev $(GITAUDIT_TOOLS)/peers
	$(BIN)/python -m benchmarks

soak: .venv/.dev
	$(BIN)/python -m tests.long.soak

mutants: .venv/.dev
	$(BIN)/python -m tests.long.mutants

# Needs cargo too.
bent-tests: .venv/.dev $(addprefix $(GITAUDIT_TOOLS)/,runners toolchains)
	$(BIN)/python -m tests.long.bent_tests

docs: .venv/.dev
	$(BIN)/python docs/command_reference.py > docs/commands.md

tools: $(addprefix $(GITAUDIT_TOOLS)/,conda agents node peers toolchains)

$(GITAUDIT_TOOLS)/conda:
	micromamba create --yes --quiet --prefix $@ -c conda-forge actionlint git gitea

# The versions that docs/agents.md names. A new release may drop a model that the tests ask for.
$(GITAUDIT_TOOLS)/agents:
	npm install --prefix $@ @anthropic-ai/claude-code@2.1.358 @github/copilot@1.0.102 \
		@google/gemini-cli@0.72.0 @openai/codex@0.177.4 opencode-ai@1.19.5

# Without CI, lefthook would install its hooks in this repository.
$(GITAUDIT_TOOLS)/node:
	CI=true npm install --prefix $@ @anthropic-ai/sandbox-runtime pnpm @commitlint/cli \
		@commitlint/config-conventional cspell lefthook lint-staged markdownlint-cli2 prettier

$(GITAUDIT_TOOLS)/runners:
	npm install --prefix $@ jest picocolors vitest

$(GITAUDIT_TOOLS)/toolchains:
	micromamba create --yes --quiet --prefix $@ -c conda-forge go-nocgo uv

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
