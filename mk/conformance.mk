.PHONY: test-conformance conformance-agent-go

conformance_sdks := $(if $(AGENT),,$(or $(SDK),go python typescript))
conformance_agents := $(abspath $(or $(AGENT),$(conformance_sdks:%=bin/conformance/%)))

# The cases mostly wait, so many more run at once than there are processors.
test-conformance: $(conformance_sdks:%=conformance-agent-%) ## Hold the SDKs to the worker protocol; takes SDK, RUN, and AGENT for an SDK of your own
	cd e2e && go test -trimpath -tags conformance -count=1 -timeout 10m -parallel 12 ./conformance $(if $(RUN),-run '/$(RUN)') -agents '$(conformance_agents)'

conformance-agent-go:
	cd e2e && go build -trimpath -o ../bin/conformance/go ./conformance/goagent
