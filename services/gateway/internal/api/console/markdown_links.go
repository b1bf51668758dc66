package console

import (
	"bytes"
	"regexp"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"
)

// An answer may define so many links. A part may repeat their URLs for a line's worth of bytes, and so many times its own size.
const maxDefinitions, definitionSize, linkGrowth = 1000, 2000, 8

// definition matches a line such as `[1]: https://example.com "Title"`. With any other kind of address, as
// in "[error]: timeout", a line is text.
var definition = regexp.MustCompile(`^[ \t]*\[([^\[\]\n]{1,100})\]:[ \t]*<?((?i:https?://|mailto:)[^\s<>]+)>?(?:[ \t]+["'(].*["')])?\s*$`)

func definitionIn(line []byte) (label, url string, found bool) {
	if len(line) > definitionSize || !bytes.Contains(line, []byte("]:")) {
		return "", "", false
	}
	match := definition.FindSubmatch(line)
	if match == nil {
		return "", "", false
	}
	return util.ToLinkReference(match[1]), string(match[2]), true
}

// answerLinks are the reference links of a whole answer, by label. They follow from its text as it is, and not from how that came.
type answerLinks struct {
	urls map[string]string
	// used are those that some part links to. Only their definitions are hidden, so no address is lost.
	used map[string]bool
}

// learn takes the definitions among a part's whole lines, and gives their labels. The first of a label counts.
func (l answerLinks) learn(source []byte, from opening) (labels []string) {
	if !bytes.Contains(source, []byte("]:")) || !shapely(string(source)) {
		return nil
	}
	_ = ast.Walk(outlineOf(source, from), func(node ast.Node, entering bool) (ast.WalkStatus, error) {
		if entering && (node.Kind() == ast.KindParagraph || node.Kind() == ast.KindTextBlock) {
			for _, line := range node.Lines().Sliced(0, node.Lines().Len()) {
				if label, url, found := definitionIn(line.Value(source)); found && l.urls[label] == "" && len(l.urls) < maxDefinitions {
					l.urls[label], labels = url, append(labels, label)
				}
			}
		}
		return ast.WalkContinue, nil
	})
	return labels
}

// partLinks is the parser's context for one part. It notes what would make that part look otherwise.
type partLinks struct {
	parser.Context
	answerLinks
	room int
	// sought has the URL that it found for each label, if any, and hid whether each label that it defines counted as used.
	sought map[string]string
	hid    map[string]bool
	linked []string
}

func (p *partLinks) Reference(label string) (parser.Reference, bool) {
	url, defined := p.urls[label]
	if p.sought[label] = url; !defined || len(url) > p.room {
		return nil, false
	}
	p.room, p.linked = p.room-len(url), append(p.linked, label)
	return parser.NewReference([]byte(label), []byte(url), nil), true
}

// definitions stands in for goldmark's parser of them, which knows only one part and hides all that look like one.
type definitions struct{}

// Transform hides those that are used.
func (definitions) Transform(paragraph *ast.Paragraph, reader text.Reader, context parser.Context) {
	links, kept := context.(*partLinks), text.NewSegments()
	for _, line := range paragraph.Lines().Sliced(0, paragraph.Lines().Len()) {
		label, url, found := definitionIn(line.Value(reader.Source()))
		if found {
			links.hid[label] = links.used[label]
		}
		if !found || !links.used[label] || links.urls[label] != url {
			kept.Append(line)
		}
	}
	if paragraph.SetLines(kept); kept.Len() == 0 {
		paragraph.Parent().RemoveChild(paragraph.Parent(), paragraph)
	}
}

func (definitions) Trigger() []byte { return []byte{'['} }

// Parse keeps one that is in view from being a use of itself.
func (definitions) Parse(_ ast.Node, block text.Reader, _ parser.Context) ast.Node {
	line, segment := block.PeekLine()
	if _, _, found := definitionIn(line); !found {
		return nil
	}
	block.Advance(1)
	return ast.NewTextSegment(segment.WithStop(segment.Start + 1))
}
