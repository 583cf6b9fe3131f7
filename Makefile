# Each target sets up a virtual environment first. `make demo GRAPH=state.json` uses your graph.
PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin
SOURCES = pyproject.toml setup.py twodelta_core.pyx \
	$(shell find src -name '*.py*' -not -name '*.pyc' -o -name '*.pxd' -o -name '*.h')

.PHONY: demo test test-bare test-interrupts test-windows test-arm cross-compile \
	docs lint benchmark fuzz sanitize

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --upgrade pip build

# The tests and the demo run on a wheel built from the sdist, as users would install it.
$(VENV)/wheel: $(SOURCES) | $(BIN)/python
	rm -rf $@ $@.part
	@echo "Compiling, which takes a minute or two."
	$(BIN)/python -m build --outdir $@.part > $(VENV)/build.log 2>&1 || (cat $(VENV)/build.log; false)
	$(BIN)/python -m pip install --quiet --force-reinstall --no-deps $@.part/*.whl
	touch $@.part/sdist-made
	mv $@.part $@

# The sdist also holds the tests and the manual, for which the wheel is not compiled again.
$(VENV)/wheel/sdist-made: $(wildcard $(shell git ls-files -co --exclude-standard 2> /dev/null)) \
		| $(VENV)/wheel
	$(BIN)/python -m build --sdist --outdir $(@D) > $(VENV)/build.log 2>&1 || (cat $(VENV)/build.log; false)
	touch $@

$(VENV)/with-%: pyproject.toml | $(VENV)/wheel
	$(BIN)/python -m pip install --quiet "$$(echo $(VENV)/wheel/*.whl)[$(subst +,$(COMMA),$*)]"
	touch $@
COMMA = ,

demo: $(VENV)/with-gerrychain+plot+shapes
	$(BIN)/python examples/demo.py $(if $(GRAPH),"$(GRAPH)") $(ARGS)

test: $(VENV)/with-test
	$(BIN)/python -m pytest --numprocesses auto --maxprocesses 4 --dist worksteal $(ARGS)

test-bare: $(VENV)/wheel/sdist-made
	$(BIN)/python tests/platforms/bare.py $(VENV)/wheel/*.whl $(VENV)/wheel/*.tar.gz $(ARGS)

test-interrupts:
	TWODELTA_EVERY_LINE=1 $(MAKE) test ARGS="tests/store/test_interrupts_everywhere.py $(ARGS)"

# For a build for another platform, which needs no wheel for this one.
$(VENV)/build-tools: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --upgrade setuptools Cython numpy
	touch $@

test-windows: $(VENV)/build-tools
	$(BIN)/python tests/platforms/windows.py $(ARGS)

test-arm:
	tests/platforms/arm.sh $(ARGS)

cross-compile: $(VENV)/build-tools
	$(BIN)/python -m pip install --quiet ziglang
	PYTHON=$(BIN)/python tests/platforms/clang.sh $(ARGS)

docs: $(VENV)/with-docs
	$(BIN)/python -m mkdocs build --strict $(ARGS)

lint: $(VENV)/with-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	PATH="$(abspath $(BIN)):$$PATH" cython-lint twodelta_core.pyx $$(find src -name '*.pyx' -o -name '*.pxd')
	PYTHONPATH=src $(BIN)/lint-imports --no-cache --no-logo
	$(BIN)/mypy
	$(BIN)/python -m mypy.stubtest twodelta --mypy-config-file pyproject.toml --allowlist .ci/stubtest-allowlist

benchmark: $(VENV)/with-benchmark
	$(BIN)/python benchmarks/run.py $(ARGS)

fuzz: $(VENV)/with-fuzz
	$(BIN)/python fuzz/run.py $(ARGS)

sanitize: $(VENV)/with-fuzz
	$(BIN)/python fuzz/run.py --tests $(ARGS)
