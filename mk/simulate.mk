.PHONY: simulate simulate-bugs fuzz

simulation := ./services/gateway/internal/simulation

# A simulation uses one processor, so each gets a process and seeds of its own. One mission means one world.
simulate: ## Simulate a million missions under seeded faults; takes SEED, MISSIONS, JOBS, and EVENTS=1 to print them all
	go test -trimpath -c -o bin/simulation.test $(simulation)
	@seed=$(or $(SEED),$$(date +%s)) missions=$(or $(MISSIONS),1000000) jobs=$(or $(JOBS),$$(getconf _NPROCESSORS_ONLN)); \
	[ $$missions -gt 1 ] || jobs=1; \
	echo "SEED=$$seed MISSIONS=$$missions JOBS=$$jobs"; \
	seq -f %.0f $$seed 1000000 $$((seed + (jobs - 1) * 1000000)) | GOMAXPROCS=1 GOGC=400 xargs -P $$jobs -I {} bin/simulation.test -test.run '^TestSimulation$$' -test.v \
		-seed {} -missions $$(((missions + jobs - 1) / jobs)) $(if $(EVENTS),-events)

simulate-bugs: ## Plant each known bug in the product, and show that the simulation catches it; takes SEED
	go test -trimpath -count=1 -timeout 0 -v $(simulation) -run Planted -all-bugs $(if $(SEED),-seed $(SEED))

fuzz: ## Run each fuzz test for FUZZTIME (10s); ONLY picks them by package or name
	@status=0; for found in $$(git grep -o --untracked '^func Fuzz[A-Za-z0-9]*' -- '*_test.go' | sed 's|/[^/]*:func |:|' | grep -E '$(ONLY)'); do \
		echo "$$found"; go test -trimpath ./$${found%:*} -run '^$$' -fuzz "^$${found#*:}\$$" -fuzztime $(or $(FUZZTIME),10s) || status=1; \
	done; exit $$status
