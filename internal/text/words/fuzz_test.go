package words_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/houston/houston/internal/text/words"
)

func FuzzOf(f *testing.F) {
	for _, seed := range []string{"Straße, STRASSE 12", "東京タワーへ go", "ﬁn ❤️ e\u0301", "İı ǅ ς"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		found := words.Of(text)
		if !slices.IsSorted(found) || len(slices.Compact(slices.Clone(found))) != len(found) || slices.Contains(found, "") {
			t.Fatalf("got %+q", found)
		}
		// A search for any word that a text was found to have finds that text.
		for _, word := range found {
			if !words.Within(text, words.Of(word)) {
				t.Fatalf("%+q is searched for as %+q", word, words.Of(word))
			}
		}
		if !words.Within("before "+text+"\nafter", found) || strings.ContainsAny(strings.Join(found, ""), " \nABC") {
			t.Fatalf("%+q depend on their neighbours, or are not folded", found)
		}
	})
}
