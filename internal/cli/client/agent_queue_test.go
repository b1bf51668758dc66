package client

import (
	"testing"
	"testing/synctest"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	pb "github.com/houston/houston/internal/gen/managev1"
)

func TestAQueueInWords(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ago := func(d time.Duration) *timestamppb.Timestamp { return timestamppb.New(time.Now().Add(-d)) }
		for want, queue := range map[string]*pb.Queue{
			"":             nil,
			"idle":         {},
			"paused, idle": {Paused: true},
			"3 running":    {Running: 3},
			"paused, 1 running, 200 queued, the oldest for 1m30s": {Paused: true, Running: 1, Waiting: 200, Oldest: ago(90500 * time.Millisecond)},
			"1 queued, the oldest for 0s":                         {Waiting: 1, Oldest: ago(-time.Minute)},
		} {
			if got := describeQueue(queue); got != want {
				t.Errorf("got %q, want %q", got, want)
			}
		}
	})
}
