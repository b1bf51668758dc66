package attachments

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"mime"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"
	"unicode"

	"github.com/houston/houston/internal/domain/ids"
	"github.com/houston/houston/internal/domain/refusal"
	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/pkg/events/eventsv1"
)

// maxName is in bytes, for a file's name and for a media type.
const maxName = 255

// Check tidies a request's attachments, and refuses what is wrong with them whatever is stored.
func Check(given []api.Attachment) (tidied []api.Attachment, _ error) {
	if len(given) > api.MaxAttachments {
		return nil, refusal.Invalid("'attachments' has over %d files", api.MaxAttachments)
	}
	for i, file := range given {
		file.Upload = strings.ToLower(strings.TrimSpace(file.Upload))
		var err error
		switch {
		case file.Upload == "" && len(file.Data) == 0:
			err = errors.New("it needs 'data' that is not empty, or 'upload'")
		case file.Upload == "":
		case len(file.Data) > 0:
			err = errors.New("give 'data' or 'upload', not both")
		case !ids.Valid(file.Upload, ids.Long):
			err = errors.New("'upload' must be the id that the upload was answered with")
		case slices.ContainsFunc(tidied, func(other api.Attachment) bool { return other.Upload == file.Upload }):
			err = errors.New("its upload is attached twice")
		}
		if err == nil {
			file.Name, file.MediaType, err = tidyLabel(file.Name, file.MediaType)
		}
		if err != nil {
			return nil, Invalid(i, err)
		}
		tidied = append(tidied, file)
	}
	return tidied, nil
}

// Invalid refuses one of a request's attachments.
func Invalid(index int, cause error) error {
	return refusal.Invalid("invalid 'attachments[%d]': %v", index, cause)
}

// sayNothing are the media types that clients send when they were given none.
var sayNothing = []string{"application/octet-stream", "application/x-www-form-urlencoded"}

// tidyLabel takes a name out of its folder, and a media type out of its parameters. Either is left empty if it says nothing.
func tidyLabel(name, mediaType string) (_, _ string, _ error) {
	name = strings.ToValidUTF8(name[strings.LastIndexAny(name, `/\`)+1:], "_")
	name = strings.TrimSpace(strings.Map(func(r rune) rune {
		if unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) || r == '\uFEFF' {
			return -1
		}
		return r
	}, name))
	if len(name) > maxName {
		return "", "", fmt.Errorf("its name is over %d bytes", maxName)
	} else if strings.Trim(name, ".") == "" {
		name = ""
	}
	if mediaType = bare(mediaType); mediaType == "" || slices.Contains(sayNothing, mediaType) {
		return name, "", nil
	}
	if _, _, err := mime.ParseMediaType(mediaType); err != nil || !strings.Contains(mediaType, "/") || len(mediaType) > maxName {
		return "", "", fmt.Errorf("%.60q is not a media type, such as image/png", mediaType)
	}
	return name, mediaType, nil
}

func bare(mediaType string) string {
	mediaType, _, _ = strings.Cut(mediaType, ";")
	return strings.ToLower(strings.TrimSpace(mediaType))
}

// usualExtensions are for the types that have several, or that Go does not know on every machine.
var usualExtensions = map[string]string{
	"image/jpeg": ".jpg", "text/plain": ".txt", "text/html": ".html", "text/markdown": ".md", "text/csv": ".csv", "application/json": ".json", "application/octet-stream": ".bin",
}

// describe makes up what a tidied label lacks, from the rest of it and from the content's beginning.
func describe(name, mediaType string, beginning []byte) *eventsv1.Attachment {
	sniffed := bare(http.DetectContentType(beginning))
	mediaType = cmp.Or(mediaType, bare(mime.TypeByExtension(path.Ext(name))), sniffed)
	if strings.HasPrefix(mediaType, "image/") && strings.HasPrefix(sniffed, "image/") {
		mediaType = sniffed // Providers refuse a JPEG that is called a PNG.
	}
	if name == "" {
		known, _ := mime.ExtensionsByType(mediaType) // With none, the name has none.
		name = "attachment" + cmp.Or(usualExtensions[mediaType], cmp.Or(known...))
	}
	return &eventsv1.Attachment{Name: name, MediaType: mediaType}
}

// distinguish numbers the files that have an earlier one's name, in any letter case, since some file systems know none.
func distinguish(files []*eventsv1.Attachment) {
	for i, file := range files {
		taken := func(other *eventsv1.Attachment) bool { return strings.EqualFold(other.GetName(), file.GetName()) }
		extension := path.Ext(file.GetName())
		stem := strings.TrimSuffix(file.GetName(), extension)
		for number := 2; slices.ContainsFunc(files[:i], taken); number++ {
			suffix := fmt.Sprintf("-%d%s", number, extension)
			file.Name = clip(clip(stem, max(maxName-len(suffix), 0))+suffix, maxName)
		}
	}
}

func clip(text string, bytes int) string {
	return strings.ToValidUTF8(text[:min(len(text), bytes)], "")
}

var toStandardAlphabet = strings.NewReplacer("-", "+", "_", "/", " ", "", "\t", "", "\r", "", "\n", "")

// Decode reads base64 in either alphabet, with or without padding and line breaks, or a data: URL, which may tell the media type.
func Decode(text string) (data []byte, mediaType string, err error) {
	const scheme = "data:"
	if text = strings.TrimSpace(text); strings.EqualFold(clip(text, len(scheme)), scheme) {
		header, body, _ := strings.Cut(text[len(scheme):], ",")
		if text, err = url.PathUnescape(body); err != nil {
			return nil, "", fmt.Errorf("its data: URL has an %w", err)
		} else if mediaType = bare(header); !strings.HasSuffix(strings.ToLower(header), ";base64") {
			return []byte(text), mediaType, nil
		}
	}
	if data, err = base64.RawStdEncoding.Strict().DecodeString(strings.TrimRight(toStandardAlphabet.Replace(text), "=")); err != nil || hasWords(text) {
		return nil, "", errors.New("'data' must be the file's bytes in base64")
	}
	return data, mediaType, nil
}

// hasWords tells plain text, and a + that became a space, from lines of base64 that a shell or YAML has joined by spaces.
func hasWords(text string) bool {
	for line := range strings.Lines(text) {
		length := 0
		for word := range strings.FieldsSeq(line) {
			if length%4 != 0 {
				return true
			}
			length = len(word)
		}
	}
	return false
}
