# Each target sets up what it needs: only Python 3.11 to 3.13 and Java 17 or 21 must be there.
# `server-test` also needs the JDK of Java 17, Maven, npm and micromamba.
PYTHON ?= python3
BIN := .venv/bin
INSTALL ?= $(BIN)/pip install --quiet
# The tests start hundreds of processes, and each would compile its imports anew.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test check wheel-test pins servers server-test

demo: .venv/installed
	$(BIN)/wmil demo

test: .venv/installed-dev
	$(BIN)/pytest

check: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

wheel-test: .venv/installed-dev
	sh .ci/try-wheel

# Keeps the versions that are pinned. To raise some: make pins UPGRADE='-P ruff -P mypy'
pins: | .venv/installed-dev
	$(BIN)/uv pip compile --quiet --no-header --no-annotate --extra dev $(UPGRADE) \
		--output-file constraints.txt pyproject.toml

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/python
	$(INSTALL) --editable .
	touch $@

.venv/installed-dev: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --editable '.[dev]' --constraint constraints.txt
	touch $@ .venv/installed

# Servers and older Sparks are fetched into .servers. The tests start them, on 127.0.0.1.
# QUICK=1 leaves out what CI has no time for.
SERVER_PYTEST = -m pytest $(if $(QUICK),-m 'not slow')
YARN := tests/servers/test_yarn.py
LAKES := tests/servers/test_delta_and_iceberg.py
# In a process of its own, since pyspark starts no other session after one of Connect.
CONNECT := tests/servers/test_connect_tables.py
ON_EVERY_SPARK := tests/jobs/spark/test_shuffling.py tests/jobs/test_ml.py \
	tests/pipeline/commands/test_run.py::test_the_tables_keep_every_rule \
	tests/pipeline/commands/test_run.py::test_analyze_gives_what_the_job_wrote

servers: $(foreach part,spark-3.5 spark-4.0 hadoop minio azurite gcs $(if $(QUICK),,llama),.servers/$(part)/fetched)

server-test: servers .venv/installed-dev
	$(BIN)/python $(SERVER_PYTEST) tests/servers $(addprefix --ignore=,$(YARN) $(LAKES) $(CONNECT))
	$(BIN)/python $(SERVER_PYTEST) $(CONNECT)
	.servers/spark-3.5/bin/python $(SERVER_PYTEST) $(ON_EVERY_SPARK) $(YARN) $(if $(QUICK),,$(LAKES))
	.servers/spark-4.0/bin/python $(SERVER_PYTEST) $(ON_EVERY_SPARK) $(LAKES) $(if $(QUICK),,$(YARN))

# As on a cluster, Spark is there first, and installing wmil must leave it alone.
.servers/spark-%/fetched: pyproject.toml | .venv/installed-dev
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python $(@D)
	$(BIN)/uv pip install --quiet --python $(@D) 'pyspark==$*.*'
	$(BIN)/uv pip install --quiet --python $(@D) --editable . hypothesis psutil pytest
	test -d $(@D)/lib/python*/site-packages/pyspark-$*.*-info
	touch $@

.servers/hadoop/fetched: tests/servers/pom.xml
	rm -rf $(@D)
	mvn --quiet --batch-mode --file $< dependency:copy-dependencies -DoutputDirectory=$(abspath $(@D))
	touch $@

.servers/minio/fetched:
	micromamba create --quiet --yes --prefix $(abspath $(@D)) --channel conda-forge minio-server
	touch $@

.servers/llama/fetched:
	micromamba create --quiet --yes --prefix $(abspath $(@D)) --channel conda-forge 'llama.cpp=*=cpu*'
	touch $@

.servers/azurite/fetched:
	npm install --loglevel error --no-audit --no-fund --prefix $(@D) azurite@3.37.0
	touch $@

.servers/gcs/fetched: | .venv/installed-dev
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python $(@D)
	$(BIN)/uv pip install --quiet --python $(@D) gcp-storage-emulator==2026.7.19
	touch $@
