version: "2"
run:
  build-tags: [conformance, interop, containers, chaos, browser, model, schemathesis]
linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - errorlint
    - gocritic
    - gosec
    - misspell
    - modernize
    - nilerr
    - nolintlint
    - revive
    - unconvert
    - usestdlibvars
    - usetesting
  settings:
    gosec:
      excludes:
        - G104 # errcheck's job.
        - G115 # Counters cross between protobuf's unsigned types and int, far below any overflow.
        - G204 # Running the operator's programs is the product.
        - G304 # Files are read at paths that the operator gives.
        - G404 # Jitter needs no secure randomness; ids use crypto/rand.
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    presets: [std-error-handling]
    paths: [node_modules]
    rules:
      # Tests hold made-up secrets, and reach only servers and files of their own.
      - path: _test\.go
        linters: [gosec]
formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/houston/houston]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
