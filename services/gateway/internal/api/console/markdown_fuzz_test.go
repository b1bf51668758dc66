package console

import (
	"regexp"
	"strings"
	"testing"
)

// markup matches the tags that an answer may have. A div is a part.
var markup = regexp.MustCompile(`</?(p|br|hr|h[1-6]|em|strong|del|code|pre|blockquote|ul|ol|li|table|thead|tbody|tr|th|td|a|div)` +
	`( (href="(?i:https?:|mailto:)[^"<>]*"|(start|align|class|id|rel|target|tabindex)="[\w -]*"))*>`)

// An answer ends up the same however it was streamed, and has no other markup than that. A ¶ stands for enough text to begin a new part.
func FuzzMarkdown(f *testing.F) {
	for _, seed := range []string{
		"# Title\n\n1. *a* `b`\n   > ~~c~~\n\n|a|b|\n|-|:-:|\n|<img src=x>|![i](https://example.com/i)|\n", "[a](javascript:x) <https://example.com> www.example.com",
		"[1]: https://example.com/a\n\n[1]: https://example.com/b\n", "[1]: https://example.com\n¶[1](https://example.com/other)", "See [1].¶[1]: https://example.com\n===\n",
		"See [1] and [2].¶```\n¶[1]: https://example.com\n```\n[2]: https://example.com \"[1]\"\n",
	} {
		f.Add(seed, uint8(0))
	}
	f.Fuzz(func(t *testing.T, text string, piece uint8) {
		if len(text) > 400 || strings.Count(text, "¶") > 5 {
			return
		}
		p, sofar := new(prose), ""
		for i, character := range []rune(text) {
			if sofar += strings.ReplaceAll(string(character), "¶", strings.Repeat("\n\nSome words", shortPart/12)+"\n\n"); i%(1+int(piece%16)) == 0 {
				drawn(p, sofar, true)
			}
		}
		html, whole := drawn(p, sofar, false), drawn(new(prose), sofar, false)
		if brief := strings.NewReplacer("<p>Some words</p>\n", ""); html != whole {
			t.Fatalf("streamed, it is\n%s\nand whole\n%s", brief.Replace(html), brief.Replace(whole))
		} else if rest := markup.ReplaceAllString(html, ""); strings.ContainsAny(rest, "<>") {
			t.Fatalf("it has other markup: %s", brief.Replace(html))
		}
	})
}
