package e2e

import (
	"testing"

	"github.com/houston/houston/e2e/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }
