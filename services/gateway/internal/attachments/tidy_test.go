package attachments

import (
	"strings"
	"testing"

	"github.com/houston/houston/internal/domain/workspace"
	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/events/eventsv1"
)

const png, jpeg = "\x89PNG\r\n\x1a\n", "\xFF\xD8\xFF"

func TestNamesAndMediaTypesAsPeopleSendThem(t *testing.T) {
	for _, c := range [][4]string{
		{`C:\fakepath\a.png`, "IMAGE/PNG", png, "a.png image/png"},
		{"../../etc/passwd", " text/plain; charset=UTF-8", "x", "passwd text/plain"},
		{"\uFEFF résumé\u202E.PDF\r\n", "", "x", "résumé.PDF application/pdf"},
		{"a\xE9.json", "application/x-www-form-urlencoded", "{}", "a_.json application/json"},
		{"photo.png", "image/jpg", jpeg, "photo.png image/jpeg"},
		{"..", "application/octet-stream", jpeg, "attachment.jpg image/jpeg"},
		{"folder/", "", "words", "attachment.txt text/plain"},
		{"", "application/json", "{}", "attachment.json application/json"},
		{"", "application/x-unheard-of", "x", "attachment application/x-unheard-of"},
		{"blob", "", "\x00\x01", "blob application/octet-stream"},
	} {
		tidied, err := Check([]api.Attachment{{Name: c[0], MediaType: c[1], Data: []byte(c[2])}})
		if err != nil {
			t.Fatalf("%q: %v", c, err)
		}
		if file := describe(tidied[0].Name, tidied[0].MediaType, tidied[0].Data); file.GetName()+" "+file.GetMediaType() != c[3] {
			t.Errorf("%q became %v", c, file)
		}
	}
}

func TestFilesOfOneNameAreNumbered(t *testing.T) {
	long := strings.Repeat("é", 125) + "x.png"
	var files []*eventsv1.Attachment
	for _, name := range []string{"a.png", "A.PNG", "a-2.png", "a.png", long, long, "." + long[:254-4], "." + long[:254-4]} {
		files = append(files, &eventsv1.Attachment{Name: name})
	}
	distinguish(files)
	seen := map[string]bool{}
	for i, file := range files {
		if _, err := workspace.Clean(events.AttachmentPath(file)); err != nil || seen[file.GetName()] || (i < 4 && file.GetName() != []string{"a.png", "A-2.PNG", "a-2-2.png", "a-3.png"}[i]) {
			t.Errorf("file %d is %q: %v", i, file.GetName(), err)
		}
		seen[file.GetName()] = true
	}
}

func TestRefusalsNameTheAttachmentAndTheCause(t *testing.T) {
	upload, fine := strings.Repeat("a", 32), api.Attachment{Data: []byte("x")}
	for want, given := range map[string][]api.Attachment{
		"[1]': it needs 'data'": {fine, {Name: "empty"}},
		"not both":              {{Data: fine.Data, Upload: upload}},
		"must be the id":        {{Upload: "*"}},
		"attached twice":        {{Upload: upload}, {Upload: " " + strings.ToUpper(upload)}},
		"over 255 bytes":        {{Data: fine.Data, Name: strings.Repeat("n", 256)}},
		"not a media type":      {{Data: fine.Data, MediaType: "png"}},
		"over 20 files":         make([]api.Attachment, 21),
	} {
		if _, err := Check(given); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestEverySpellingOfBase64(t *testing.T) {
	for text, wantType := range map[string]string{
		"+/8+YQ==": "", "+/8+YQ": "", "-_8-YQ": "", "+/8+\r\n YQ==\n": "", "+/8+ YQ==": "",
		"data:Image/PNG;base64,+/8+YQ==": "image/png", "DATA:text/csv;charset=utf-8;BASE64,%2B/8+YQ%3D%3D": "text/csv", "data:,%FB%FF>a": "",
	} {
		if data, mediaType, err := Decode(text); string(data) != "\xFB\xFF>a" || mediaType != wantType || err != nil {
			t.Errorf("%q gave %q of type %q: %v", text, data, mediaType, err)
		}
	}
	for _, text := range []string{"Hello, world!", "https://example.com/a.png", "YQ==YQ==", "data:,%zz", "Hello you all", "YW I/YWJj", "Summary"} {
		if data, _, err := Decode(text); err == nil {
			t.Errorf("%q gave %q", text, data)
		}
	}
}
