package fetch

import (
	"fmt"
	"mime"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/JohannesKaufmann/html-to-markdown/v2/converter"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/base"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/commonmark"
	"golang.org/x/net/html"
	"golang.org/x/net/html/charset"

	"github.com/houston/houston/services/runner/internal/media"
)

// These keep a page's Markdown in proportion to the page. Each level of a list or quotation is
// repeated on every line in it, and the page's address in every relative link.
const (
	maxIndent = 8
	maxBase   = 256
)

var textual = regexp.MustCompile(`^text/|[/+](json|xml|yaml|javascript|x-ndjson)$`)

// readable returns HTML as Markdown, and other text as it is.
func readable(body []byte, contentType string, address *url.URL) (string, error) {
	mediaType, _, _ := mime.ParseMediaType(contentType)                                       // With an error, it is empty or still good.
	if mediaType == "" || mediaType == "application/octet-stream" || mediaType == media.PDF { // A real PDF never comes here.
		mediaType, _, _ = mime.ParseMediaType(http.DetectContentType(body))
	}
	if !textual.MatchString(mediaType) {
		return "", fmt.Errorf("it is %s, and only text and PDFs can be read", mediaType)
	}
	// With no charset named, the library judges by the first 1024 bytes alone.
	if encoding, _, named := charset.DetermineEncoding(body, contentType); named || !utf8.Valid(body) {
		body, _ = encoding.NewDecoder().Bytes(body) // Decoders replace what is invalid.
	}
	text := strings.TrimPrefix(strings.ToValidUTF8(string(body), "\uFFFD"), "\uFEFF")
	if mediaType != "text/html" && mediaType != "application/xhtml+xml" {
		return text, nil
	}
	return markdown(text, address)
}

func markdown(source string, address *url.URL) (string, error) {
	page, err := html.Parse(strings.NewReader(source))
	if err != nil {
		return "", err
	}
	title := titleOf(page)
	simplify(page, 0)
	c := converter.NewConverter(
		converter.WithPlugins(base.NewBasePlugin(), commonmark.NewCommonmarkPlugin()),
		converter.WithEscapeMode(converter.EscapeModeDisabled),
	)
	for _, tag := range []string{"svg", "template"} {
		c.Register.TagType(tag, converter.TagTypeRemove, converter.PriorityStandard)
	}
	var options []converter.ConvertOptionFunc
	if from := address.String(); len(from) <= maxBase {
		options = append(options, converter.WithDomain(from))
	}
	text, err := c.ConvertNode(page, options...)
	return title + string(text), err
}

func titleOf(page *html.Node) string {
	for node := range page.Descendants() {
		if node.Type == html.ElementNode && node.Data == "title" && node.Namespace == "" && node.FirstChild != nil {
			return "Title: " + strings.Join(strings.Fields(node.FirstChild.Data), " ") + "\n\n"
		}
	}
	return ""
}

// simplify makes an image its description and a table's row a line, and flattens deep nesting.
// The library's own tables are padded to a full grid, which a small page can make vast.
func simplify(parent *html.Node, indent int) {
	for node := range parent.ChildNodes() {
		if node.Type != html.ElementNode {
			continue
		}
		inner := indent
		switch node.Data {
		case "img":
			node.Data = "span"
			for _, attribute := range node.Attr {
				if attribute.Key == "alt" {
					node.AppendChild(&html.Node{Type: html.TextNode, Data: attribute.Val})
				}
			}
		case "tr":
			node.Data = "div"
		case "td", "th":
			node.Data = "span"
			node.AppendChild(&html.Node{Type: html.TextNode, Data: " | "})
		case "blockquote", "ul", "ol":
			if inner++; inner > maxIndent {
				node.Data = "div"
			}
		}
		simplify(node, inner)
	}
}
