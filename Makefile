# Each target sets up what it needs in .venv. Only Python 3.11+ and Rust must be installed.
PYTHON ?= python3
VENV ?= .venv
BIN := $(abspath $(VENV))/$(if $(filter Windows_NT,$(OS)),Scripts,bin)
PIP := "$(BIN)/python" -m pip install --quiet
SOURCES := Cargo.toml Cargo.lock pyproject.toml $(shell find rust python -name '*.rs' -o -name '*.py' -o -name '*.pyi')
# A fixed interpreter keeps PyO3 from being rebuilt for each command.
export PYO3_PYTHON := $(BIN)/python
export PATH := $(BIN):$(PATH)

.PHONY: demo test test-packaging lint bench bench-forest

demo: $(VENV)/.built
	"$(BIN)/python" examples/demo.py

test: lint
	cargo test --quiet
	"$(BIN)/python" -m pytest --quiet --numprocesses logical --maxprocesses 4 --dist loadgroup

# ONLY="oldest frameworks" runs those stages. NEWEST=python3.14 names the Python for the newest dependencies.
test-packaging: | $(VENV)/.created
	"$(BIN)/python" tests/check_packaging.py $(ONLY) $(if $(NEWEST),--newest $(NEWEST))

lint: $(VENV)/.built $(VENV)/.test-tools
	cargo fmt --check
	cargo clippy --quiet --all-targets --features python -- -D warnings
	"$(BIN)/ruff" format --check .
	"$(BIN)/ruff" check .
	"$(BIN)/mypy"
	"$(BIN)/lint-imports" --no-cache
	"$(BIN)/python" -m mypy.stubtest --mypy-config-file pyproject.toml fastsmote._fastsmote

# make bench ONLY="SMOTE fraud" runs one row; PEERS=1 adds the other packages; SEED=1 changes the data.
bench: $(VENV)/.built $(VENV)/.bench-tools $(if $(PEERS),$(VENV)/.peers) $(if $(ONLY),,bench-forest)
	"$(BIN)/python" benches/speed.py $(ONLY) $(if $(PEERS),--peers) $(if $(SEED),--seed $(SEED))
	$(if $(ONLY),,"$(BIN)/python" benches/table_options.py $(if $(DATA),--data $(DATA)))
	$(if $(ONLY),,"$(BIN)/python" benches/ensembles.py $(if $(DATA),--data $(DATA)))
	$(if $(ONLY),,"$(BIN)/python" benches/whole_jobs.py $(if $(SEED),--seed $(SEED)) $(if $(DATA),--data $(DATA)))

# DATA=folder adds the rows on real data sets.
bench-forest: $(VENV)/.built $(VENV)/.bench-tools $(if $(PEERS),$(VENV)/.peers)
	"$(BIN)/python" benches/forest.py $(ONLY) $(if $(PEERS),--peers) $(if $(SEED),--seed $(SEED)) $(if $(DATA),--data $(DATA))

$(VENV)/.created:
	$(PYTHON) -m venv $(VENV)
	$(PIP) "pip>=25.1" "maturin>=1.9.4,<2"
	touch $@

$(VENV)/.built: $(SOURCES) | $(VENV)/.created
	$(PIP) --no-build-isolation .
	touch $@

$(VENV)/.test-tools: pyproject.toml | $(VENV)/.built
	$(PIP) --no-build-isolation --group test --group lint ".[dask,study]"
	touch $@

$(VENV)/.bench-tools: pyproject.toml | $(VENV)/.created
	$(PIP) --group bench
	touch $@

$(VENV)/.peers: pyproject.toml | $(VENV)/.built
	$(PIP) --no-build-isolation ".[peers]"
	touch $@
