//go:build !(linux && amd64)

package skew

// Works says whether clocks can be moved on this system.
const Works = false
