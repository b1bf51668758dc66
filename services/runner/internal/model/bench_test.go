package model

import (
	"slices"
	"testing"

	"github.com/houston/houston/internal/testkit/mockmodel"
	"github.com/houston/houston/pkg/runtimes/runtimetest"
)

// BenchmarkTurn is an answer of 1,000 pieces over loopback, the mock server's work included.
func BenchmarkTurn(b *testing.B) {
	pieces := slices.Repeat([]string{"word "}, 1000)
	runtime, _ := serve(b, func(_ *mockmodel.Request, a *mockmodel.Answer) { a.Text(pieces...) })
	for _, format := range mockmodel.Formats {
		b.Run(format, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if _, err := runtime.Run(b.Context(), runtimetest.New(command(format, "hi"))); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
