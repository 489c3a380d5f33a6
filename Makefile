PYTHON ?= python3
# Unpinned, torch brings several gigabytes of CUDA libraries. For a GPU: make demo TORCH=torch
TORCH ?= torch==2.13.0
BIN := .venv/bin
# Three workers keep two cores busy, since many tests wait. conftest.py gives the order of the files.
PYTEST := OMP_NUM_THREADS=1 $(BIN)/pytest -q -n 3 --dist loadfile --no-loadscope-reorder

# The test environment is not compiled in advance, so Python must keep what it compiles.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-fast lint pytest lower-bounds results

demo: .venv/demo.stamp
	$(BIN)/soba run demo --out runs/demo

test: .venv/test.stamp
	$(MAKE) --no-print-directory -j2 lint pytest

# Files that are slow as a whole are not even imported, since they load torch and the like.
test-fast: .venv/spacy.stamp
	$(PYTEST) -m "not slow" \
		$(addprefix --ignore=,$(shell grep -rl --include='*.py' '^pytestmark.*slow' tests))

pytest: .venv-kaggle/stamp .venv-langgraph/stamp .venv/spacy.stamp
	$(PYTEST)

lint: .venv/test.stamp
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

lower-bounds: .venv/spacy.stamp
	$(BIN)/python tests/lower_bounds.py $(EXTRAS)

results: .venv/test.stamp
	$(BIN)/python results/rebuild.py

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/demo.stamp: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet "$(TORCH)" -e ".[local]"
	touch $@

# uv is minutes quicker, but does not read pip's settings, such as a mirror.
.venv/test.stamp: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --no-compile --no-deps "$(TORCH)" uv
	$(BIN)/uv pip install --quiet --python $(BIN)/python -e ".[test]" \
		|| $(BIN)/pip install --quiet --no-compile -e ".[test]"
	touch $@

# mem0's search needs spaCy's English model, which spaCy and conda-forge publish, but not PyPI.
.venv/spacy.stamp: .venv/test.stamp
	if command -v micromamba >/dev/null; then \
		micromamba create --quiet --yes --no-deps --prefix "$(CURDIR)/.venv-spacy" \
			-c conda-forge spacy-model-en_core_web_sm; \
	else $(BIN)/python -m spacy download en_core_web_sm --target .venv-spacy; fi
	echo "$(CURDIR)/.venv-spacy" > $$(echo .venv/lib/python*/site-packages)/spacy-model.pth
	touch $@

# The Kaggle SDK needs older packages than the rest, so they are laid over .venv's.
KAGGLE := "kaggle-benchmarks>=0.6.2" "hishel<2" googleapis-common-protos
.venv-kaggle/stamp: .venv/test.stamp
	$(BIN)/python -m venv --clear --without-pip .venv-kaggle
	$(BIN)/python -c "import site; print(f'import site; site.addsitedir({site.getsitepackages()[0]!r})')" \
		> $$(echo .venv-kaggle/lib/python*/site-packages)/base.pth
	$(BIN)/uv pip install --quiet --python .venv-kaggle/bin/python $(KAGGLE) \
		|| .venv-kaggle/bin/python -m pip install --quiet --no-compile $(KAGGLE)
	touch $@

# LangGraph's server pins older packages than the rest, and shares none with SoBA.
LANGGRAPH := "langgraph-cli[inmem]>=0.4.40"
.venv-langgraph/stamp: .venv/test.stamp
	$(BIN)/python -m venv --clear --without-pip .venv-langgraph
	$(BIN)/uv pip install --quiet --python .venv-langgraph/bin/python $(LANGGRAPH) \
		|| $(BIN)/pip --python .venv-langgraph/bin/python install --quiet --no-compile $(LANGGRAPH)
	touch $@
