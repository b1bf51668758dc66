package console

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestMarkdown(t *testing.T) {
	const link = `rel="noreferrer noopener" target="_blank"`
	for source, want := range map[string]string{
		"**a** `<b>`":                             "<p><strong>a</strong> <code>&lt;b&gt;</code></p>",
		"one\r\ntwo":                              "<p>one<br>\ntwo</p>",
		"<script>alert(1)</script>":               "<p>&lt;script&gt;alert(1)&lt;/script&gt;</p>",
		"a <img src=x onerror=y> b":               "<p>a &lt;img src=x onerror=y&gt; b</p>",
		"[a](JavaScript:alert(1))":                "<p>a</p>",
		"[error]: timeout":                        "<p>[error]: timeout</p>",
		"[a]\n\n[a]: /long":                       "<p>[a]</p>\n<p>[a]: /long</p>",
		"[a][1]\n\n[1]: https://example.com":      `<p><a href="https://example.com" ` + link + `>a</a></p>`,
		"[B]: <https://example.com> 'Title'\n[b]": `<p><a href="https://example.com" ` + link + `>b</a></p>`,
		"`[1]`\n[1]: https://example.com":         "<p><code>[1]</code><br>\n" + `[1]: <a href="https://example.com" ` + link + `>https://example.com</a></p>`,
		"[a]\n```\n[a]: https://example.com":      "<p>[a]</p>\n<pre><code>[a]: https://example.com\n</code></pre>",
		"[a]\n[a]: javascript:alert(1)":           "<p>[a]<br>\n[a]: javascript:alert(1)</p>",
		"[a](/console/sign-out)":                  "<p>a</p>",
		"[a](https://example.com)":                `<p><a href="https://example.com" ` + link + `>a</a></p>`,
		"![a](https://example.com/p.png)":         `<p><a href="https://example.com/p.png" ` + link + `>Image: a</a></p>`,
		"```js\" id=\"state\nunfinished <tag":     "<pre><code>unfinished &lt;tag\n</code></pre>",
	} {
		if got, _ := markdown(source); strings.TrimSpace(got) != want {
			t.Errorf("%q gives %q, want %q", source, got, want)
		}
	}
}

func TestCostlyMarkdownStaysPlain(t *testing.T) {
	for name, source := range map[string]string{
		"nested":           strings.Repeat("[", 5000),
		"deep":             "\n" + strings.Repeat("1. ", 1000),
		"deep and tall":    "\n" + strings.Repeat("- ", 100) + "x" + strings.Repeat("\n", 1000),
		"only looks blank": strings.Repeat(strings.Repeat("*a_ ", 200)+"\n\u00a0\n", 6),
		"wide":             strings.Repeat("|a", 900) + "\n" + strings.Repeat("|-", 900) + "\n" + strings.Repeat("x\n", 900),
	} {
		if html := drawn(new(prose), "<b>"+source, false); !strings.Contains(html, `class="prose plain`) || strings.Contains(html, "<b>") || len(html) > 2*len(source) {
			t.Errorf("%s: got %.100s", name, html)
		}
	}
}

func drawn(p *prose, text string, growing bool) string {
	var html strings.Builder
	for _, f := range p.fragments("entry", "", "", []byte(text), growing) {
		html.WriteString(f.HTML)
	}
	return html.String()
}

func numbered(format string, size int) string {
	var text strings.Builder
	for i := 1; text.Len() < size; i++ {
		fmt.Fprintf(&text, format, i)
	}
	return text.String()
}

// longAnswers have an item "N." in each of their lines, rows or paragraphs.
func longAnswers(size int) map[string]string {
	return map[string]string{
		"paragraphs": numbered("## Part\n\nSome **bold** words and `code` about item %d. They go on for a line or so.\n\n", size),
		"table":      "Look:\n| Name | Total |\n| --- | --: |\n" + numbered("| item %d. | **12.50** |\n", size),
		"list":       numbered("1. item %d.\n   - a detail\n", size),
		"code":       "```go\n" + numbered("# item %d.\n\n", size) + "```\n",
		"nested":     "3. Run:\n   > ~~~\n" + numbered("   > # item %d.\n", size) + "   > ~~~\n1. Next\n",
		"one line":   numbered("item\u00a0%d. ", size),
		"links":      numbered("See [item %[1]d.][%[1]d] for more than this short line has room to say about it.\n\n", size/3) + numbered("[%[1]d]: https://example.com/%[1]d\n", size/8),
	}
}

