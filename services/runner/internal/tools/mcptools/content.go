package mcptools

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"mime"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/net/html/charset"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/houston/houston/services/runner/internal/media"
	"github.com/houston/houston/services/runner/internal/tools/tool"
)

// maxFiles bounds the images and PDFs of one result, each of which is stored by itself.
const maxFiles = 20

// reading gathers the images and PDFs of a result while its text is written.
type reading struct{ files []tool.File }

// textOf is what a model can read of a result. The call has finished, so no shape is an error.
func (r *reading) textOf(result any) string {
	fields, isObject := result.(object)
	if !isObject {
		return unreadable(result)
	}
	blocks, isList := fields["content"].([]any)
	if !isList && fields["content"] != nil {
		blocks = []any{fields["content"]}
	}
	var parts, texts []string
	for _, block := range blocks {
		members, _ := block.(object)
		if text, ok := members["text"].(string); ok && members["type"] == "text" {
			parts, texts = append(parts, text), append(texts, text)
		} else if text, ok := r.otherContent(members); ok {
			parts = append(parts, text)
		} else {
			parts = append(parts, unreadable(block))
		}
	}
	if structured := fields["structuredContent"]; structured != nil && !repeats(texts, structured) {
		parts = append(parts, encodeExact(structured))
	}
	if rest := without(fields, "content", "isError", "resultType", "_meta"); len(parts) == 0 && len(rest) > 0 {
		return unreadable(rest)
	}
	return strings.Join(parts, "\n")
}

// wrappers are the keys under which servers put a value that is no object: FastMCP's, and that of
// the reference file server.
var wrappers = []string{"result", "content"}

// repeats reports whether a result's texts already say all that its structured content does.
func repeats(texts []string, structured any) bool {
	if slices.ContainsFunc(texts, func(text string) bool { return says(text, structured) }) {
		return true
	}
	switch structured := structured.(type) {
	case []any:
		return len(texts) > 0 && slices.EqualFunc(texts, structured, says)
	case object:
		return len(structured) == 1 && slices.ContainsFunc(wrappers, func(key string) bool {
			return structured[key] != nil && repeats(texts, structured[key])
		})
	}
	return false
}

func says(text string, value any) bool {
	if value == any(text) {
		return true
	}
	decoded, ok := decodeExact([]byte(text))
	return ok && sameValue(decoded, value)
}

// otherContent is the text for a well-formed block of any known type but text.
func (r *reading) otherContent(block object) (text string, ok bool) {
	switch block["type"] {
	case "image", "audio":
		data, ok := decodeBase64(block["data"])
		if !ok {
			return "", false
		}
		return r.binary(block, data), true
	case "resource_link":
		name, _ := block["name"].(string)
		uri, ok := block["uri"].(string)
		text = fmt.Sprintf("[%s](%s)", name, uri)
		if rest := without(block, "type", "name", "uri", "icons", "annotations", "_meta"); len(rest) > 0 {
			text += " " + encodeExact(rest)
		}
		return text, ok
	case "resource":
		resource, _ := block["resource"].(object)
		uri, _ := resource["uri"].(string)
		text, ok = resource["text"].(string)
		if resource["blob"] == nil {
			return uri + ":\n" + text, ok
		}
		data, ok := decodeBase64(resource["blob"])
		if !ok {
			return "", false
		} else if text != "" {
			text += "\n"
		}
		return uri + ":\n" + text + r.blobText(resource, data), true
	}
	return "", false
}

func decodeBase64(value any) ([]byte, bool) {
	text, isText := value.(string)
	data, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(text, "=\r\n"))
	return data, isText && err == nil
}

var textual = regexp.MustCompile(`^text/|[/+-](json|jsonl|ndjson|xml|yaml|toml|csv|sql|javascript|sh)$`)

func (r *reading) blobText(resource object, data []byte) string {
	declared, _ := resource["mimeType"].(string)
	mediaType, parameters, _ := mime.ParseMediaType(declared) // With an error, it is empty or still good.
	if !textual.MatchString(mediaType) || media.Showable(data) {
		return r.binary(resource, data)
	}
	var unmarked transform.Transformer = transform.Nop
	if encoding, _ := charset.Lookup(parameters["charset"]); encoding != nil {
		unmarked = encoding.NewDecoder()
	}
	text, _, _ := transform.Bytes(unicode.BOMOverride(unmarked), data) // Decoders replace what is invalid.
	return strings.ToValidUTF8(string(text), "\uFFFD")
}

// binary keeps an image or a PDF, and returns the text that stands in the place of any data.
func (r *reading) binary(holder object, data []byte) string {
	if !media.Showable(data) {
		declared, _ := holder["mimeType"].(string)
		return fmt.Sprintf("[%d bytes of %s, left out: it is not text, a PNG, JPEG, GIF or WebP image, or a PDF]", len(data), cmp.Or(declared, "an unnamed type"))
	} else if len(r.files) == maxFiles {
		return fmt.Sprintf("[%d bytes of %s, left out: a result may have %d files]", len(data), media.TypeOf(data), maxFiles)
	}
	r.files = append(r.files, tool.File{Data: data})
	return fmt.Sprintf("[%d bytes of %s]", len(data), media.TypeOf(data))
}

// encodedData is a string of JSON that is too long to be a word, and would only fill the window.
var encodedData = regexp.MustCompile(`"(data|blob)":"[A-Za-z0-9+/=_-]{1000,}"`)

// unreadable passes on what has no known shape as JSON, which a model may well make sense of.
func unreadable(value any) string {
	return "[Content of an unknown form: " + encodedData.ReplaceAllString(encodeExact(value), `"$1":"(left out)"`) + "]"
}
