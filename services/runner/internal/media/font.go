package media

import (
	"cmp"

	"github.com/ledongthuc/pdf"
)

// font is a PDF's, with the widths of its glyphs in thousandths of its size.
type font struct {
	encoding pdf.TextEncoding
	// codeSize is how many bytes name a glyph.
	codeSize int
	widths   map[int]float64
	usual    float64
}

const maxCode = 0xFFFF

func newFont(stored pdf.Value) *font {
	described := &pdf.Font{V: stored}
	f := &font{encoding: described.Encoder(), codeSize: 1, widths: map[int]float64{}, usual: 500}
	if stored.Key("Subtype").Name() == "Type0" {
		f.readComposite(stored.Key("DescendantFonts").Index(0))
		return f
	}
	unit, first := cmp.Or(stored.Key("FontMatrix").Index(0).Float64()*1000, 1), described.FirstChar()
	for i, width := range described.Widths() {
		f.widths[first+i] = width * unit
	}
	return f
}

// readComposite reads a list whose entries are "first [width…]" or "first last width".
func (f *font) readComposite(stored pdf.Value) {
	f.codeSize, f.usual = 2, cmp.Or(stored.Key("DW").Float64(), 1000)
	list := stored.Key("W")
	for i := 0; i < list.Len(); i += 2 {
		first, next := int(list.Index(i).Int64()), list.Index(i+1)
		for j := range next.Len() {
			f.widths[first+j] = next.Index(j).Float64()
		}
		if next.Kind() != pdf.Array {
			width := list.Index(i + 2).Float64()
			for code := max(first, 0); code <= min(int(next.Int64()), maxCode); code++ {
				f.widths[code] = width
			}
			i++
		}
	}
}

// measure gives the width of some text at a size of 1, and the number of its glyphs.
func (f *font) measure(codes string) (width float64, glyphs int) {
	for ; len(codes) >= f.codeSize; codes, glyphs = codes[f.codeSize:], glyphs+1 {
		code := int(codes[0])
		if f.codeSize == 2 {
			code = code<<8 | int(codes[1])
		}
		glyph, listed := f.widths[code]
		if !listed {
			glyph = f.usual
		}
		width += glyph / 1000
	}
	return width, glyphs
}
