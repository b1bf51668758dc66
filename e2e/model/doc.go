// Package model runs the built binary against real model servers. Its tests need the build tag
// model: see docs/guides/local-models.md.
package model
