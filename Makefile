PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test install lint docs

# VIDEOS reaches the shell through the environment, so a path may hold spaces and quotes.
export VIDEOS
run: install
	@case "$$VIDEOS" in \
	  "") set -- --sample ;; \
	  "~/"*) set -- "$$HOME/$${VIDEOS#??}" ;; \
	  *) set -- "$$VIDEOS" ;; \
	esac; exec $(BIN)/reelproof curate "$$@" $(ARGS)

test: install
	$(BIN)/python -m pytest --numprocesses 2 --dist loadgroup $(ARGS)

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: install
	$(BIN)/python -m curation_app.references docs

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Reelproof needs Python 3.11 or later. Name one with PYTHON=python3.12.")'
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@
