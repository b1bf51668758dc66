package console

import (
	"bytes"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/a-h/templ"
	"github.com/yuin/goldmark/parser"
)

// prose draws an answer as a row of parts. As the answer grows, only the last is drawn and sent again,
// and any that a link's definition changes. The zero value is ready to use.
type prose struct {
	// parts are final but for the last. Those have settled bytes of the text, and so many characters.
	parts               []*prosePart
	settled, characters int
	links               answerLinks
	// size and growing are those of the text when it was last drawn, and ending its last bytes.
	size    int
	growing bool
	ending  string
}

type prosePart struct {
	id   string
	from opening
	// start and end bound its text.
	start, end int
	// divided says that the next part goes on within one of its blocks.
	divided bool
	// html is its element, which has the content. Sought and hid are as [partLinks] had them then.
	html, content string
	plain         bool
	sought        map[string]string
	hid           map[string]bool
	// defined are the labels that it is the first to define, and linked those that it uses with no definition hidden.
	defined, linked []string
}

// markdown returns safe HTML for a text that does not change, or false if it is to be shown plain.
func markdown(source string) (string, bool) {
	parts := new(prose).draw("", []byte(source), false)
	if len(parts) == 1 {
		return parts[0].content, !parts[0].plain
	}
	var html strings.Builder
	for _, part := range parts {
		html.WriteString(part.html)
	}
	return html.String(), true
}

// fragments gives the parts as siblings in a parent. The first has the id.
func (p *prose) fragments(id, parent, after string, text []byte, growing bool) (fragments []fragment) {
	for _, part := range p.draw(id, text, growing) {
		fragments, after = append(fragments, fragment{ID: part.id, Parent: parent, After: after, HTML: part.html}), part.id
	}
	return fragments
}

// draw takes the same text each time, with more at its end. It starts again if the end that it knew is gone.
func (p *prose) draw(id string, text []byte, growing bool) []*prosePart {
	const endingSize = 16
	if p.parts == nil || len(text) < p.size || string(text[p.size-len(p.ending):p.size]) != p.ending {
		*p = prose{parts: []*prosePart{{id: id}}, links: answerLinks{map[string]string{}, map[string]bool{}}}
	} else if len(text) == p.size && growing == p.growing {
		return p.parts
	}
	p.size, p.growing, p.ending = len(text), growing, string(text[max(len(text)-endingSize, 0):])
	if rest := text[p.settled:]; p.characters+utf8.RuneCount(rest) > messageLength {
		text = append(slices.Clip(text[:p.settled]), clip(string(rest), messageLength-p.characters)...)
	}

	changed, before := len(p.parts)-1, maps.Clone(p.links.urls)
	for _, label := range p.parts[changed].defined { // A line may since have become a heading, or a table's.
		delete(p.links.urls, label)
	}
	p.divide(id, text)
	for _, part := range p.parts[changed:] {
		source := part.source(text)
		if growing && part.end == len(text) { // An address may be half written.
			source = source[:bytes.LastIndexByte(source, '\n')+1]
		}
		part.defined = p.links.learn(source, part.from)
	}
	redefined := !maps.Equal(before, p.links.urls)
	clear(p.links.used)
	for i, part := range p.parts {
		if i >= changed || (redefined && differs(part.sought, p.links.urls)) {
			part.sought = map[string]string{}
			part.linked = part.draw(text, answerLinks{urls: p.links.urls})
		}
		for _, label := range part.linked {
			p.links.used[label] = true
		}
	}
	for _, part := range p.parts {
		if differs(part.hid, p.links.used) {
			part.draw(text, p.links)
		}
	}
	return p.parts
}

// differs reports whether what a part noted of some labels is no longer so.
func differs[T comparable](noted, now map[string]T) bool {
	for label, then := range noted {
		if now[label] != then {
			return true
		}
	}
	return false
}

// divide cuts the last part for as long as it is too long.
func (p *prose) divide(id string, text []byte) {
	for {
		last := p.parts[len(p.parts)-1]
		length, next := cutPart(last.from, text[p.settled:])
		if last.end = len(text); length == 0 {
			return
		}
		last.end, last.divided = p.settled+length, next.joined
		p.settled, p.characters = last.end, p.characters+utf8.RuneCount(text[last.start:last.end])
		part := &prosePart{from: next, start: p.settled}
		if id != "" {
			part.id = id + "-part-" + strconv.Itoa(len(p.parts))
		}
		p.parts = append(p.parts, part)
	}
}

func (part *prosePart) source(text []byte) []byte {
	return append([]byte(part.from.lead), text[part.start:part.end]...)
}

// draw gives the labels that the part links to.
func (part *prosePart) draw(text []byte, all answerLinks) (linked []string) {
	links := &partLinks{
		Context: parser.NewContext(), answerLinks: all, room: definitionSize + linkGrowth*(part.end-part.start), sought: part.sought, hid: map[string]bool{},
	}
	content, safe := convert(part.source(text), part.from, links)
	tag := `<div class="prose`
	if part.plain = !safe; part.plain {
		tag, content = tag+" plain", templ.EscapeString(string(text[part.start:part.end]))
	}
	if part.from.joined {
		tag += " joined"
	}
	if part.divided {
		tag += " divided"
	}
	if part.end < len(text) {
		tag += " settled"
	}
	if part.id != "" {
		tag += `" id="` + templ.EscapeString(part.id)
	}
	tag += `">`
	part.html, part.hid = tag+content+"</div>", links.hid
	part.content = part.html[len(tag):][:len(content)]
	return links.linked
}
