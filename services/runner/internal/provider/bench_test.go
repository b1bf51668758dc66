package provider_test

import (
	"testing"

	"github.com/houston/houston/internal/testkit/mockmodel"
	"github.com/houston/houston/pkg/events/eventsv1"
)

type counter struct{ pieces int }

func (c *counter) Text(piece string) error { c.pieces += min(len(piece), 1); return nil }
func (*counter) Thinking(string) error     { return nil }
func (*counter) Count(*eventsv1.Usage)     {}
func (*counter) Hold(int) error            { return nil }

// BenchmarkToken gives the cost of one streamed token, the mock's share included.
func BenchmarkToken(b *testing.B) {
	for _, format := range mockmodel.Formats {
		b.Run(format, func(b *testing.B) {
			server := mockmodel.New(func(_ *mockmodel.Request, a *mockmodel.Answer) {
				for range b.N {
					a.Text("word ")
				}
			})
			defer server.Close()
			b.ReportAllocs()
			var got counter
			if _, err := newClient(format, server.BaseURL(format)).Stream(b.Context(), ask("hi"), &got); err != nil || got.pieces != b.N {
				b.Fatalf("%d of %d tokens arrived: %v", got.pieces, b.N, err)
			}
		})
	}
}
