package mockmodel

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"image"
	_ "image/gif"  // For image.Decode.
	_ "image/jpeg" // For image.Decode.
	_ "image/png"  // For image.Decode.
	"net/http"
	"slices"
	"strings"

	_ "golang.org/x/image/webp" // For image.Decode.
)

// File is an image or a PDF in a message.
type File struct {
	MediaType string
	Data      []byte
	// Width and Height are an image's.
	Width, Height int
}

// Files returns those of all messages, in order.
func (r *Request) Files() (files []File) {
	for _, m := range r.Messages {
		files = append(files, m.Files...)
	}
	return files
}

// wireFile has the fields of a part that is a file, in any format.
type wireFile struct {
	Source struct {
		Type, Data string
		MediaType  string `json:"media_type"`
	}
	ImageURL any `json:"image_url"`
	Detail   string
	Filename string
	FileData string `json:"file_data"`
	File     *wireFile
}

// add appends a message, with the files among its parts.
func (r *Request) add(m Message, parts content) error {
	for _, p := range parts {
		url, isImage, err := p.dataURL(r.Format)
		if err != nil {
			return err
		} else if url == "" {
			continue
		}
		if m.Role != "user" && (m.Role != "tool" || r.Format == Chat) {
			return fmt.Errorf("a message with role %q holds only text", m.Role)
		}
		file, err := decodeFile(url, isImage)
		if err != nil {
			return err
		}
		m.Files = append(m.Files, file)
	}
	r.Messages = append(r.Messages, m)
	return nil
}

// dataURL is "" for a part that is no file.
func (p part) dataURL(format string) (url string, isImage bool, _ error) {
	switch kind := format + " " + p.Type; {
	case (kind == Anthropic+" image" || kind == Anthropic+" document") && p.Source.Type == "base64":
		url = "data:" + p.Source.MediaType + ";base64," + p.Source.Data
	case kind == Responses+" input_image" && p.Detail != "":
		url, _ = p.ImageURL.(string)
	case kind == Responses+" input_file" && strings.HasSuffix(p.Filename, ".pdf"):
		url = p.FileData
	case kind == Chat+" image_url":
		fields, _ := p.ImageURL.(object)
		url, _ = fields["url"].(string)
	case kind == Chat+" file" && p.File != nil && strings.HasSuffix(p.File.Filename, ".pdf"):
		url = p.File.FileData
	case !strings.Contains(p.Type, "image") && !strings.Contains(p.Type, "file") && p.Type != "document":
		return "", false, nil
	}
	if url == "" {
		return "", false, fmt.Errorf("a part of type %q is unknown, or lacks a field", p.Type)
	}
	return url, strings.Contains(p.Type, "image"), nil
}

func decodeFile(url string, isImage bool) (File, error) {
	head, encoded, _ := strings.Cut(url, ";base64,")
	mediaType, isData := strings.CutPrefix(head, "data:")
	data, err := base64.StdEncoding.DecodeString(encoded)
	file := File{MediaType: mediaType, Data: data}
	switch {
	case err != nil || !isData:
		return file, errors.New("a file must be base64, in a data URL")
	case mediaType != http.DetectContentType(data) || isImage == (mediaType == "application/pdf"):
		return file, errors.New("the data does not match its media type")
	case !isImage:
		return file, nil
	case len(encoded) > 5<<20:
		return file, errors.New("image exceeds 5 MB maximum")
	}
	decoded, _, err := image.Decode(bytes.NewReader(data))
	if err != nil {
		return file, errors.New("could not process image")
	}
	file.Width, file.Height = decoded.Bounds().Dx(), decoded.Bounds().Dy()
	return file, nil
}

// checkFiles has Anthropic's limits, which are the least.
func (r *Request) checkFiles() error {
	files, side := r.Files(), 8000
	if len(files) > 20 {
		side = 2000
	}
	if len(files) > 100 || (len(files) > 0 && len(r.Body) > 32_000_000) || slices.ContainsFunc(files, func(f File) bool { return max(f.Width, f.Height) > side }) {
		return errors.New("the files are too many or too large")
	}
	return nil
}
