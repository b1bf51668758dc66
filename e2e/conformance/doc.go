// Package conformance holds every SDK to the worker protocol. Its tests need the build tag conformance: see README.md.
package conformance
