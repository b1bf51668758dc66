// Package samples makes images and PDFs for tests.
package samples

import (
	"bytes"
	"fmt"
	"image"
	"image/png"
	"strings"
)

// PNG is a black image.
func PNG(width, height int) []byte {
	var encoded bytes.Buffer
	_ = png.Encode(&encoded, image.NewGray(image.Rect(0, 0, width, height))) // A buffer takes any image.
	return encoded.Bytes()
}

// PDF has a page for each text, which must not hold a parenthesis or a backslash.
func PDF(pages ...string) []byte {
	objects, kids := []string{"<</Type/Catalog/Pages 2 0 R>>", ""}, ""
	for _, text := range pages {
		kids += fmt.Sprintf("%d 0 R ", len(objects)+1)
		objects = append(objects, fmt.Sprintf("<</Type/Page/Parent 2 0 R/Contents %d 0 R>>", len(objects)+2),
			Stream("", "BT /F 12 Tf 14 TL 72 720 Td ("+strings.ReplaceAll(text, "\n", ") Tj T* (")+") Tj ET"))
	}
	objects[1] = fmt.Sprintf("<</Type/Pages/Kids[%s]/Count %d/MediaBox[0 0 612 792]/Resources<<%s>>>>", kids, len(pages), Fonts)
	return PDFOf(objects...)
}

// Fonts is the entry of a PDF's resources that names the font F.
const Fonts = "/Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica/Encoding/WinAnsiEncoding>>>>"

// Stream is an object of a PDF, with some more entries in its dictionary.
func Stream(entries, content string) string {
	return fmt.Sprintf("<<%s/Length %d>>\nstream\n%s\nendstream", entries, len(content), content)
}

// PDFOf numbers objects from 1, which is the catalog.
func PDFOf(objects ...string) []byte {
	file, table := []byte("%PDF-1.4\n"), "0000000000 65535 f \n"
	for i, object := range objects {
		table += fmt.Sprintf("%010d 00000 n \n", len(file))
		file = fmt.Appendf(file, "%d 0 obj\n%s\nendobj\n", i+1, object)
	}
	return fmt.Appendf(file, "xref\n0 %d\n%strailer\n<</Size %[1]d/Root 1 0 R>>\nstartxref\n%[3]d\n%%%%EOF\n", len(objects)+1, table, len(file))
}
