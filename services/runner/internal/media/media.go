// Package media makes images and PDFs fit for a model.
//
// They are strangers' files, and a small one can cost a decoder any time, memory or stack. So all
// but a look at the header happens in a process of its own, which is killed at its limits.
package media

import (
	"bytes"
	"net/http"
	"strings"
)

// PDF is the media type of a PDF.
const PDF = "application/pdf"

// TypeOf judges a file by its first bytes, since a declared type is often wrong.
func TypeOf(data []byte) string {
	if bytes.HasPrefix(bytes.TrimLeft(data, padding), []byte("%PDF-")) {
		return PDF
	}
	mediaType, _, _ := strings.Cut(http.DetectContentType(data), ";")
	return mediaType
}

// padding is what careless servers put before a PDF.
const padding = "\uFEFF \t\r\n"

// IsImage is true of the types that every vendor takes.
func IsImage(mediaType string) bool {
	return mediaType == "image/png" || mediaType == "image/jpeg" || mediaType == "image/gif" || mediaType == "image/webp"
}

// Showable reports whether a file is one that a model may take in its own form.
func Showable(data []byte) bool {
	mediaType := TypeOf(data)
	return mediaType == PDF || IsImage(mediaType)
}
