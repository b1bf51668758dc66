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

// The parser's time grows with the square of some inputs, so a part past any of these stays plain.
const (
	// maxMarks bounds the brackets, stars and the like of one paragraph, and maxDepth the nesting of one line.
	maxMarks, maxDepth = 2000, 200
	// maxCells bounds a part's lines times its most columns or deepest nesting, since short rows
	// are padded and each line is tried against every open list.
	maxCells = 20_000
)

// nesting matches the indents and marks that put a line in lists and quotes.
var nesting = regexp.MustCompile(`^(?:\s*(?:>|[-+*]\s|\d+[.)]\s))*`)

// blockParsers has none for HTML, which therefore stays text.
func blockParsers() parser.Option {
	return parser.WithBlockParsers(without(parser.DefaultBlockParsers(), parser.NewHTMLBlockParser())...)
}

var converter = goldmark.New(
	goldmark.WithParser(parser.NewParser(
		blockParsers(),
		parser.WithInlineParsers(without(parser.DefaultInlineParsers(), parser.NewRawHTMLParser())...),
		parser.WithInlineParsers(util.Prioritized(definitions{}, 0)),
		parser.WithParagraphTransformers(util.Prioritized(definitions{}, 0)),
		parser.WithASTTransformers(util.Prioritized(imagesToLinks{}, 0)),
	)),
	goldmark.WithExtensions(extension.Strikethrough, extension.Linkify, extension.NewTable(extension.WithTableCellAlignMethod(extension.TableCellAlignAttribute))),
	goldmark.WithRendererOptions(html.WithHardWraps()),
)

// outliner finds the blocks that converter does, and nothing within them.
var outliner = parser.NewParser(blockParsers(), parser.WithParagraphTransformers(util.Prioritized(extension.NewTableParagraphTransformer(), 0)))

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

// convert returns a part as safe HTML, or false if it is to be shown plain.
func convert(source []byte, from opening, links *partLinks) (string, bool) {
	if !shapely(string(source)) || !sparse(string(source)) {
		return "", false
	}
	document := converter.Parser().Parse(text.NewReader(source), parser.WithContext(links))
	from.renumber(document)
	var converted bytes.Buffer
	if converter.Renderer().Render(&converted, source, document) != nil {
		return "", false
	}
	// These come after the sanitizer, so no text can have them. A wide table scrolls, and must do so by keyboard too.
	safe := strings.ReplaceAll(sanitizer.SanitizeReader(&converted).String(), "<table>", `<table tabindex="0">`)
	return strings.TrimSpace(strings.Replace(safe, "<li>", `<li class="resumed">`, from.items)), true
}

// shapely reports whether a text's blocks are cheap to parse.
func shapely(source string) bool {
	lines, columns := 0, 0
	for line := range strings.Lines(source) {
		depth := len(nesting.FindString(line))
		if lines, columns = lines+1, max(columns, depth, strings.Count(line, "|")); depth > maxDepth || lines*columns > maxCells {
			return false
		}
	}
	return true
}

// sparse reports whether what is within them is.
func sparse(source string) bool {
	marks := 0
	for line := range strings.Lines(source) {
		if strings.Trim(line, " \t\r\n") == "" {
			marks = 0
		}
		for _, mark := range "[*_>~`<-+" {
			marks += strings.Count(line, string(mark))
		}
		if marks > maxMarks {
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
