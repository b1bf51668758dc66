package media

import (
	"cmp"
	"math"
	"strings"
	"unicode"

	"github.com/ledongthuc/pdf"
	"golang.org/x/text/unicode/norm"
)

// The library's own plain text runs words together, since a PDF often places them without spaces,
// and skips the forms in which some programs put a whole page. So this follows its operators.

const (
	// wordGap is the part of the font's size from which a gap is a space.
	wordGap      = 0.15
	maxFormDepth = 8
)

// pen writes down a page's text in the order in which it is drawn. Positions are along the baseline
// and across it, in the units of the text's matrix.
type pen struct {
	text strings.Builder
	// room is how many bytes it may write.
	room int
	font *font
	// size is the font's, and scale that of the text's matrix.
	size, scale, spacing, leading float64
	// lineX and y are where the line begins, and x where the next glyph does.
	lineX, x, y float64
	// endX and endY are where the last text ended.
	endX, endY float64
}

func pageText(page pdf.Page, room int) (text string) {
	p := &pen{scale: 1, room: room}
	defer func() {
		if text = strings.TrimSpace(p.text.String()); recover() != nil && text != "" {
			text += "\n[The rest of this page could not be read.]"
		}
	}()
	p.draw(page.V.Key("Contents"), page.Resources(), 0)
	return ""
}

func (p *pen) draw(content, resources pdf.Value, depth int) {
	fonts := map[string]*font{}
	pdf.Interpret(content, func(stack *pdf.Stack, operator string) {
		var last [6]pdf.Value // The operands, from the last to the first.
		for i := 0; stack.Len() > 0; i++ {
			if operand := stack.Pop(); i < len(last) {
				last[i] = operand
			}
		}
		switch operator {
		case "Tf":
			name := last[1].Name()
			if fonts[name] == nil {
				fonts[name] = newFont(resources.Key("Font").Key(name))
			}
			p.font, p.size = fonts[name], last[0].Float64()
		case "Do":
			if form := resources.Key("XObject").Key(last[0].Name()); form.Key("Subtype").Name() == "Form" && depth < maxFormDepth {
				inner := form.Key("Resources")
				if inner.IsNull() {
					inner = resources
				}
				p.draw(form, inner, depth+1)
			}
		case "TJ":
			for i := range last[0].Len() {
				piece := last[0].Index(i)
				p.x -= piece.Float64() / 1000 * p.size * p.scale
				p.show(piece.RawString())
			}
		case "Tj", "'", `"`:
			if operator != "Tj" {
				p.move("T*", last)
			}
			p.show(last[0].RawString())
		default:
			p.move(operator, last)
		}
	})
}

func (p *pen) move(operator string, last [6]pdf.Value) {
	switch operator {
	case "Tc":
		p.spacing = last[0].Float64()
	case "TL":
		p.leading = last[0].Float64()
	case "BT":
		p.scale, p.lineX, p.x, p.y = 1, 0, 0, 0
	case "T*":
		p.x, p.y = p.lineX, p.y-p.leading*p.scale
	case "Td", "TD":
		if operator == "TD" {
			p.leading = -last[0].Float64()
		}
		p.lineX, p.y = p.lineX+last[1].Float64()*p.scale, p.y+last[0].Float64()*p.scale
		p.x = p.lineX
	case "Tm":
		a, b, e, f := last[5].Float64(), last[4].Float64(), last[1].Float64(), last[0].Float64()
		p.scale = cmp.Or(math.Hypot(a, b), 1)
		p.lineX, p.y = (e*a+f*b)/p.scale, (f*a-e*b)/p.scale
		p.x = p.lineX
	}
}

func (p *pen) show(codes string) {
	if codes == "" || p.font == nil {
		return
	}
	text, height := strings.Map(printable, p.font.encoding.Decode(codes)), math.Abs(p.size*p.scale)
	switch gap := p.x - p.endX; {
	case math.Abs(p.y-p.endY) > height/2:
		p.text.WriteByte('\n')
	case (gap > height*wordGap || gap < -height) && !strings.HasPrefix(text, " ") && !strings.HasSuffix(p.text.String(), " "):
		p.text.WriteByte(' ')
	}
	for _, r := range text {
		if p.text.Len() > p.room {
			panic("too much text") // Nothing else stops the library's interpreter.
		}
		if 'ﬀ' <= r && r <= 'ﬆ' { // A search would miss a word with a ligature.
			p.text.WriteString(norm.NFKC.String(string(r)))
		} else {
			p.text.WriteRune(r)
		}
	}
	width, glyphs := p.font.measure(codes)
	p.x += (width*p.size + float64(glyphs)*p.spacing) * p.scale
	p.endX, p.endY = p.x, p.y
}

func printable(r rune) rune {
	if unicode.IsControl(r) && !unicode.IsSpace(r) {
		return -1
	}
	return r
}
