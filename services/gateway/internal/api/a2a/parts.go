package a2a

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/houston/houston/internal/domain/refusal"
	"github.com/houston/houston/pkg/api"
)

// sentPart is a part of either version. 0.3 has kind and file, where 1.0 has the rest of a file's fields.
type sentPart struct {
	Kind string          `json:"kind"`
	Text *string         `json:"text"`
	Data json.RawMessage `json:"data"`
	File struct {
		Bytes    *string `json:"bytes"`
		URI      string  `json:"uri"`
		Name     string  `json:"name"`
		MimeType string  `json:"mimeType"`
	} `json:"file"`
	Raw       *string `json:"raw"`
	URL       string  `json:"url"`
	Filename  string  `json:"filename"`
	MediaType string  `json:"mediaType"`
}

// readParts joins a message's texts, and attaches its files and data. A gateway fetches nothing,
// so a file by URL becomes a line of the text, for the agent to fetch if it can.
func readParts(parts []sentPart) (input string, attachments []api.Attachment, err error) {
	var texts []string
	for i, part := range parts {
		switch text, file, err := part.read(); {
		case err != nil:
			return "", nil, refusal.Invalid("invalid params: part %d %v", i, err)
		case file == nil:
			texts = append(texts, text)
		default:
			attachments = append(attachments, *file)
		}
	}
	return strings.Join(texts, "\n"), attachments, nil
}

// read gives a text or a file. Its errors follow the part's number.
func (p sentPart) read() (string, *api.Attachment, error) {
	encoded, link := cmp.Or(p.Raw, p.File.Bytes), strings.TrimSpace(cmp.Or(p.URL, p.File.URI))
	file := &api.Attachment{Name: cmp.Or(p.Filename, p.File.Name), MediaType: cmp.Or(p.MediaType, p.File.MimeType)}
	var kinds []string
	// Some clients write null for what a part lacks, so that is data only if there is nothing else.
	isData := p.Data != nil && (string(p.Data) != "null" || (p.Text == nil && encoded == nil && link == ""))
	for kind, has := range map[string]bool{"text": p.Text != nil, "data": isData, "file": encoded != nil || link != ""} {
		if has {
			kinds = append(kinds, kind)
		}
	}
	switch kind := strings.ToLower(p.Kind); {
	case kind != "" && kind != "text" && kind != "data" && kind != "file":
		return "", nil, fmt.Errorf("is of the unknown kind %.40q (want text|file|data)", p.Kind)
	case kind == "text" && p.Text != nil:
		return *p.Text, nil, nil
	case len(kinds) != 1 || (encoded != nil && link != ""):
		return "", nil, errors.New("must have exactly one of a text, data, a file's bytes and a file's URL")
	case kind != "" && kind != kinds[0]:
		return "", nil, fmt.Errorf("is of kind %s, and has no '%[1]s'", kind)
	case p.Text != nil:
		return *p.Text, nil, nil
	case isData:
		file.Name, file.MediaType, file.Data = cmp.Or(file.Name, "data.json"), cmp.Or(file.MediaType, "application/json"), p.Data
		return "", file, nil
	case encoded != nil:
		return "", file, decodeBytes(*encoded, file)
	case strings.EqualFold(link[:min(len(link), len("data:"))], "data:"):
		return "", file, decodeDataURL(link[len("data:"):], file)
	}
	return strings.Join(strings.Fields(fmt.Sprintf("Linked file: %s %s %s", file.Name, file.MediaType, link)), " "), nil, nil
}

var toStandardBase64 = strings.NewReplacer("-", "+", "_", "/")

// decodeBytes takes base64 as protobuf's JSON does: in either alphabet, padded or not.
func decodeBytes(encoded string, file *api.Attachment) (err error) {
	if file.Data, err = base64.RawStdEncoding.DecodeString(toStandardBase64.Replace(strings.TrimRight(encoded, "=\r\n"))); err != nil {
		return errors.New("has a file whose bytes are not base64")
	}
	return nil
}

func decodeDataURL(rest string, file *api.Attachment) error {
	header, escaped, found := strings.Cut(rest, ",")
	content, err := url.PathUnescape(escaped)
	if !found || err != nil {
		return errors.New("has a malformed data: URL")
	}
	mediaType, isBase64 := strings.CutSuffix(strings.ToLower(header), ";base64")
	if file.MediaType, file.Data = cmp.Or(file.MediaType, mediaType), []byte(content); isBase64 {
		return decodeBytes(content, file)
	}
	return nil
}
