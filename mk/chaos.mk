.PHONY: chaos chaos-unguarded chaos-figures power-cuts power-cuts-quick

chaos_test := cd e2e && go test -trimpath -tags chaos -count=1 -timeout 0 -v ./chaos

chaos: ## Run a cluster under seeded faults and check its history; takes SEED, MISSIONS, FAULTS, ONLY and UPGRADE=false
	$(chaos_test) -skip 'Unguarded|PowerCuts' $(if $(SEED),-seed $(SEED)) $(if $(MISSIONS),-missions $(MISSIONS)) $(if $(FAULTS),-faults $(FAULTS)) $(if $(ONLY),-only $(ONLY)) $(if $(UPGRADE),-upgrade=$(UPGRADE))

chaos-unguarded: ## Show that those checks catch a build with no append guard
	$(chaos_test) -run Unguarded

chaos-figures: ## Time takeovers, a restart, a cancel, the loss of a NATS node and a gateway that is cut off; takes BENCH
	$(chaos_test) -run '^$$' -bench '$(or $(BENCH),.)' -benchtime 1x

power-cuts: ## Cut the power of serve, of one NATS server and of three, under load; needs FUSE; takes SEED and CUTS
	$(chaos_test) -run PowerCuts -parallel 1 -cuts $(or $(CUTS),20) $(if $(SEED),-seed $(SEED))

power-cuts-quick: ## Two cuts each of serve and of one server, under fewer agents
	$(chaos_test) -run PowerCuts -parallel 2 $(if $(SEED),-seed $(SEED))
