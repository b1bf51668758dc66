.PHONY: eval eval-check

eval_venv := bin/eval-venv
eval_python := PYTHONPATH=eval PYTHONPYCACHEPREFIX=bin/eval-cache/python $(eval_venv)/bin/python
eval_ruff := RUFF_CACHE_DIR=bin/eval-cache/ruff $(eval_venv)/bin/ruff --config eval/pyproject.toml

$(eval_venv)/installed: eval/requirements.txt
	python3 -m venv --clear $(eval_venv)
	$(eval_venv)/bin/pip install --quiet --no-compile --no-deps --disable-pip-version-check --requirement $<
	touch $@

eval: build $(eval_venv)/installed ## Compare houston with a plain tool loop on MODEL; needs Python 3.11
	@$(eval_python) -m evaluation "$(MODEL)" $(ARGS)

eval-check: build $(eval_venv)/installed ## Lint the Python, and test the evaluation with no model
	$(eval_ruff) check eval examples
	$(eval_ruff) format --diff eval examples
	$(eval_python) -m mypy --config-file eval/pyproject.toml --cache-dir bin/eval-cache/mypy eval/evaluation examples/*/*.py
	$(eval_python) -m pytest --quiet eval
