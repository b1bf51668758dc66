package e2e

import (
	"encoding/binary"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/houston/houston/e2e/harness"
	"github.com/houston/houston/internal/testkit/natstest"
	"github.com/houston/houston/pkg/api"
)

func asUTF16(order binary.ByteOrder, text string) []byte {
	saved, _ := binary.Append(nil, order, utf16.Encode([]rune("\uFEFF"+text)))
	return saved
}

// resaved takes flags that each name a file, and saves those again as Windows PowerShell does.
func resaved(t *testing.T, flags ...string) (again []string) {
	t.Helper()
	for flag := range slices.Chunk(flags, 2) {
		text, err := os.ReadFile(flag[1])
		if err != nil {
			t.Fatal(err)
		}
		again = append(again, flag[0], saveFile(t, "resaved", asUTF16(binary.LittleEndian, strings.ReplaceAll(string(text), "\n", "\r\n"))))
	}
	return again
}

func TestTextSavedAsUTF16(t *testing.T) {
	t.Parallel()
	for _, order := range []binary.ByteOrder{binary.LittleEndian, binary.BigEndian} {
		save := func(text string) string { return string(asUTF16(order, text)) }
		key := "HOUSTON_SECRET_KEY_FILE=" + saveFile(t, "key", []byte(save(natstest.SecretKey+"\r\n")))
		server := harness.Serve(t, save("programs:\r\n  relay: {command: [cat]}\r\n"), key)
		agents := saveFile(t, "agents.yaml", []byte(save("agents:\r\n  - {id: 9007199254740993, name: Café, program: relay}\r\n")))
		if applied := server.CLI("apply", "-f", agents); applied.Code != 0 {
			t.Fatalf("%v: got %+v", order, applied)
		}

		// Saved, this is over the limit of a request.
		input := "total 5 é😀" + strings.Repeat("x", api.MaxBody/2)
		if got := harness.Run(t, server.Variables(), save(input), "mission", "start", "--agent", "café", "--watch", "-"); got.Stdout != input+"\n" {
			t.Errorf("%v: standard input gave %.40q, %s", order, got.Stdout, got.Stderr)
		}
		posted := server.Do(http.MethodPost, harness.Missions("9007199254740993"), save(`{"input": "total 5 é😀"}`+"\r\n"))
		if got := server.Finish(harness.Decode[api.Mission](posted, http.StatusAccepted)); got.Result != "total 5 é😀" {
			t.Errorf("%v: a request gave %+v", order, got)
		}
		const file = "/v1/agents/9007199254740993/files/total.txt"
		account := *server.Client
		account.Key = server.AccountToken
		account.Do(http.MethodPut, file, save("total 5"))
		if got := account.Do(http.MethodGet, file, ""); got.Body != save("total 5") {
			t.Errorf("%v: an upload came back as %q", order, got.Body)
		}

		// The server starts on what it stored only if the key is the same.
		server.Env = []string{"HOUSTON_SECRET_KEY=" + natstest.SecretKey}
		server.Restart()
	}
}
