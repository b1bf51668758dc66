package console

import (
	"strings"
	"testing"
)

func TestMarkdown(t *testing.T) {
	const link = `rel="noreferrer noopener" target="_blank"`
	for source, want := range map[string]string{
		"**a** `<b>`":                         "<p><strong>a</strong> <code>&lt;b&gt;</code></p>",
		"one\r\ntwo":                          "<p>one<br>\ntwo</p>",
		"<script>alert(1)</script>":           "<p>&lt;script&gt;alert(1)&lt;/script&gt;</p>",
		"a <img src=x onerror=y> b":           "<p>a &lt;img src=x onerror=y&gt; b</p>",
		"[a](JavaScript:alert(1))":            "<p>a</p>",
		"[error]: timeout":                    "<p>[error]: timeout</p>",
		"[a]\n\n[a]: /long":                   "<p>[a]</p>\n<p>[a]: /long</p>",
		"[a](/console/sign-out)":              "<p>a</p>",
		"[a](https://example.com)":            `<p><a href="https://example.com" ` + link + `>a</a></p>`,
		"![a](https://example.com/p.png)":     `<p><a href="https://example.com/p.png" ` + link + `>Image: a</a></p>`,
		"```js\" id=\"state\nunfinished <tag": "<pre><code>unfinished &lt;tag\n</code></pre>",
	} {
		if got, _ := markdown(source); strings.TrimSpace(got) != want {
			t.Errorf("%q gives %q, want %q", source, got, want)
		}
	}
}

func TestCostlyMarkdownStaysPlain(t *testing.T) {
	for name, source := range map[string]string{
		"long":             strings.Repeat("word ", maxMarkdown),
		"nested":           strings.Repeat("[", 5000),
		"deep":             "\n" + strings.Repeat("1. ", 1000),
		"deep and tall":    "\n" + strings.Repeat("- ", 100) + "x" + strings.Repeat("\n", 1000),
		"only looks blank": strings.Repeat(strings.Repeat("*a_ ", 200)+"\n\u00a0\n", 6),
		"wide":             strings.Repeat("|a", 900) + "\n" + strings.Repeat("|-", 900) + "\n" + strings.Repeat("x\n", 900),
	} {
		html := htmlOf(entryView(&entry{kind: kindText, text: []byte("<b>" + source)}))
		if !strings.Contains(html, `class="prose plain">&lt;b&gt;`) {
			t.Errorf("%s: got %.100s", name, html)
		}
	}
}