func TestALongAnswerKeepsItsBlocksAcrossParts(t *testing.T) {
	answers := longAnswers(30_000)
	for name, want := range map[string]string{
		"paragraphs": `^(<div[^>]*>(<h2>Part</h2>\s*|<p>Some <strong>[^\n]*so.</p>\s*|<p>END</p>)+</div>)+$`,
		"table":      `^<div[^>]*><p>Look:</p></div>(<div[^>]*><table tabindex="0">\s<thead>\s<tr>\s<th>Name</th>(?s:.*?)</table>\s*(<p>END</p>)?</div>)+(<div[^>]*><p>END</p></div>)?$`,
		"list":       `<div class="prose joined[^>]*><ol start="\d+">\s<li>item`,
		"code":       `^(<div[^>]*><pre><code>[^<]*</code></pre>\s*(<p>END</p>)?</div>)+(<div[^>]*><p>END</p></div>)?$`,
		"nested":     `(?s)<ol start="3">\s<li class="resumed">\s<blockquote>\s<pre><code># item.*<li>Next</li>`,
		"one line":   `^(<div[^>]*>(<p>([^<]|<br>)*</p>\s*)+</div>)+$`,
		"links":      `^<div[^>]*><p>See <a href="https://example.com/1"`,
	} {
		html := drawn(new(prose), answers[name]+"\nEND", false)
		if !regexp.MustCompile(want).MatchString(html) || strings.Count(html, "<div") < 3 || strings.Contains(html, "<h1>") || !strings.Contains(html, "END</p>") {
			t.Errorf("%s: got %.300s … %s", name, html, html[len(html)-300:])
		}
		if items := regexp.MustCompile(`item.\d+\.`); !slices.Equal(items.FindAllString(html, -1), items.FindAllString(answers[name], -1)) {
			t.Errorf("%s: an item is lost, or comes twice", name)
		}
		for _, match := range regexp.MustCompile(`<ol start="(\d+)">\s<li>item (\d+)`).FindAllStringSubmatch(html, -1) {
			if match[1] != match[2] {
				t.Errorf("%s: item %s has the number %s", name, match[2], match[1])
			}
		}
	}
}

// streamed gives the bytes that a page is sent of an answer that comes in pieces of a size, and how it ends up.
func streamed(answer string, piece int) (sent int, html string) {
	p, text, before := new(prose), []byte(answer), map[string]string{}
	for end := piece; end < len(text)+piece; end += piece {
		var changed []fragment
		changed, before = differences(before, p.fragments("entry", "", "", text[:min(end, len(text))], end < len(text)))
		for _, f := range changed {
			sent += len(f.HTML)
		}
	}
	return sent, drawn(p, answer, false)
}

func TestAStreamedAnswerCostsInLineWithItsLength(t *testing.T) {
	long := longAnswers(120_000)
	for name, answer := range longAnswers(30_000) {
		short, _ := streamed(answer, 1000)
		sent, html := streamed(long[name], 1000)
		if sent > 6*short {
			t.Errorf("%s: four times the text takes %d bytes in place of %d", name, sent, short)
		}
		if html != drawn(new(prose), long[name], false) {
			t.Errorf("%s comes out otherwise than if it had arrived whole", name)
		}
	}
}

func TestAnyTextIsCutWithNothingLost(t *testing.T) {
	pieces := []string{"\n", "\n\n", "- ", "1. ", "> ", "  ", "\t", "```", "|a|b|\n|-|-|\n", "é", "word ", "===\n", "[1]", "[1]: https://example.com\n", "\r\n", "-\n"}
	rapid.Check(t, func(t *rapid.T) {
		var text strings.Builder
		for range rapid.IntRange(1, 6).Draw(t, "runs") {
			run := strings.Join(rapid.SliceOfN(rapid.SampledFrom(pieces), 1, 6).Draw(t, "run"), "")
			text.WriteString(strings.Repeat(run, 1+rapid.SampledFrom([]int{0, 9000}).Draw(t, "size")/len(run)))
		}
		end := 0
		for _, part := range new(prose).draw("entry", []byte(text.String()), false) {
			if part.start != end || part.end <= part.start || part.end-part.start > longPart || len(part.from.lead) > maxLead {
				t.Fatalf("after %d comes a part from %d to %d", end, part.start, part.end)
			}
			end = part.end
		}
		if end != text.Len() {
			t.Fatalf("the parts end at %d of %d", end, text.Len())
		}
	})
}

func TestALongAddressThatIsUsedOftenDoesNotSwellThePage(t *testing.T) {
	source := strings.Repeat("[1] ", 40_000) + "\n\n[1]: https://example.com/" + strings.Repeat("a", 1900)
	if html := drawn(new(prose), strings.ReplaceAll(source, "[1] [1] ", "[1] and "), false); len(html) > 12*len(source) || !strings.Contains(html, "<a href") {
		t.Errorf("%d bytes became %d", len(source), len(html))
	}
}

func TestAnAnswerIsClippedAndMayBeTakenBack(t *testing.T) {
	p, long := new(prose), strings.Repeat("é", messageLength)
	if html := drawn(p, long+"é", true); strings.Count(html, "é") != messageLength || !strings.HasSuffix(html, "é…</p></div>") {
		t.Errorf("it ends in %s", html[len(html)-40:])
	}
	if html := drawn(p, "short", false); html != drawn(new(prose), "short", false) {
		t.Errorf("got %.100s", html)
	}
}

func BenchmarkAnswer(b *testing.B) {
	for _, size := range []int{50_000, 100_000, 199_000} {
		for name, answer := range longAnswers(size) {
			for manner, piece := range map[string]int{"ended": len(answer), "streamed": 200} {
				b.Run(fmt.Sprintf("%s/%s/%d", manner, name, size), func(b *testing.B) {
					for b.Loop() {
						sent, _ := streamed(answer, piece)
						b.ReportMetric(float64(sent), "bytes-sent")
					}
				})
			}
		}
	}
}
