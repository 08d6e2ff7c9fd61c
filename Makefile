# Each target sets up what it needs. Nothing but Python 3.11 and make has to be there first.

PYTHON ?= python3
UV := $(shell uv --version >/dev/null 2>&1 && echo uv || echo .tools/uv/bin/uv)
# --inexact leaves the packages of other groups installed, so that `make serve` does not undo `make test`.
SYNC := $(UV) sync --quiet --frozen --inexact
RUN := PATH="$$PWD/.venv/bin:$$PATH:$$PWD/.tools/redis/bin"

.PHONY: help serve test lint bench uv redis

help:
	@echo "make serve   run the API, a worker and a private Redis"
	@echo "make test    run the tests"
	@echo "make lint    check style, types and layering"
	@echo "make bench   time foldwise beside its peers"
	@echo 'Pass arguments as ARGS, for example: make serve ARGS="--port 8080"'

serve: uv $(if $(FOLDWISE_REDIS_URL),,redis)
	@$(SYNC) --no-dev
	@$(RUN) exec foldwise serve $(ARGS)

test: uv redis
	@$(SYNC)
	@$(RUN) OPENBLAS_NUM_THREADS=1 pytest --numprocesses 2 --dist loadfile $(ARGS)

lint: uv
	@$(SYNC)
	$(UV) lock --check
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy
	.venv/bin/lint-imports

bench: uv redis
	@$(SYNC) --group bench
	@$(RUN) python -m benchmarks $(ARGS)

uv: $(filter .tools/%,$(UV))

.tools/uv/bin/uv:
	@echo "uv is not on PATH: installing it from PyPI into .tools/uv"
	@$(PYTHON) -m pip install --quiet --disable-pip-version-check --target .tools/uv uv 2>/dev/null \
		|| { $(PYTHON) -m venv .tools/uv && .tools/uv/bin/pip install --quiet --disable-pip-version-check uv; }

redis:
	@$(RUN) sh scripts/install-redis.sh
