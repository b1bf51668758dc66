.PHONY: bench bench-scale bench-check

# The package for this platform holds the binary. Its install script only reports the install.
restate = $(firstword $(wildcard bench/peers/node_modules/@restatedev/restate-server-*/bin/restate-server))

bench/peers/node_modules: bench/peers/package-lock.json
	cd bench/peers && npm ci --ignore-scripts --no-audit --no-fund && touch node_modules

.PHONY: bin/bench
bin/bench:
	cd bench && go build -trimpath -o ../bin/bench .

bench: bin/bench bench/peers/node_modules ## Compare with Restate and DBOS; needs npm and PostgreSQL
	@bin/bench compare --restate "$(restate)" $(ARGS)

bench-scale: bin/bench build ## Measure streaming, memory, queues, waits and a million stored missions
	@bin/bench scale --binary bin/houston $(ARGS)

bench-check: ## Check, in seconds, that both benchmarks still run
	out=$$($(MAKE) --no-print-directory bench ARGS="--rounds 1 --round 200ms --clients 1,256"); status=$$?; printf '%s\n' "$$out"; \
		[ $$status = 0 ] || exit $$status; \
		printf '%s\n' "$$out" | tail -n 1 | jq -en 'input | all(.throughputRatio, .latencyRatio; type == "number")' >/dev/null || \
		{ echo "the last line is not JSON with throughputRatio and latencyRatio" >&2; exit 1; }
	$(MAKE) bench-scale ARGS="--shrink 200"

.PHONY: test-group-commit
test-group-commit: ## Run the store's tests, and the fault test, with every write grouped
	$(grouped) $(go_test) -count=1 ./internal/store/... ./services/runner
	$(grouped) $(MAKE) chaos

# The variable makes a test of the log fail if the -X had no effect.
grouped = HOUSTON_TEST_GROUPED=1 GOFLAGS="$$(go env GOFLAGS) '-ldflags=-w -X=github.com/houston/houston/internal/store/stream.groupCommit=always'"
