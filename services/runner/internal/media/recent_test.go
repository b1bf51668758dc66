package media

import (
	"context"
	"crypto/sha256"
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/houston/houston/internal/testkit/samples"
)

// No decoder can run under a context that has ended.
func TestAFileIsDecodedOnce(t *testing.T) {
	t.Parallel()
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	document, image := samples.PDF("Decoded once."), samples.PNG(2001, 7)
	for _, ctx := range []context.Context{t.Context(), ended} {
		if text, err := PDFText(ctx, document); !strings.HasSuffix(text, "Decoded once.") {
			t.Errorf("the PDF gave %q: %v", text, err)
		}
		if shrunk, err := FitImage(ctx, image); shrunk.Width != maxSide {
			t.Errorf("the image is %d wide: %v", shrunk.Width, err)
		}
		if _, err := ReadPDF(ctx, document[:99]); !errors.Is(err, errDamaged) {
			t.Errorf("a part of the PDF gave %v", err)
		}
	}
}

func TestAnswersGoWhenUnusedOrCrowdedOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a, large := &answers{room: 2 << 20, life: time.Minute}, decoded{Image: Image{Data: make([]byte, 1<<20)}}
		has := func(key byte) bool {
			_, found := a.find([sha256.Size]byte{key})
			return found
		}
		a.keep([sha256.Size]byte{1}, large)
		a.keep([sha256.Size]byte{2}, large)
		has(1)
		if a.keep([sha256.Size]byte{3}, large); has(2) || !has(3) {
			t.Error("the one that was used least recently is not the one that went")
		}
		time.Sleep(40 * time.Second)
		has(1)
		if time.Sleep(40 * time.Second); has(3) || !has(1) {
			t.Error("time does not count from the last use")
		}
	})
}
