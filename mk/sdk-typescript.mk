.PHONY: sdk-typescript-lint sdk-typescript-types test-sdk-typescript conformance-agent-typescript chat-example

ts := sdk/typescript
ts_installed := $(ts)/node_modules/.package-lock.json
ts_built := $(ts)/build/done
ts_sources := $(shell find $(addprefix $(ts)/,src test examples conformance) -type f 2>/dev/null) $(ts)/build.js $(ts)/tsconfig.json

$(ts_installed): $(ts)/package-lock.json
	cd $(ts) && npm ci --ignore-scripts --no-audit --no-fund --loglevel=error

# Compiling is the type check: first of the package, and then of all that uses it.
$(ts_built): $(ts_installed) $(ts_sources)
	cd $(ts) && rm -rf build && node build.js && node node_modules/typescript-native/bin/tsc
	touch $@

# npm install would make this link too, but would build the SDK again under the feet of its tests.
chat-example: $(ts_built)
	mkdir -p examples/chat/node_modules && ln -sfn ../../../$(ts) examples/chat/node_modules/houston

sdk-typescript-lint: chat-example ## Run tsc, eslint and prettier on the TypeScript SDK and examples/chat, and eslint on all other JavaScript; needs Node.js
	node $(ts)/node_modules/typescript-native/bin/tsc --project examples/chat
	$(ts)/node_modules/.bin/eslint --config $(ts)/eslint.config.js examples/chat e2e/browser e2e/interop services
	$(ts)/node_modules/.bin/prettier --config $(ts)/package.json --check --log-level warn 'examples/chat/**/*.{js,css,html,json}'
	cd $(ts) && node schema.js --check && npx eslint && npx prettier --check --log-level warn .

sdk-typescript-types: $(ts_installed) ## Regenerate the TypeScript client's types after a change to openapi.yaml
	cd $(ts) && node schema.js

test-sdk-typescript: build $(ts_built) ## Test the TypeScript SDK, and install it; needs Node.js, git and openssl
	cd $(ts) && node --test --test-concurrency=4 --test-timeout=180000 --test-reporter=spec build/test/*.test.js

conformance-agent-typescript: $(ts_built)
	mkdir -p bin/conformance
	printf '#!/bin/sh\nexec "%s" "%s"\n' "$$(node -p process.execPath)" '$(CURDIR)/$(ts)/build/conformance/agent.js' >bin/conformance/typescript
	chmod +x bin/conformance/typescript
