package media

import (
	"context"
	"errors"
	"strings"
	"testing"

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
