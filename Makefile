# A workspace merges versions, and could hide a module that does not build by itself.
export GOWORK := off

# A folder that already holds the pinned tools may be given: make lint TOOLS_BIN=DIR
TOOLS_BIN := bin/tools
tools := $(abspath $(TOOLS_BIN))

# Every module but the tools', and those of them that `make test` covers.
modules := . $(patsubst %/go.mod,%,$(wildcard */go.mod))
tested := $(filter . e2e,$(modules))
race := $(if $(filter 1,$(RACE)),-race)
# Tests mostly wait, so on a small machine more of them run at once than it has processors. The race detector leaves less room.
overlap := $(shell [ "$$(getconf _NPROCESSORS_ONLN)" -gt 3 ] || echo $(if $(race),-parallel 4,-p 4 -parallel 6))
# Where tests have the harness, the product runs in other processes, so only its binary gets the race detector.
# GOGC speeds up the linker and the tests. The harness keeps it from the product.
go_test = GOGC=400 HOUSTON_TEST_RACE=$(RACE) go test -trimpath -timeout 20m $(overlap) $(if $(race),$$([ -d harness ] || echo -race))

# $(call in,MODULES,COMMAND) runs the command in each module, and fails at the end if any run did.
in = @status=0; for module in $(1); do (cd $$module && echo "$$module: $(2)" && $(2)) || status=1; done; exit $$status

.DEFAULT_GOAL := help
.PHONY: help build run test $(tested:%=test-in-%) test-serial test-long test-interop lint generate check-generated check-tidy

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / {printf "  %-16s %s\n", $$1, $$2}' $(MAKEFILE_LIST)

build: ## Build bin/houston
	go build -trimpath -o bin/houston ./cmd/houston

run: build ## Build and start the server; ARGS adds flags
	bin/houston serve $(ARGS)

# A test that builds another binary, or takes about ten seconds or more, has a name that ends in _Long.
# One target skips what the other runs, so each test is in exactly one of them.
long := '_Long$$'

# The modules are tested side by side. What they share is compiled first, or each would compile it.
test: ## Run all but the long tests; needs only Go; RACE=1 adds the race detector
	@GOGC=400 go list -trimpath $(race) -export ./cmd/houston >/dev/null
	@$(MAKE) --no-print-directory --keep-going --jobs $(tested:%=test-in-%) test-serial

# These tests do one thing at a time, so the race detector would only slow them down.
sequential := . ./pkg/events ./internal/domain/schema ./services/gateway/internal/simulation
matrix := ^TestEveryRouteAsEveryCaller$$

test-in-e2e:
	cd e2e && $(go_test) -count=1 -skip $(long) ./...

test-in-.:
	$(go_test) -count=1 -skip $(long)'|$(matrix)' $$(go list ./... | grep -vxF "$$(go list $(sequential))")

test-serial: race :=
test-serial:
	$(go_test) -count=1 -skip $(long) $(sequential)
	$(go_test) -count=1 -run '$(matrix)' ./services/gateway

# $(call having,TEXT) is the module's packages with that text in a test. Linking the others would take longer than running these.
having = $$(grep -rl --include='*_test.go' --exclude-dir=e2e $(1) . | sed 's|/[^/]*$$||' | sort -u)

test-long: ## Run the tests whose names end in _Long; needs git; takes RACE=1
	$(call in,$(tested),$(go_test) -count=1 -run $(long) $(call having,_Long))

test-interop: $(tools)/nats ## Test against other people's servers and clients; needs jq, promtool, Python 3.11, and Node.js 22 or later
	$(call in,$(dir $(wildcard e2e/interop/package.json e2e/interop/*/package.json)),npm ci --no-audit --no-fund)
	$(call in,$(tested),HOUSTON_TEST_TOOLS=$(tools) $(go_test) -count=1 -tags interop -run ^TestInterop $(call having,^func.TestInterop))

# The linter caches findings with their paths. With another checkout's, it cannot read the files' exemptions.
lint: export GOLANGCI_LINT_CACHE := $(CURDIR)/bin/lint-cache
lint: $(tools)/golangci-lint $(tools)/buf ## Run golangci-lint, which includes go vet, and buf's checks
	$(call in,$(modules),$(tools)/golangci-lint run --allow-serial-runners ./...)
	cd proto && $(tools)/buf lint && $(tools)/buf format --diff --exit-code

generators := $(tools)/buf $(tools)/protoc-gen-go $(tools)/protoc-gen-connect-go $(tools)/templ
console := services/gateway/internal/api/console
buf_generate := cd proto && PATH="$(tools):$$PATH" buf generate

generate: $(generators) ## Regenerate the code of proto/ and of the console's templates
	$(buf_generate)
	cd $(console) && $(tools)/templ generate

# Generating into an empty folder leaves the checkout alone, and shows files that should be gone.
check-generated: $(generators) ## Fail if the generated code is not current
	@fresh=$$(mktemp -d) && trap 'rm -rf "$$fresh"' EXIT && mkdir "$$fresh/proto" && \
	($(buf_generate) --output "$$fresh/proto") && \
	mkdir -p "$$fresh/$(console)" && cp go.mod "$$fresh" && cp $(console)/*.templ "$$fresh/$(console)" && \
	(cd "$$fresh/$(console)" && $(tools)/templ generate) && \
	for file in $$(git ls-files '*.pb.go' '*.connect.go' '*_templ.go'; cd "$$fresh" && find . -name '*.go'); do \
		cmp "$$file" "$$fresh/$$file" || { echo "$$file is not current: run make generate"; exit 1; }; \
	done

check-tidy: ## Fail if a go.mod or go.sum is not tidy
	$(call in,$(modules) $(dir $(wildcard tools/*/go.mod)),go mod tidy -diff)

# Each tool has a module of its own, so that none raises another's versions or the product's.
install_tool = cd $(<D) && GOBIN=$(tools) go install -trimpath tool
ifeq ($(origin TOOLS_BIN),file)
$(tools)/buf $(tools)/golangci-lint $(tools)/templ $(tools)/nats: $(tools)/%: tools/%/go.mod
	$(install_tool) && touch $@
$(tools)/protoc-gen-go $(tools)/protoc-gen-connect-go: tools/protoc-gen/go.mod
	$(install_tool) && touch $@
endif

-include mk/*.mk
