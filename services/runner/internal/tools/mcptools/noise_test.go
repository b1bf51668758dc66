package mcptools_test

import (
	"bytes"
	"fmt"
	"log/slog"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/houston/houston/services/runner/internal/tools/tool"
)

const wrong = `{"jsonrpc":"2.0","id":$ID,"result":{"content":[{"type":"text","text":"wrong"}]}}`

func wantDone(t *testing.T, box toolbox, s script) {
	t.Helper()
	if got, err := box.say(t.Context(), s); err != nil || !reflect.DeepEqual(got, tool.Result{Content: "done"}) {
		t.Errorf("%.200q gave %+v, %v", s.Output, got, err)
	}
}

func pidOf(t *testing.T, box toolbox) string {
	t.Helper()
	got, err := box.say(t.Context(), answering(`"result":{`+textBlocks("$PID")+`}`))
	if err != nil || got.IsError {
		t.Fatalf("got %+v, %v", got, err)
	}
	return got.Content
}

func TestNoiseOnStandardOutputIsHarmless(t *testing.T) {
	t.Parallel()
	box := connect(t, scriptedCommand())
	pid := pidOf(t, box)
	for _, before := range []string{
		"working\n", "\n \r\n", `{"level":"info"}` + "\n42\n[1,2]\n[]\nnull\n\"text\"\n", "\x1b[32mok\x1b[0m\n\x1b[0m", "\uFEFF", "caf\xe9\x00\n",
		"${VAST}\n", "${VAST}", "${FLOOD}", "Loading... ", "50%\r", `{"level":"info"}`, `cut {"a":{"b":"c`, "{\n", "{\n  \"level\": \"info\"\n}\n",
		strings.Repeat(`{"jsonrpc":`, 3000) + "\n", "${REQUEST}\n", `{"level":"debug","sent":` + wrong + "}\n", `{"id":$ID,"result":"ok"}` + "\n",
		`{"jsonrpc":"2.0","id":$ID}` + "\n", `{"jsonrpc":"2.0","id":null,"error":{"code":-32700,"message":"?"}}` + "\n",
		`{"jsonrpc":"2.0","method":"notifications/own","params":7}` + "\n", `{"jsonrpc":"2.0","id":0,"result":{}}` + "\n",
	} {
		wantDone(t, box, script{Output: []byte(before + done + "\n")})
	}
	indented := strings.NewReplacer(`{"jsonrpc`, "{\r\n  \"jsonrpc", `]}}`, "]\r\n  }\r\n}\r\n").Replace(done)
	for _, output := range []string{done + "\r\n", done + "\x1b[0m bye\n", "[" + done + "]\n", indented, done} {
		wantDone(t, box, script{Output: []byte(output)})
	}
	if pidOf(t, box) != pid {
		t.Error("the process was started again")
	}
}

func TestALoggedAnswerOfOursIsNotTheServers(t *testing.T) {
	t.Parallel()
	box := connect(t, scriptedCommand())
	// The server pings with the call's id, and logs our answer while the call still waits.
	wantDone(t, box, script{First: `{"jsonrpc":"2.0","id":$ID,"method":"ping"}` + "\n", Hold: true, Output: []byte(done + "\n")})
}

func TestNoiseOverHTTPIsHarmless(t *testing.T) {
	t.Parallel()
	box := connect(t, scriptedURL(t))
	for _, before := range []string{
		"\uFEFF", ": keep-alive\n\n", "data:\n\n", "data\n\n", "id: 1\r\ndata: \r\n\r\n", "event: ping\ndata: {}\n\n", "event: copy\ndata: " + wrong + "\n\n",
		"data: keep-alive\n\n", "data: [DONE]\n\n", `data: {"level":"info"}` + "\n\n", "Warning in line 3\n", "${FLOOD}", "data: ${VAST}\n\n",
		`data: {"jsonrpc":"2.0","method":"notifications/own"}` + "\n\n", "event: message\ndata: {\"a\":\ndata: 1}\n",
	} {
		wantDone(t, box, script{ContentType: "text/event-stream", Output: []byte(before + "data: " + done + "\n\n")})
	}
	wantDone(t, box, script{ContentType: "text/event-stream", Output: []byte("data: " + strings.Replace(done, ",", ",\r\ndata: ", 1))})
	for _, body := range []string{"\uFEFF" + done, "Deprecated: line 3\n" + done, "[" + done + "]"} {
		wantDone(t, box, script{Output: []byte(body)})
	}
}

func TestABrokenAnswerFailsItsCallAtOnce(t *testing.T) {
	t.Parallel()
	onBothTransports(t, func(t *testing.T, box toolbox) {
		for output, want := range map[string]string{
			`{"jsonrpc": "2.0", "id": $ID, "result": {"n": NaN, "key": "s3cr3t-other"}}`: `NaN, "key": "[$OTHER]"`,
			`{"jsonrpc":"2.0","id":$ID,"error":"no such order"}`:                         "no such order",
			`{"result":{"n":NaN},"jsonrpc":"2.0","id":$ID}`:                              "not valid JSON-RPC",
			`{"result":{"text":"$VAST"},"jsonrpc":"2.0","id":$ID}`:                       "over 16 MiB",
		} {
			if got, err := box.say(t.Context(), script{Output: []byte(output + "\n")}); !strings.Contains(fmt.Sprint(err), want) {
				t.Errorf("%s gave %+v, %.300v", output, got, err)
			}
			wantDone(t, box, script{Output: []byte(done + "\n")})
		}
	})
}

// It is not parallel, since it takes over the default logger.
func TestNoiseIsLoggedWithinBoundsAndWithoutItsText(t *testing.T) {
	var log bytes.Buffer
	defer slog.SetDefault(slog.Default())
	slog.SetDefault(slog.New(slog.NewTextHandler(&log, nil)))
	pool := newPool(t, scriptedCommand())
	box, _ := open(t, pool, "org")
	wantDone(t, box, script{Output: []byte("\x1b[31mkey $OTHER\x1b[0m\n$PEM\n" + strings.Repeat("y", 1020) + "${OTHER}${VAST}\n${FLOOD}" + done + "\n")})
	pool.Close()
	for _, want := range []string{`server=crm mission=mission bytes=\d+\n`, `lines=\d{4,}`} {
		if !regexp.MustCompile(want).Match(log.Bytes()) {
			t.Errorf("the log lacks %s", want)
		}
	}
	if log.Len() > 32<<10 || regexp.MustCompile(`s3cr|Scripted|key|yyy`).Match(log.Bytes()) {
		t.Errorf("the log has %d bytes: %.5000s", log.Len(), &log)
	}
}
