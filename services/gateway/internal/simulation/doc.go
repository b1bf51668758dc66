// Package simulation runs gateways' real code, with modelled runners, workers and clients, on a log in memory and a
// virtual clock. One seed decides every delay, crash and request. It has only tests: see docs/internals/simulation.md.
package simulation
