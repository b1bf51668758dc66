package refusal_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/houston/houston/internal/domain/refusal"
	"github.com/houston/houston/internal/store/stream"
)

func TestAWriteInDoubtIsToldFromOneThatFailed(t *testing.T) {
	doubt := refusal.Of(fmt.Errorf("%w: %w", stream.ErrOutcomeUnknown, stream.ErrUnavailable))
	if doubt.Status != http.StatusBadGateway || doubt.Message != "engine unavailable" || doubt.Code != "" || !strings.Contains(doubt.Detail, "same Idempotency-Key") {
		t.Errorf("a write in doubt: %#v", doubt)
	}
	if failed := refusal.Of(stream.ErrUnavailable); failed.Status != http.StatusServiceUnavailable || failed.Code != "pool_unavailable" || failed.RetryAfter <= 0 {
		t.Errorf("a write that failed: %#v", failed)
	}
}
