package console

import (
	"bytes"
	"strings"
	"unicode/utf8"

	"github.com/yuin/goldmark/ast"
	table "github.com/yuin/goldmark/extension/ast"
	"github.com/yuin/goldmark/text"
)

// In bytes: a text is cut between blocks once it is over shortPart, and within a block that is over longPart.
// maxLead bounds what a part repeats of the one before.
const shortPart, longPart, maxLead = 2 << 10, 8 << 10, 2 << 10

// opening is how a part goes on with the blocks that the cut before it divided. It is zero between blocks.
type opening struct {
	// lead has the lines that open those blocks again: a list item's mark, a fence, or a table's head.
	lead string
	// numbers has, for each of those that is a list, the number with which it goes on.
	numbers []int
	// items counts the list items that began before, and so show no mark.
	items  int
	joined bool
}

// cutPart gives the length of a text's first part, or 0 if all of it is one. What follows a text never moves
// a cut, so a part is final, and a streamed answer comes out as one that arrived whole.
func cutPart(from opening, rest []byte) (length int, next opening) {
	for _, size := range []int{shortPart, longPart} {
		if len(rest) <= size {
			break
		}
		window := append([]byte(from.lead), rest[:windowOf(rest, size)]...)
		if !shapely(string(window)) {
			return len(window) - len(from.lead), opening{joined: true}
		}
		c := cutter{window: window, floor: len(from.lead)}
		document := outlineOf(window, from)
		if at := c.lineOf(document.LastChild()); at > c.floor && document.ChildCount() > 1 {
			return at - c.floor, opening{}
		} else if size == longPart {
			return c.within(document.LastChild())
		}
	}
	return 0, opening{}
}

// windowOf is the length of the whole lines in a text's first bytes. It takes words or characters of a very long line.
func windowOf(text []byte, size int) int {
	for _, bound := range []byte{'\n', ' '} {
		if end := bytes.LastIndexByte(text[:size], bound) + 1; end > size/2 {
			return end
		}
	}
	for end := size; end > size-utf8.UTFMax; end-- {
		if utf8.RuneStart(text[end]) {
			return end
		}
	}
	return size
}

// outlineOf parses only the blocks of a part.
func outlineOf(source []byte, from opening) ast.Node {
	document := outliner.Parse(text.NewReader(source))
	from.renumber(document)
	return document
}

// renumber has the divided lists count on, even if each item is written "1.".
func (o opening) renumber(document ast.Node) {
	numbers := o.numbers
	for node := document; node != nil && len(numbers) > 0; node = node.FirstChild() {
		if list, is := node.(*ast.List); is {
			list.Start, numbers = numbers[0], numbers[1:]
		}
	}
}

// cutter looks for a cut in a window, whose bytes before floor are a lead.
type cutter struct {
	window []byte
	floor  int
	next   opening
	// lastLead is where the line that was last added to the lead begins in the window, and in the lead.
	lastLead [2]int
}

func (c *cutter) lineAt(position int) int {
	return bytes.LastIndexByte(c.window[:min(max(position, 0), len(c.window))], '\n') + 1
}

func (c *cutter) lineAfter(position int) int {
	line, _, _ := bytes.Cut(c.window[position:], []byte("\n"))
	return min(position+len(line)+1, len(c.window))
}

func (c *cutter) lineOf(node ast.Node) int {
	// A table has the position of the paragraph that it came from.
	for node != nil && (node.Kind() == table.KindTable || node.Kind() == table.KindTableHeader) {
		node = node.FirstChild()
	}
	if node == nil {
		return 0
	}
	return c.lineAt(node.Pos())
}

// markEnd is where a list item's bullet or number ends.
func (c *cutter) markEnd(item *ast.ListItem) int {
	start := min(item.Pos(), len(c.window))
	return start + bytes.IndexByte(c.window[start:], item.Parent().(*ast.List).Marker) + 1
}

// repeat adds to the lead. It replaces the mark of a list item that is on the same line.
func (c *cutter) repeat(from, to int, end string) {
	if c.lastLead[0] == from {
		c.next.lead = c.next.lead[:c.lastLead[1]]
	}
	c.lastLead = [2]int{from, len(c.next.lead)}
	c.next.lead += string(c.window[from:to]) + end
}

// within cuts a block that fills the window: before its last item, row or line, as high up as gives a part of some size.
func (c *cutter) within(node ast.Node) (length int, next opening) {
	c.next.joined = true
	at, least := len(c.window), c.floor+longPart/4
	for ; node != nil && node.Type() == ast.TypeBlock && len(c.next.lead) <= maxLead; node = node.LastChild() {
		first, last := c.lineOf(node), c.lineOf(node.LastChild())
		if lines := node.Lines(); lines.Len() > 0 {
			last = c.lineAt(lines.At(lines.Len() - 1).Start)
		}
		// A cut at its last line leaves the block open. Any other does so only if that line ends the window.
		open := last >= least || c.lineAfter(last) == len(c.window)
		switch node := node.(type) {
		case *ast.List:
			c.next.numbers = append(c.next.numbers, node.Start+node.ChildCount()-1)
		case *ast.ListItem:
			c.repeat(first, c.markEnd(node), "\n")
			c.next.items++
		case *ast.FencedCodeBlock:
			if open {
				c.repeat(first, c.lineAfter(first), "")
			}
		case *table.Table:
			if open {
				c.repeat(first, c.lineAfter(c.lineAfter(first)), "")
			}
		}
		if last >= least {
			at = last
			break
		} else if node.Kind() == table.KindTable {
			break
		}
	}
	if len(c.next.lead) > maxLead || (c.next.lead != "" && !strings.HasSuffix(c.next.lead, "\n")) {
		c.next = opening{joined: true}
	}
	return at - c.floor, c.next
}
