.PHONY: test-browser

test-browser: build chat-example ## Drive the console and examples/chat in headless Chromium; needs Node.js; SCREENSHOTS=DIR saves pictures
	cd e2e/browser && npm ci --no-audit --no-fund && npx tsc
	cd e2e/browser && SCREENSHOTS=$(abspath $(SCREENSHOTS)) node --test-reporter=spec console.test.js
