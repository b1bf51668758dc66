.PHONY: bench bench-syncs bench-python bench-scale bench-check bench-python-lint

# The package for this platform holds the binary. Its install script only reports the install.
restate = $(firstword $(wildcard bench/peers/node_modules/@restatedev/restate-server-*/bin/restate-server))

bench/peers/node_modules: bench/peers/package-lock.json
	cd bench/peers && npm ci --ignore-scripts --no-audit --no-fund && touch node_modules

.PHONY: bin/bench
bin/bench:
	cd bench && go build -trimpath -o ../bin/bench .

bench: bin/bench bench/peers/node_modules ## Compare with Restate and DBOS; needs npm and PostgreSQL
	@bin/bench compare --restate "$(restate)" $(ARGS)

bench-syncs: bin/bench bench/peers/node_modules ## Trace how many syncs houston and each peer wait for; also needs strace
	@bin/bench syncs --restate "$(restate)" $(ARGS)

bench_venv := bin/bench-venv

$(bench_venv)/installed: bench/python/requirements.txt
	python3 -m venv --clear $(bench_venv)
	$(bench_venv)/bin/pip install --quiet --no-compile --no-deps --disable-pip-version-check --requirement $<
	touch $@

bench-python: bin/bench bench/peers/node_modules $(bench_venv)/installed ## Compare a Python worker with Restate's and DBOS's Python SDKs; also needs Python 3.11
	@bin/bench steps --python $(bench_venv)/bin/python $(if $(STEPS),--steps $(STEPS))
	@bin/bench compare --python $(bench_venv)/bin/python --restate "$(restate)" --contenders houston,restate,restate-granian,dbos --workloads steps --clients 1,64 $(ARGS)

eval-check: bench-python-lint

bench-python-lint: $(bench_venv)/installed bin/eval-venv/installed
	$(eval_ruff) check bench/python
	$(eval_ruff) format --diff bench/python
	MYPYPATH=sdk/python/src $(eval_venv)/bin/mypy --config-file eval/pyproject.toml --python-executable $(bench_venv)/bin/python --cache-dir bin/eval-cache/bench bench/python

bench-scale: bin/bench build ## Measure streaming, memory, queues, waits and a million stored missions
	@bin/bench scale --binary bin/houston $(ARGS)

bench-check: ## Check, in seconds, that the benchmarks still run
	out=$$($(MAKE) --no-print-directory bench ARGS="--rounds 1 --round 200ms --clients 1,256"); status=$$?; printf '%s\n' "$$out"; \
		[ $$status = 0 ] || exit $$status; \
		printf '%s\n' "$$out" | tail -n 1 | jq -en 'input | all(.throughputRatio, .latencyRatio; type == "number")' >/dev/null || \
		{ echo "the last line is not JSON with throughputRatio and latencyRatio" >&2; exit 1; }
	$(MAKE) bench-python STEPS=100 ARGS="--rounds 1 --round 200ms --clients 1,8"
	$(MAKE) bench-scale ARGS="--shrink 200"

.PHONY: test-group-commit
test-group-commit: ## Run the store's tests, and the fault test, with every write grouped
	$(grouped) $(go_test) -count=1 ./internal/store/... ./services/runner
	$(grouped) $(MAKE) chaos UPGRADE=false

# The variable makes a test of the log fail if the -X had no effect.
grouped = HOUSTON_TEST_GROUPED=1 GOFLAGS="$$(go env GOFLAGS) '-ldflags=-w -X=github.com/houston/houston/internal/store/stream.groupCommit=always'"
