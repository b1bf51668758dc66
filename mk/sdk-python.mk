.PHONY: sdk-python-lint test-sdk-python conformance-agent-python

sdk_python_venv := bin/sdk-python-venv
sdk_python_cache := $(CURDIR)/bin/sdk-python-cache
sdk_python := cd sdk/python && PYTHONPYCACHEPREFIX=$(sdk_python_cache)/python RUFF_CACHE_DIR=$(sdk_python_cache)/ruff $(CURDIR)/$(sdk_python_venv)/bin/python

$(sdk_python_venv)/installed: sdk/python/requirements.txt
	python3 -m venv --clear $(sdk_python_venv)
	$(sdk_python_venv)/bin/pip install --quiet --no-compile --no-deps --disable-pip-version-check --requirement $<
	touch $@

sdk-python-lint: $(sdk_python_venv)/installed ## Run ruff and mypy on the Python SDK; needs Python 3.11
	$(sdk_python) -m ruff check
	$(sdk_python) -m ruff format --diff
	$(sdk_python) -m mypy --cache-dir $(sdk_python_cache)/mypy $(patsubst sdk/python/%,%,$(wildcard sdk/python/src sdk/python/examples/*.py sdk/python/conformance/*.py))

test-sdk-python: build $(sdk_python_venv)/installed ## Test the Python SDK; needs Python 3.11 and git; ARGS goes to pytest
	$(sdk_python) -m pytest --quiet $(ARGS)

conformance-agent-python: $(sdk_python_venv)/installed
	mkdir -p bin/conformance
	printf '%s\n' '#!/bin/sh' 'export PYTHONPATH="$(CURDIR)/sdk/python/src" PYTHONPYCACHEPREFIX="$(sdk_python_cache)/python"' \
		'exec "$(CURDIR)/$(sdk_python_venv)/bin/python" "$(CURDIR)/sdk/python/conformance/agent.py"' >bin/conformance/python
	chmod +x bin/conformance/python
