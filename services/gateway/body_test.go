package gateway

import (
	"bufio"
	"encoding/binary"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/houston/houston/internal/domain/workspace"
)

func inUTF16(text string, more ...uint16) string {
	encoded, _ := binary.Append(nil, binary.LittleEndian, append(utf16.Encode([]rune("\ufeff"+text)), more...))
	return string(encoded)
}

func TestNoRouteTakesACompressedBody(t *testing.T) {
	t.Parallel()
	s := newRig(t).newScene()
	before := s.stored()
	for _, route := range s.router.Routes() {
		method, path, _ := strings.Cut(route.Pattern, " ")
		if method != "POST" && method != "PUT" {
			continue
		}
		request := s.asOwner(method, path, "\x1f\x8b")
		request.Header.Set("Content-Encoding", "gzip")
		if got := s.send(request); !got.is(`415 Content-Encoding \"gzip\" is not supported`) {
			t.Errorf("%s got %v", route.Pattern, got)
		}
	}
	if s.stored() != before {
		t.Error("something was stored")
	}
	request := s.asOwner("PUT", "/v1/agents/{agent}/files/a.gz", "\x1f\x8b")
	request.Header.Set("Content-Encoding", "Identity")
	if got := s.send(request); !got.is(`200 "size":2`) {
		t.Errorf("an upload with no encoding got %v", got)
	}
}

func TestABodyThatWouldBeGarbledIsRefused(t *testing.T) {
	t.Parallel()
	s := newRig(t).newScene()
	before := s.stored()
	for path, shape := range map[string]string{
		"/v1/agents/{agent}/missions": `{"input":"%s"}`,
		missionPath + "/messages":     `{"input":"%s"}`,
		"/v1/keys":                    `{"name":"%s"}`,
		"/a2a/{org}/{agent}":          `{"jsonrpc":"2.0","id":1,"method":"message/send","params":{"message":{"parts":[{"text":"%s"}]}}}`,
		"/mcp":                        `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"start_mission","arguments":{"agent":"{agent}","input":"%s"}}}`,

		"/houston.manage.v1.OrgService/CreateOrg": `{"name":"%s"}`,
	} {
		for body, want := range map[string]string{
			fmt.Sprintf(shape, "caf\xe9"):              "not UTF-8: byte",
			"\ufeff" + fmt.Sprintf(shape, "caf\xe9"):   "not UTF-8: byte",
			fmt.Sprintf(shape, `cut \ud83d`):           "half of a surrogate pair",
			fmt.Sprintf(shape, `\\\uDE00\ud83d\ude00`): "half of a surrogate pair",
			inUTF16(fmt.Sprintf(shape, "a"), 0xD83D):   "half a character",
			inUTF16(fmt.Sprintf(shape, "a")) + " ":     "half a character",
		} {
			if got := s.send(s.asOwner("POST", path, body)); !strings.Contains(got.body, want) {
				t.Errorf("%s got %v for %q", path, got, body)
			}
		}
	}
	if s.stored() != before {
		t.Error("something was stored")
	}

	const sound = `{"input":"é😀 \ud83d\ude00 \\ud83d ` + "\ufffd" + `"}`
	for _, body := range []string{sound, "\ufeff" + sound, inUTF16(sound)} {
		s.newAgent()
		if got := s.send(s.asOwner("POST", "/v1/agents/{agent}/missions", body)); !got.is(`202 "title":"é😀 😀 \\ud83d ` + "\ufffd") {
			t.Errorf("got %v for %q", got, body)
		}
	}
}

func TestATitleIsLimited(t *testing.T) {
	t.Parallel()
	s := newRig(t).newScene()
	for length, want := range map[int]string{1001: "400 'title' is over 1000 characters", 1000: "202 " + strings.Repeat("é", 1000)} {
		if got := s.send(s.asOwner("POST", "/v1/agents/{agent}/missions", `{"input":"go","title":"`+strings.Repeat("é", length)+`"}`)); !got.is(want) {
			t.Errorf("%d characters got %v", length, got)
		}
	}
}

func TestAClientThatWritesAllBeforeItReadsGetsItsRefusal(t *testing.T) {
	t.Parallel()
	s := newRig(t).newScene()
	body := strings.Repeat("x", workspace.MaxFileSize+1) // No socket's buffers hold it.
	for _, c := range []struct{ method, path, header, value, want string }{
		{"PUT", "/v1/agents/{agent}/files/a", "Accept", "*/*", "413"},
		{"PUT", "/v1/agents/absent/files/a", "Accept", "*/*", "404"},
		{"PUT", "/v1/agents/{agent}/files/a", "Content-Encoding", "gzip", "415"},
		{"PUT", "/v1/agents/{agent}/files/a", "Authorization", "Bearer wrong", "401"},
		{"POST", "/v1/agents/{agent}/missions", "Accept", "*/*", "413"},
		{"POST", "/houston.manage.v1.OrgService/CreateOrg", "Accept", "*/*", "413"},
		{"POST", "/mcp", "Accept", "*/*", "413"},
		{"POST", "/nowhere", "Accept", "*/*", "404"},
	} {
		request := s.asOwner(c.method, c.path, body)
		request.Header.Set(c.header, c.value)
		connection := must(net.Dial("tcp", request.Host))
		if err := request.Write(connection); err != nil {
			t.Errorf("%v: %v", c, err)
		} else if response, err := http.ReadResponse(bufio.NewReader(connection), request); err != nil || !strings.HasPrefix(response.Status, c.want) { //nolint:bodyclose // Its connection is closed.
			t.Errorf("%v: got %v (%v)", c, response, err)
		}
		check(connection.Close())
	}
}

// net/http itself reads a small body that was left, but not on a connection that is to be closed.
func TestASmallRefusedBodyIsReadBeforeItsConnectionCloses(t *testing.T) {
	t.Parallel()
	body := strings.NewReader("unread")
	request := httptest.NewRequest(http.MethodPut, "/v1/agents/absent/files/a", body)
	request.Close = true
	reply := httptest.NewRecorder()
	if newRig(t).router.ServeHTTP(reply, request); reply.Code != http.StatusUnauthorized || body.Len() != 0 {
		t.Errorf("got %d, with %d bytes left", reply.Code, body.Len())
	}
}
