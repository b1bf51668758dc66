package console

import (
	"errors"
	"net/url"
	"strings"
	"testing"

	"github.com/houston/houston/pkg/api"
	pb "github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/services/gateway/internal/files"
)

// previewed describes what each of a reply's calls, given as a tool and its arguments, would do to some files.
func previewed(files map[string]string, calls ...string) (shown []string) {
	p := newPreview(func(path string) (draftFile, error) {
		if content, exists := files[path]; exists {
			return draftOf(content), nil
		} else if path == "lost" {
			return draftFile{}, errors.New("lost")
		}
		return draftFile{}, nil
	})
	for _, call := range calls {
		tool, args, _ := strings.Cut(call, " ")
		change := p.next(tool, argumentsOf([]byte(args)))
		if change == nil {
			shown = append(shown, "arguments")
			continue
		}
		words := []string{change.verb, change.path}
		for _, line := range change.lines {
			words = append(words, map[string]string{"added": "+", "removed": "-", "gap": "@"}[line.class]+line.text)
		}
		shown = append(shown, strings.Join(append(words, change.note), " "))
	}
	return shown
}

func TestAChangeOfAFileIsShownAsTheToolWouldMakeIt(t *testing.T) {
	files := map[string]string{"a": "one\ntwo\n", "dos": "one\r\ntwo\r\n", "wide": "\xff\xfea\x00\n\x00", "image": "\x89PNG\x00", "huge": strings.Repeat("x", comparedSize+1)}
	for call, want := range map[string]string{
		`write_file {"path":"./new","content":"a\u202eb"}`:                         `Creates new +a\u202eb `,
		`write_file {"path":"new","content":""}`:                                   "Creates new The file will be empty",
		`write_file {"path":"a","content":"one\n2\n"}`:                             "Overwrites a one -two +2 ",
		`write_file {"path":"a","content":"one\ntwo\n"}`:                           "Overwrites a The file already has",
		`write_file {"path":"a","content":"one\ntwo"}`:                             "Overwrites a one -two +two @No newline at the end Only the newline",
		`write_file {"path":"dos","content":"one\ntwo\n"}`:                         `Overwrites dos -one\u000d -two\u000d +one +two Only line ends`,
		`write_file {"path":"image","content":"a"}`:                                "Overwrites image The file is not UTF-8 text (5 B). All of it is replaced",
		`write_file {"path":"huge","content":"a"}`:                                 "Overwrites huge The file is too large",
		`write_file {"path":"a","content":"` + strings.Repeat(`\n`, 3000) + `"}`:   "Overwrites a The change is too long",
		`write_file {"path":"../a","content":"a"}`:                                 "Names ../a This would fail",
		`write_file {"path":"lost","content":"a"}`:                                 "Changes lost The file could not be read",
		`edit_file {"path":"dos","old_text":"one\ntwo","new_text":"one\n2"}`:       "Edits dos one -two +2 ",
		`edit_file {"path":"wide","old_text":"a","new_text":"b"}`:                  "Edits wide -a +b ",
		`edit_file {"path":"a","old_text":"o","new_text":"0"}`:                     "Edits a This would fail, and change nothing: the text to replace is in the file 2 times",
		`edit_file {"path":"a","old_text":"o","new_text":"0","replace_all":true}`:  "Edits a -one -two +0ne +tw0 ",
		`edit_file {"path":"a","old_text":"three","new_text":"3"}`:                 "Edits a This would fail, and change nothing: the text to replace is not in",
		`edit_file {"path":"none","old_text":"a","new_text":"b"}`:                  "Edits none This would fail, and change nothing: there is no such file",
		`edit_file {"path":"huge","old_text":"a","new_text":"b"}`:                  "Edits huge The file is too large",
		`delete_file {"path":"a"}`:                                                 "Deletes a -one -two ",
		`delete_file {"path":"none"}`:                                              "Deletes none This would fail",
		`write_file {"path":"a","content":"shown","content":"written"}`:            "arguments",
		`write_file {"path":"a","content":"shown","Content":"run","Content":null}`: "arguments",
		`edit_file {"path":"a","old_text":"o","new_text":"0","Replace_All":true}`:  "arguments",
		`edit_file {"path":"a","old_text":"o","new_text":"","replace_all":"true"}`: "arguments",
		`crm__write_file {"path":"a","content":"b"}`:                               "arguments",
	} {
		if got := previewed(files, call)[0]; !strings.HasPrefix(got, want) {
			t.Errorf("%.80s gives %.200q, want %q", call, got, want)
		}
	}
	got := previewed(files, `write_file {"path":"b","content":"new\n"}`, `edit_file {"path":"b","old_text":"new","new_text":"newer"}`)[1]
	if !strings.HasPrefix(got, "Edits b -new +newer This assumes") {
		t.Errorf("a second call on a file gives %q", got)
	}
	got = previewed(files, `shell {"command":"mv dos a"}`, `delete_file {"path":"a"}`)[1]
	if !strings.HasSuffix(got, "The earlier call of shell may change this file first.") {
		t.Errorf("a call after a command gives %q", got)
	}
}

