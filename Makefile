# Every target does its own set-up, in .venv. Only python3 (3.11 or later) and make are needed.
PYTHON ?= python3
BIN := .venv/bin
# A file's tests share a process, so its fixtures are built once. Files start in the order of tests/conftest.py.
PYTEST := $(BIN)/pytest -n auto --dist loadfile --no-loadscope-reorder

.PHONY: check quick test lint benchmark campaign clean

check: $(BIN)/.installed
	$(BIN)/ruleproof check reference

quick: $(BIN)/.installed-dev
	$(PYTEST) tests/commands tests/unit --ignore-glob 'tests/unit/reports/test_page*'

# Naming the folder keeps the plugin from checking the bundled contracts, which tests/reference does.
test: $(BIN)/.installed-dev
	$(PYTEST) tests

# mypy and import-linter need the package's folder to be called ruleproof.
lint: $(BIN)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	link=$$(mktemp -d) && trap 'rm -r "$$link"' EXIT && ln -s "$(CURDIR)" "$$link/ruleproof" && cd "$$link" && \
	"$(CURDIR)/$(BIN)/lint-imports" ruleproof/pyproject.toml --no-cache --no-logo && \
	"$(CURDIR)/$(BIN)/mypy" --config-file ruleproof/pyproject.toml --cache-dir "$(CURDIR)/.mypy_cache" ruleproof

benchmark: $(BIN)/.installed .venv/storm/.installed .venv/openspiel/.installed .venv/yatzy/.installed \
	.venv/release/.installed .venv/crosshair/.installed
	status=0; for script in budgets.py engines.py large_games.py real_game.py mutants.py sampling_scripts.py distributions.py \
	tuning.py \
	"against_crosshair.py .venv/crosshair/bin/python" \
	"against_storm.py .venv/storm/bin/python" "against_yatzy.py .venv/yatzy/bin/python" \
	"against_openspiel.py .venv/openspiel/bin/python" "tree_search.py .venv/openspiel/bin/python" \
	"against_release.py .venv/release/bin/python"; do \
	$(BIN)/python benchmarks/$$script || status=1; done; exit $$status

campaign: $(BIN)/.installed-dev
	$(BIN)/python benchmarks/campaign.py

# stormpy is under the GPL, so it is kept apart and used for the benchmark alone.
.venv/storm/.installed: | $(BIN)/pip
	$(PYTHON) -m venv .venv/storm
	.venv/storm/bin/pip install --quiet --disable-pip-version-check stormpy==2.0.0
	touch $@

# Release 0.1.0, from this repository's history, with the same versions of the libraries.
.venv/release/.installed: constraints.txt | $(BIN)/pip
	$(PYTHON) -m venv .venv/release
	.venv/release/bin/pip install --quiet --disable-pip-version-check --constraint constraints.txt \
	"git+file://$(CURDIR)@d9eadb4"
	touch $@

# yatzy-solver is for the benchmark alone.
.venv/yatzy/.installed: | $(BIN)/pip
	$(PYTHON) -m venv .venv/yatzy
	.venv/yatzy/bin/pip install --quiet --disable-pip-version-check yatzy-solver==1.0.0
	touch $@

# CrossHair is for the benchmark alone.
.venv/crosshair/.installed: | $(BIN)/pip
	$(PYTHON) -m venv .venv/crosshair
	.venv/crosshair/bin/pip install --quiet --disable-pip-version-check crosshair-tool==0.0.117
	touch $@

# OpenSpiel is for the benchmark alone. It gets the same HiGHS as ruleproof.
.venv/openspiel/.installed: constraints.txt | $(BIN)/pip
	$(PYTHON) -m venv .venv/openspiel
	.venv/openspiel/bin/pip install --quiet --disable-pip-version-check --constraint constraints.txt open_spiel==2.0.2 highspy
	touch $@

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit("ruleproof needs Python 3.11 or later. Try: make PYTHON=python3.11" if sys.version_info < (3, 11) else 0)'
	$(PYTHON) -m venv .venv

$(BIN)/.installed: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check --constraint constraints.txt --editable .
	touch $@

$(BIN)/.installed-dev: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check --constraint constraints.txt --editable '.[dev]'
	touch $@ $(BIN)/.installed

clean:
	rm -rf .venv build dist *.egg-info .mypy_cache .pytest_cache .ruff_cache
