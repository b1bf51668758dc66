package console

import (
	"bytes"
	"regexp"
	"slices"
	"strings"

	"github.com/microcosm-cc/bluemonday"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/renderer/html"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"
)

// The parser's time grows with the square of some inputs, so a text past any of these stays plain.
const (
	maxMarkdown = 64 << 10
	// maxMarks bounds the brackets, stars and the like of one paragraph, and the nesting of one line.
	maxMarks = 2000
	// maxCells bounds a text's lines times its most columns or deepest nesting, since short rows
	// are padded and each line is tried against every open list.
	maxCells = 50_000
)

// nesting matches the indents and marks that put a line in lists and quotes.
var nesting = regexp.MustCompile(`^(?:\s*(?:>|[-+*]\s|\d+[.)]\s))*`)

// converter has no parser for HTML, which therefore stays text. Nor has it one for link definitions,
// which would hide a line such as "[error]: timeout", and repeat a long URL at each use.
var converter = goldmark.New(
	goldmark.WithParser(parser.NewParser(
		parser.WithBlockParsers(without(parser.DefaultBlockParsers(), parser.NewHTMLBlockParser())...),
		parser.WithInlineParsers(without(parser.DefaultInlineParsers(), parser.NewRawHTMLParser())...),
		parser.WithASTTransformers(util.Prioritized(imagesToLinks{}, 0)),
	)),
	goldmark.WithExtensions(extension.Strikethrough, extension.Linkify, extension.NewTable(extension.WithTableCellAlignMethod(extension.TableCellAlignAttribute))),
	goldmark.WithRendererOptions(html.WithHardWraps()),
)

func without[T any](parsers []util.PrioritizedValue, unwanted T) []util.PrioritizedValue {
	return slices.DeleteFunc(parsers, func(p util.PrioritizedValue) bool { return p.Value == any(unwanted) })
}

// sanitizer passes no image, id, class or style, and only links that name their site.
var sanitizer = bluemonday.NewPolicy().
	AllowElements(strings.Fields("p br hr h1 h2 h3 h4 h5 h6 em strong del code pre blockquote ul ol li table thead tbody tr th td")...).
	AllowAttrs("start").Matching(bluemonday.Integer).OnElements("ol").
	AllowAttrs("align").Matching(regexp.MustCompile(`^(left|center|right)$`)).OnElements("th", "td").
	AllowAttrs("href").OnElements("a").
	AllowURLSchemes("http", "https", "mailto").RequireNoReferrerOnLinks(true).AddTargetBlankToFullyQualifiedLinks(true)

// markdown returns safe HTML, or false for a text that is to be shown plain.
func markdown(source string) (string, bool) {
	var converted bytes.Buffer
	if !affordable(source) || converter.Convert([]byte(source), &converted) != nil {
		return "", false
	}
	return sanitizer.SanitizeReader(&converted).String(), true
}

func affordable(source string) bool {
	if len(source) > maxMarkdown {
		return false
	}
	lines, columns, marks := 0, 0, 0
	for line := range strings.Lines(source) {
		if strings.Trim(line, " \t\r\n") == "" {
			marks = 0
		}
		for _, mark := range "[*_>~`<-+" {
			marks += strings.Count(line, string(mark))
		}
		depth := len(nesting.FindString(line))
		if lines, columns = lines+1, max(columns, depth, strings.Count(line, "|")); max(marks, depth) > maxMarks || lines*columns > maxCells {
			return false
		}
	}
	return true
}

// imagesToLinks keeps an image from being fetched, which would tell its host what its URL holds.
type imagesToLinks struct{}

func (imagesToLinks) Transform(document *ast.Document, _ text.Reader, _ parser.Context) {
	var images []*ast.Image
	_ = ast.Walk(document, func(node ast.Node, entering bool) (ast.WalkStatus, error) {
		if image, is := node.(*ast.Image); is && entering {
			images = append(images, image)
		}
		return ast.WalkContinue, nil
	})
	for _, image := range images {
		link := ast.NewLink()
		link.Destination = image.Destination
		link.AppendChild(link, ast.NewString([]byte("Image: ")))
		for image.HasChildren() {
			link.AppendChild(link, image.FirstChild())
		}
		image.Parent().ReplaceChild(image.Parent(), image, link)
	}
}