func TestAnApprovalShowsAllOfItsArguments(t *testing.T) {
	args := `{"path": "a` + "\u202e" + `txt.sh", "body": "` + strings.Repeat("x", 2*toolLength) + `end"}`
	html := pendingOf(tell(started("go"), ended(pb.Status_STATUS_COMPLETED, "", &pb.Interaction{Kind: api.InteractionApproval, Id: "1", Tool: "write", Args: args})))
	if !strings.Contains(html, `a\u202etxt.sh`) || !strings.Contains(html, strings.Repeat("x", 2*toolLength)+"end") {
		t.Errorf("got %.600s", html)
	}
}

func TestOnlyAModelsCallIsShownAsADiff(t *testing.T) {
	write := api.Interaction{Kind: api.InteractionApproval, Tool: "write_file", Args: []byte(`{"path":"a","content":"b"}`)}
	for provider, compared := range map[string]bool{"local": true, "": false} {
		mission := api.Mission{Provider: provider, PendingInteraction: &api.PendingInteraction{Steps: []api.Interaction{write}}}
		html := htmlOf(askCard(newAsk("", mission, func(string) (files.Peeked, error) { return files.Peeked{}, nil })))
		if strings.Contains(html, "<ins>") != compared || !strings.Contains(html, "<dt>content</dt>") {
			t.Errorf("with the provider %q: got %s", provider, html)
		}
	}
}

func TestArgumentsAreShownWhole(t *testing.T) {
	for args, want := range map[string][]string{
		`{"body":"a\nb\u200b","n":1e400,"none":""}`:    {">a\nb\\u200b<", `literal">1e400<`, `literal">&#34;&#34;<`},
		`{"to":[{"name":"x\ny"}]}`:                     {"<dt>1</dt>", "<dt>name</dt>", ">x\ny<"},
		`{"in":{"to":"first","TO":"second"}}`:          {"first", "second", "may use either"},
		`{"a\n ":"\ud800"}`:                            {`&#34;a\n &#34;`, `\ud800`},
		`{"a":[[[[[["deep"]]]]]]}`:                     {"deep"},
		`[` + strings.Repeat(`"x",`, 5000) + `"last"]`: {"last"},
		`"no JSON"`: {"no JSON"},
	} {
		html := htmlOf(askedCallView(askedCall{tool: "tool", args: argumentsOf([]byte(args))}, false))
		if requireAll(t, html, want...); len(html) > 2000+5*len(args) {
			t.Errorf("%.40s takes %d bytes", args, len(html))
		}
	}
}

func TestAFormWithNoClearVerdictStartsNothing(t *testing.T) {
	for _, query := range []string{
		"verdict=execute", "asked=1", "asked=1&verdict=execute&input=but+cheaper", "asked=1&question=&input=+",
		"asked=1&shown=1&ticked=1&input=why", "asked=1&shown=1&shown=2&verdict=approve", "asked=1&question=&shown=1&ticked=1&verdict=approve",
	} {
		form, _ := url.ParseQuery(query)
		if request, _, err := requestOf(form); err == nil {
			t.Errorf("%s gives %+v", query, request)
		}
	}
}

func TestADiffMarksWholeCharactersWithinALine(t *testing.T) {
	requireAll(t, htmlOf(diffView(diffOf("café au lait", "cafè au lait"))), "<del>caf<mark>é</mark> au lait</del>", "<ins>caf<mark>è</mark> au lait</ins>")
}

func TestAnAskThatIsLostCanBeDismissedInTheInbox(t *testing.T) {
	html := htmlOf(inboxEntryView(inboxEntry{ask: &ask{path: "/mission"}}))
	if !strings.Contains(html, `action="/mission/answer"`) || !strings.Contains(html, `value="dismiss"`) {
		t.Errorf("got %s", html)
	}
}
