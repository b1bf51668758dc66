.PHONY: test-containers

test-containers: ## Test the cluster and the compose file in containers; needs Docker
	cd containers && go test -trimpath -count=1 -v -timeout 20m -tags containers ./...
