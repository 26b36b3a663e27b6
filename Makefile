PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/pip install --quiet --disable-pip-version-check

.PHONY: install demo test test-stack test-wide test-hosts test-lowest lint bench reference lock java

install: java .venv/installed

demo: install
	$(BIN)/peakflow demo

test: install
	$(BIN)/pytest

test-stack: install
	stack/install.sh
	$(BIN)/pytest --stack

test-wide: install
	stack/install.sh
	$(BIN)/pytest --wide

# The stack of docker-compose.yaml, in network namespaces. It must run as root, on Debian.
test-hosts: install
	stack/install.sh
	apt-get update -qq && apt-get install -qq --no-install-recommends debootstrap iproute2 nftables socat
	$(BIN)/pytest --hosts tests/hosts

# The lowest version of each dependency that pyproject.toml allows. The HDFS provider is left
# out, since it needs a compiler. TESTS=tests/store runs only those.
test-lowest: java
	uv venv --quiet --clear --python $(PYTHON) .venv-lowest
	uv pip install --quiet --python .venv-lowest --resolution lowest-direct \
	  --requirements pyproject.toml --extra postgres --extra mysql --extra dev --editable . \
	  --extra delta --extra iceberg \
	  "$$(grep '^hdfs==' requirements.txt)"
	.venv-lowest/bin/pytest $(TESTS)

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: install
	$(PIP) -r benchmarks/requirements.txt
	$(BIN)/python -m benchmarks $(ONLY)

reference: install
	$(BIN)/python docs/reference/params.py

lock:
	{ grep '^#' requirements.txt; \
	  uv pip compile pyproject.toml --quiet --no-header --no-annotate --python-version 3.11 \
	    --extra hdfs --extra postgres --extra mysql --extra delta --extra iceberg \
	    --extra dev --constraint requirements.txt \
	    $(addprefix --no-emit-package ,pyspark-client gssapi krb5 pyspnego requests-kerberos); \
	} > requirements.new && mv requirements.new requirements.txt

java:
	@"$${JAVA_HOME:+$$JAVA_HOME/bin/}java" -version 2>/dev/null || { echo "Java is missing. \
	Install Java 17 or later: 'apt install default-jre-headless' or 'brew install openjdk@17'."; exit 1; }

.venv/installed: requirements.txt pyproject.toml
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("peakflow needs Python 3.11 or later: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	$(PIP) --no-deps -r requirements.txt
	$(PIP) --no-deps --editable .
	touch $@
