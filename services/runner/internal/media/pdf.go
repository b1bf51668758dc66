package media

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/ledongthuc/pdf"
)

// maxText is about how many bytes of a PDF's text are read.
const maxText = 4 << 20

// Document is what can be read of a PDF.
type Document struct {
	Pages int
	// Text has a heading for each page. It is empty for a scan.
	Text string
}

// ErrNoText is for a reader that can use nothing but the text.
const ErrNoText Flaw = "it holds no text, and may be a scan"

// ReadPDF takes the text out of a PDF.
func ReadPDF(ctx context.Context, data []byte) (Document, error) {
	answer, err := decodeApart(ctx, jobPDF, data)
	return answer.Document, err
}

// PDFText is [ReadPDF] for a reader that can use nothing but the text.
func PDFText(ctx context.Context, data []byte) (string, error) {
	document, err := ReadPDF(ctx, data)
	if err == nil && document.Text == "" {
		err = ErrNoText
	}
	return document.Text, err
}

func readPDF(data []byte) (Document, Flaw) {
	// The library wants the exact header of a version before 2.0, and nothing after the last marker.
	data = bytes.TrimLeft(data, padding)
	copy(data, "%PDF-1.7\n")
	if end := bytes.LastIndex(data, []byte("%%EOF")); end >= 0 {
		data = data[:end+len("%%EOF")]
	}
	file, err := pdf.NewReader(bytes.NewReader(data), int64(len(data)))
	if errors.Is(err, pdf.ErrInvalidPassword) || (err != nil && strings.Contains(err.Error(), "encryption")) {
		return Document{}, "it is encrypted"
	} else if err != nil || file.NumPage() <= 0 {
		return Document{}, errDamaged
	}
	var text strings.Builder
	began, pages := time.Now(), file.NumPage()
	for number := 1; number <= pages; number++ {
		if text.Len() > maxText || (text.Len() > 0 && time.Since(began) > maxTime/2) {
			fmt.Fprintf(&text, "[Pages %d to %d were not read: the PDF is too long.]", number, pages)
			break
		}
		page := file.Page(number)
		if page.V.IsNull() {
			break
		}
		if words := pageText(page, maxText-text.Len()); words != "" {
			fmt.Fprintf(&text, "[Page %d]\n%s\n\n", number, words)
		}
	}
	return Document{Pages: pages, Text: strings.TrimSpace(text.String())}, ""
}
