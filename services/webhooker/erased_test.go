package webhooker

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/houston/houston/internal/domain/deliveries"
	"github.com/houston/houston/internal/ops/pace"
	"github.com/houston/houston/internal/store/blob"
	"github.com/houston/houston/internal/store/stream"
	"github.com/houston/houston/internal/testkit/natstest"
	"github.com/houston/houston/pkg/events/eventsv1"
)

func TestDeliveryOpenedAfterAnErasureIsFreedUnsent(t *testing.T) {
	t.Parallel()
	receiver := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the webhook was sent") }))
	defer receiver.Close()
	m := newRig(t, natstest.Start(t, 1), "").mission(receiver.URL, "")
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()

	partition := m.log.Partition(0)
	inHand, err := partition.At(ctx, m.complete("private").Position)
	erasure := m.inbox.Erase(&eventsv1.Erased{MissionId: m.id})
	late := &service{log: m.log, keys: m.keys, now: time.Now}
	if err := errors.Join(err, partition.Purge(ctx, m.agent.Guard(), erasure.Position), partition.Purge(ctx, m.agent.LaneGuard(1), erasure.Position), late.open(ctx, inHand)); err != nil {
		t.Fatal(err)
	}
	opened, err := deliveries.Head(ctx, m.log, m.key(1))
	if err != nil {
		t.Fatal(err)
	}

	m.start()
	for ; !errors.Is(err, stream.ErrNotFound); _, err = deliveries.Head(ctx, m.log, m.key(1)) {
		if !pace.Pause(ctx, 10*time.Millisecond) {
			t.Fatal("the delivery was never freed")
		}
	}
	if body, err := m.log.Blobs.Get(ctx, opened.GetBody()); !errors.Is(err, blob.ErrLost) {
		t.Errorf("its body is %s: %v", body, err)
	}
}
