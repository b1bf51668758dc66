// Package chaos runs a cluster of real processes under seeded faults, and checks what its clients
// saw. Its tests need the build tag chaos: see docs/internals/faults.md.
package chaos
