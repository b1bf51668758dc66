// Package containers tests a cluster in Docker: `make test-containers`. It is a module of its own
// so that Docker's libraries raise no version in the product or its other tests.
package containers
