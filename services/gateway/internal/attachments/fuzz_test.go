package attachments_test

import (
	"bytes"
	"encoding/base64"
	"net/url"
	"slices"
	"testing"

	"github.com/houston/houston/services/gateway/internal/attachments"
)

// A file comes through each way of writing it, and what is read as base64 is what Go reads.
func FuzzDecode(f *testing.F) {
	for _, seed := range []string{"aGk=", "some plain words", "\xfb\xff\xfe", "data:text/plain,a%20b", "DATA:;base64,aGk", ""} {
		f.Add([]byte(seed), uint8(0))
	}
	f.Fuzz(func(t *testing.T, file []byte, groups uint8) {
		standard := base64.StdEncoding.EncodeToString(file)
		lines := slices.Collect(slices.Chunk([]byte(standard), 4+4*int(groups)))
		for _, written := range []string{
			standard, base64.RawURLEncoding.EncodeToString(file), string(bytes.Join(lines, []byte("\r\n"))), string(bytes.Join(lines, []byte(" "))),
			"data:image/png;base64," + standard, "data:," + url.PathEscape(string(file)),
		} {
			if got, _, err := attachments.Decode(written); err != nil || !bytes.Equal(got, file) {
				t.Fatalf("%q is read as %q, %v", written, got, err)
			}
		}
		got, _, err := attachments.Decode(string(file))
		if wanted, plainErr := base64.StdEncoding.Strict().DecodeString(string(file)); plainErr == nil && (err != nil || !bytes.Equal(got, wanted)) {
			t.Fatalf("got %q, %v, and Go reads %q", got, err, wanted)
		}
	})
}
