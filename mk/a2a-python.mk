.PHONY: a2a-python-check

# Both releases of the official A2A SDK for Python, over one folder of what they need, which has the MCP SDK too.
a2a_python := bin/a2a-python
a2a_pip := $(a2a_python)/bin/pip install --quiet --no-compile --no-deps --disable-pip-version-check

$(a2a_python)/installed: e2e/interop/a2a-python/requirements.txt mk/a2a-python.mk
	python3 -m venv --clear $(a2a_python)
	$(a2a_pip) --requirement $<
	$(a2a_pip) --target $(a2a_python)/sdk_0_3 a2a-sdk==0.3.26
	$(a2a_pip) --target $(a2a_python)/sdk_1_0 a2a-sdk==1.4.1
	touch $@

test-interop: $(a2a_python)/installed
eval-check: a2a-python-check

a2a_mypy = $(eval_venv)/bin/mypy --config-file eval/pyproject.toml --python-executable $(a2a_python)/bin/python

a2a-python-check: $(a2a_python)/installed bin/eval-venv/installed
	$(eval_ruff) check e2e/interop/a2a-python e2e/interop/mcp/client.py
	$(eval_ruff) format --diff e2e/interop/a2a-python e2e/interop/mcp/client.py
	for release in 0_3 1_0; do \
		PYTHONPATH=$(a2a_python)/sdk_$$release $(a2a_mypy) --cache-dir bin/eval-cache/sdk_$$release e2e/interop/a2a-python/*_$$release.py || exit 1; \
	done
	$(a2a_mypy) --cache-dir bin/eval-cache/sdk_1_0 e2e/interop/mcp/client.py
