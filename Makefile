PYTHON ?= python3
BIN := .venv/bin
PYTEST := $(BIN)/pytest -q -n auto --dist worksteal
JS_RUNNERS := tests/languages/npm/node_modules/.package-lock.json
REQUIRE_PYTHON := import sys; sys.version_info >= (3, 11) or sys.exit("Liza needs Python 3.11 or later, and this is " \
	+ sys.version.split()[0] + ". Install a newer one and name it: make PYTHON=python3.13 demo")

.PHONY: bench chaos demo test test-slow test-vendor test-unprivileged lint lock bench-remote screenshot reference coverage vendor-clis

demo: .venv/installed
	$(BIN)/liza demo

test: .venv/installed
	$(PYTEST) -m "not slow and not vendor"

# Most tests drive `liza` as a process, so each of those is measured too.
coverage: .venv/installed
	rm -rf .tools/coverage && mkdir -p .tools/coverage
	COVERAGE_DATA=$(CURDIR)/.tools/coverage $(BIN)/coverage run -m pytest -q -n auto -m "not slow and not vendor"
	COVERAGE_DATA=$(CURDIR)/.tools/coverage $(BIN)/coverage combine -q
	COVERAGE_DATA=$(CURDIR)/.tools/coverage $(BIN)/coverage report

test-slow: .venv/installed .tools/temporal .tools/gradle .tools/programs .tools/newest-python $(JS_RUNNERS)
	PATH="$(CURDIR)/.tools/gradle/bin:$$PATH" $(PYTEST) -m "slow and not vendor"

test-vendor: .venv/installed .tools/forges vendor-clis
	tests/vendor/isolated $(PYTEST) -m vendor

test-unprivileged: .venv/installed .tools/forges vendor-clis
	tests/unprivileged

vendor-clis: tests/vendor/node_modules/.package-lock.json .tools/runtimes/vibe-installed

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

reference: .venv/installed
	cd tests && ../$(BIN)/python -m support.reference

screenshot: .venv/installed
	cd tests && ../$(BIN)/python -m support.screenshot ../docs/dashboard.svg

bench-remote: .venv/installed .tools/temporal
	PYTHONPATH=tests $(BIN)/python bench/remote.py

chaos: .venv/installed
	$(BIN)/python tests/chaos.py

# A plain install, since the packages of a development one would slow every start of Python.
bench:
	test -x .tools/bench/bin/python || $(PYTHON) -m venv .tools/bench
	.tools/bench/bin/python -m pip install -q -c requirements.lock .
	PYTHONPATH=tests .tools/bench/bin/python bench/run.py $(ONLY)

lock:
	uv pip compile -q --universal --python-version 3.11 --all-extras --no-annotate \
		--custom-compile-command "make lock" pyproject.toml -o requirements.lock
	cd tests/vendor && uv pip compile -q --python-version 3.12 --no-annotate --override overrides.in \
		--custom-compile-command "make lock" requirements.in -o requirements.lock

.venv/installed: requirements.lock
	@$(BIN)/python -c '$(REQUIRE_PYTHON)' 2>/dev/null || { $(PYTHON) -c '$(REQUIRE_PYTHON)' && $(PYTHON) -m venv --clear .venv; }
	$(BIN)/python -m pip install -q -r requirements.lock
	$(BIN)/python -m pip install -q --no-deps -e .
	touch $@

.tools/forges:
	micromamba create -y -q -p $(CURDIR)/$@ -c conda-forge gh=2.102.0 glab=1.91.0

.tools/temporal:
	micromamba create -y -q -p $(CURDIR)/$@ -c conda-forge temporalio-cli

.tools/programs:
	micromamba create -y -q -p $(CURDIR)/$@ -c conda-forge actionlint mise

# The newest for which ast-grep-py and nono-py have wheels.
.tools/newest-python:
	micromamba create -y -q -p $(CURDIR)/$@ -c conda-forge python=3.14

# Debian's is too old. It uses the machine's Java.
.tools/gradle:
	micromamba create -y -q -p $(CURDIR)/$@ -c conda-forge --no-deps gradle

# Kimi Code and pi need Node 22.19, and Vibe needs Python 3.12.
.tools/runtimes:
	micromamba create -y -q -p $(CURDIR)/$@ -c conda-forge 'nodejs>=22.19,<23' python=3.12 pip

.tools/runtimes/vibe-installed: tests/vendor/requirements.lock | .tools/runtimes
	.tools/runtimes/bin/python -m pip install -q --no-deps -r $<
	touch $@

# Not `npm ci`, which refuses a lock that lacks the optional builds for other platforms.
tests/vendor/node_modules/.package-lock.json: tests/vendor/package-lock.json | .tools/runtimes
	cd tests/vendor && PATH="$(CURDIR)/.tools/runtimes/bin:$$PATH" npm install --no-save

$(JS_RUNNERS): tests/languages/npm/package-lock.json
	cd tests/languages/npm && npm install --no-save
