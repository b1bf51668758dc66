.PHONY: test-model model-files

# The three tests each run a server on one thread.
test-model: bin/sdk-python-venv/installed ## Test on real models, served by llama.cpp and Ollama; needs Python 3.11, micromamba, curl and jq
	cd e2e && $(go_test) -count=1 -v -parallel 3 -tags model ./model $(ARGS)

model-files: ## Install the servers and convert the models of test-model ahead of time
	for model in $$(grep -o 'HuggingFaceTB/[^"]*' e2e/model/rig_test.go); do e2e/model/serve $$model || exit; done
