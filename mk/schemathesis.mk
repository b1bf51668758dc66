.PHONY: test-openapi

bin/schemathesis/installed: e2e/interop/schemathesis/requirements.txt
	python3 -m venv --clear $(@D)
	$(@D)/bin/pip install --quiet --no-compile --no-deps --disable-pip-version-check --requirement $<
	touch $@

test-openapi: bin/schemathesis/installed ## Send requests that schemathesis makes from /openapi.json; needs Python 3.11; takes SEED and EXAMPLES
	cd e2e && $(go_test) -count=1 -v -tags schemathesis ./interop/schemathesis $(if $(SEED),-seed $(SEED)) $(if $(EXAMPLES),-examples $(EXAMPLES))
