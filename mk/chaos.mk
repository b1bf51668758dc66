.PHONY: chaos chaos-unguarded chaos-figures

chaos_test := cd e2e && go test -trimpath -tags chaos -count=1 -timeout 0 -v ./chaos

chaos: ## Run a cluster under seeded faults and check its history; takes SEED, MISSIONS, FAULTS and ONLY
	$(chaos_test) -skip Unguarded $(if $(SEED),-seed $(SEED)) $(if $(MISSIONS),-missions $(MISSIONS)) $(if $(FAULTS),-faults $(FAULTS)) $(if $(ONLY),-only $(ONLY))

chaos-unguarded: ## Show that those checks catch a build with no append guard
	$(chaos_test) -run Unguarded

chaos-figures: ## Time a runner's and a worker's takeover, a cancel and the loss of a NATS node
	$(chaos_test) -run '^$$' -bench . -benchtime 1x
