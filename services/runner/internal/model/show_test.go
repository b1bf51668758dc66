package model

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/houston/houston/internal/store/blob"
	"github.com/houston/houston/internal/testkit/mockmodel"
	"github.com/houston/houston/internal/testkit/samples"
	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/pkg/runtimes/runtimetest"
	"github.com/houston/houston/services/runner/internal/tools/tool"
)

var (
	screenshot = samples.PNG(30, 20)
	invoice    = samples.PDF("The total is 42.")
)

// attach adds a file to a turn's command. Its declared type is always wrong.
func attach(t *testing.T, turn *runtimetest.Turn, name string, data []byte) *runtimetest.Turn {
	t.Helper()
	content, err := turn.PutMissionBlob(t.Context(), data)
	if err != nil {
		t.Fatal(err)
	}
	hash, command := sha256.Sum256(data), turn.About.Command
	command.Attachments = append(command.Attachments, &eventsv1.Attachment{Name: name, MediaType: "image/gif", Content: content, Sha256: hash[:]})
	return turn
}

func (r *rig) returns(files ...[]byte) {
	r.during = func(context.Context, string) (result tool.Result, _ error) {
		for _, data := range files {
			result.Files = append(result.Files, tool.File{Data: data})
		}
		return result, nil
	}
}

// wantFiles checks the files in the model's last request.
func (r *rig) wantFiles(want ...[]byte) {
	r.t.Helper()
	if got := r.last().Files(); !slices.EqualFunc(got, want, func(f mockmodel.File, data []byte) bool { return bytes.Equal(f.Data, data) }) {
		r.t.Errorf("got %d files, want %d others, in %.2000s", len(got), len(want), r.last().Body)
	}
}

// wantRead checks that the model's last request has texts.
func (r *rig) wantRead(texts ...string) {
	r.t.Helper()
	var all strings.Builder
	for _, m := range r.last().Messages {
		all.WriteString(m.Text + "\n")
	}
	for _, text := range texts {
		if !strings.Contains(all.String(), text) {
			r.t.Errorf("the model did not read %q in %.3000s", text, &all)
		}
	}
}

func wantWarnings(t *testing.T, turn *runtimetest.Turn, want ...string) {
	t.Helper()
	var got []string
	for _, step := range turn.Steps() {
		if warning := step.GetWarned(); warning != "" {
			got = append(got, warning)
		}
	}
	if !slices.EqualFunc(got, want, strings.Contains) {
		t.Errorf("got warnings %q, want %q", got, want)
	}
}

// thoughtful always answers, with thinking that is signed over the request.
func thoughtful(_ *mockmodel.Request, a *mockmodel.Answer) {
	a.Thinking("Let me see.")
	a.Text("Seen.")
}

func TestAttachmentsReachTheModelInEveryTurn(t *testing.T) {
	eachFormat(t, func(t *testing.T, format string) {
		r := newRig(t, thoughtful)
		r.toolbox = box{}
		turn := attach(t, attach(t, runtimetest.New(command(format, "What is wrong?")), "shot.txt", screenshot), "invoice", invoice)
		ended := r.finish(attach(t, turn, "data.json", []byte("\xff\xfe{\x00}\x00\r\x00\n\x00")))
		r.wantFiles(screenshot, invoice)
		r.wantRead(`"attachments/shot.txt"`, `"attachments/invoice"`, `"attachments/data.json"`, "<file>\n{}\n", "What is wrong?")
		wantWarnings(t, turn)

		other := samples.PNG(5, 5)
		r.finish(attach(t, reply(turn, ended, &eventsv1.Started{}), "more.png", other))
		r.wantFiles(screenshot, invoice, other)
		r.wantGrowth()
		if r.last().Messages[1].Thinking == "" {
			t.Error("the first answer's thinking was not sent back")
		}
	})
}

func TestFilesOfResultsOutliveACrashAtEveryPoint(t *testing.T) {
	eachFormat(t, func(t *testing.T, format string) {
		for point, died := 0, true; died; point++ {
			r := newRig(t, mockmodel.Script(calls("look", "set"), calls("look")))
			r.returns(screenshot)
			turn := runtimetest.New(command(format, "Look."))
			died = r.die(turn, point)
			turn = turn.TakeOver()
			r.finish(reply(turn, r.finish(turn), &eventsv1.Started{Input: "And?"}))
			r.wantFiles(screenshot, screenshot, screenshot)
			r.wantGrowth()
			for _, step := range turn.Steps() {
				if files := step.GetToolEnded().GetFiles(); len(files) > 0 && point == 0 && files[0].GetContent().GetChunks()[0].GetPosition() != 1 {
					t.Error("the same bytes were stored again")
				}
			}
		}
	})
}

func TestReadFileShowsAFileAsItWasThen(t *testing.T) {
	eachFormat(t, func(t *testing.T, format string) {
		write := fmt.Sprintf(`write_file {"path":"a.pdf","content":%q}`, invoice)
		r := newRig(t, mockmodel.Script(calls(write), calls(`read_file {"path":"a.pdf"}`, `read_file {"path":"a.pdf","offset":13}`), calls(`delete_file {"path":"a.pdf"}`)))
		turn := runtimetest.New(command(format, "Read."))
		r.finish(reply(turn, r.finish(turn), &eventsv1.Started{Input: "And?"}))
		r.wantFiles(invoice)
		r.wantRead(`read_file returned the file "a.pdf"`)
		if got := r.last().Results()[2]; got != "total is 42." {
			t.Errorf("an offset gave %q", got)
		}
	})
}

func TestFileOfAResultBeforeAPersonsAnswer(t *testing.T) {
	eachFormat(t, func(t *testing.T, format string) {
		r := newRig(t, mockmodel.Script(calls("look", tool.Ask.Name+` {"question":"This one?"}`)))
		r.returns(screenshot)
		turn := runtimetest.New(command(format, "Look."))
		r.finish(attach(t, reply(turn, r.finish(turn), &eventsv1.Started{Input: "No, this."}), "a.pdf", invoice))
		r.wantFiles(screenshot, invoice)
		r.wantRead("No, this.")
	})
}

func TestErrorMayComeWithAnImage(t *testing.T) {
	eachFormat(t, func(t *testing.T, format string) {
		r := newRig(t, mockmodel.Script(calls("look", "set")))
		r.during = func(_ context.Context, name string) (tool.Result, error) {
			return tool.Result{Content: "No such button.", IsError: name == "look", Files: []tool.File{{Data: screenshot}}}, nil
		}
		r.finish(runtimetest.New(command(format, "Click.")))
		r.wantFiles(screenshot, screenshot)
	})
}

// cramped is a turn that has no room for a file.
type cramped struct{ *runtimetest.Turn }

func (cramped) PutMissionBlob(context.Context, []byte) (*eventsv1.Blob, error) {
	return nil, errors.New("storage is full")
}

func TestResultOutlivesAFileThatCannotBeStored(t *testing.T) {
	t.Parallel()
	r := newRig(t, mockmodel.Script(calls("send")))
	r.returns(screenshot)
	turn := runtimetest.New(command(mockmodel.Chat, "Send."))
	if _, err := r.Run(t.Context(), cramped{turn}); err != nil {
		t.Fatal(err)
	}
	r.wantRead("could not be stored (storage is full)")
	wantWarnings(t, turn, "a file from send")
}

func TestFullestRequestIsTaken_Long(t *testing.T) {
	t.Parallel()
	r, heavy := newRig(t, thoughtful), append(slices.Clip(screenshot), make([]byte, 3_490_000)...)
	turn := runtimetest.New(command(mockmodel.Responses, "Look."))
	for i := range 7 {
		attach(t, turn, fmt.Sprint(i), heavy)
	}
	r.finish(turn)
	r.wantFiles(slices.Repeat([][]byte{heavy}, 6)...)
	wantWarnings(t, turn, `"6": one request holds at most 20 MiB`)
}

func TestWhatCannotBeShownIsSaidOnce(t *testing.T) {
	eachFormat(t, func(t *testing.T, format string) {
		r := newRig(t, mockmodel.Script(calls("look")))
		turn := runtimetest.New(command(format, "Look."))
		attach(t, turn, "a.zip", []byte("PK\x03\x04\x00"))
		attach(t, turn, "cut.png", screenshot[:12])
		attach(t, turn, "empty", nil)
		attach(t, turn, "long.pdf", samples.PDF(slices.Repeat([]string{"Page."}, 101)...))
		attach(t, turn, "log.txt", []byte(prose(20_000)))
		attach(t, turn, "wide.png", samples.PNG(9000, 9))
		r.die(turn, 3)
		turn = turn.TakeOver()
		next := reply(turn, r.finish(turn), &eventsv1.Started{Input: "And?"})
		r.finish(next)
		wantWarnings(t, turn, `"a.zip": it is not text`, `"cut.png": it is damaged`, `"empty": it is empty`, `only the text of "long.pdf": one request holds at most 100 pages`)
		wantWarnings(t, next)
		r.wantRead("You cannot see this file: it is damaged", "[Page 101]\nPage.", "Call read_file with offset")
		if files := r.last().Files(); len(files) != 1 || files[0].Width != 2000 {
			t.Errorf("got %d files, want the wide one shrunk", len(files))
		}
	})
}

func TestServerThatTellsWhatItTakesIsSentNothingElse(t *testing.T) {
	eachFormat(t, func(t *testing.T, format string) {
		for _, vision := range []bool{false, true} {
			r := newRig(t, mockmodel.Script(calls("look"), calls("look")))
			r.server.TellVision(vision)
			r.returns(screenshot)
			turn := attach(t, runtimetest.New(command(format, "Look.")), "a.pdf", invoice)
			r.finish(turn)
			r.wantRead("The total is 42.")
			if !vision {
				r.wantFiles()
				r.wantRead("You cannot see this file: this model takes no images")
				wantWarnings(t, turn, "takes no PDFs", "a file from look: this model takes no images")
				continue
			}
			r.wantFiles(screenshot, screenshot)
			if slices.ContainsFunc(r.last().Messages, func(m mockmodel.Message) bool { return m.Role == "tool" && m.Files != nil }) {
				t.Error("an image is inside a result, where llama.cpp drops it")
			}
		}
	})
}

// bereft is a turn whose first blob is gone.
type bereft struct{ *runtimetest.Turn }

func (b bereft) GetBlob(ctx context.Context, stored *eventsv1.Blob) ([]byte, error) {
	if stored.GetChunks()[0].GetPosition() == 1 {
		return nil, blob.ErrLost
	}
	return b.Turn.GetBlob(ctx, stored)
}

// The mock refuses thinking that was signed over the image.
func TestFileThatIsGoneBecomesANote(t *testing.T) {
	eachFormat(t, func(t *testing.T, format string) {
		r := newRig(t, thoughtful)
		turn := attach(t, runtimetest.New(command(format, "Look.")), "a.png", screenshot)
		next := reply(turn, r.finish(turn), &eventsv1.Started{Input: "And?"})
		if _, err := r.Run(t.Context(), bereft{next}); err != nil || r.server.Calls() != 2 {
			t.Fatalf("got %v after %d calls", err, r.server.Calls())
		}
		r.wantRead("it is no longer stored")
		wantWarnings(t, next, "it is no longer stored")
	})
}

func TestTooManyFilesAreCompactedButForTheNewest(t *testing.T) {
	t.Parallel()
	steps := 0
	r := newRig(t, func(r *mockmodel.Request, a *mockmodel.Answer) {
		if r.System == summaryInstructions || steps == 6 {
			a.Text("Done.")
			return
		}
		steps++
		a.ToolCall("call", "look", "{}")
	})
	twenty := slices.Repeat([][]byte{screenshot}, 20)
	r.returns(twenty...)
	turn := runtimetest.New(command(mockmodel.Anthropic, "Look."))
	r.finish(turn)
	r.wantFiles(twenty...)
	if compactions := count(turn, (*eventsv1.Event).GetCompacted); compactions != 1 || r.server.Calls() != len(r.seen()) {
		t.Errorf("got %d compactions, and %d of %d requests were taken", compactions, len(r.seen()), r.server.Calls())
	}
	wantWarnings(t, turn)
}

func TestFilesCountAgainstTheWindow(t *testing.T) {
	t.Parallel()
	r := newRig(t, func(_ *mockmodel.Request, a *mockmodel.Answer) {
		a.Usage = mockmodel.Usage{}
		a.Text("Seen.")
	}, window(4000))
	r.toolbox = box{}
	first, second := samples.PNG(1200, 1200), samples.PNG(1201, 1200)
	turn := attach(t, attach(t, runtimetest.New(command(mockmodel.Chat, "Look.")), "1.png", first), "2.png", second)
	ended := r.finish(attach(t, turn, "log.txt", []byte(prose(5000))))
	r.wantFiles(first)
	wantWarnings(t, turn, `"2.png": there is no room`, `only the beginning of "log.txt"`)

	r.finish(attach(t, reply(turn, ended, &eventsv1.Started{}), "2.png", second))
	r.wantFiles(second)
	r.wantRead("replaced by this summary")
	if record := r.seen()[1].Input(); !strings.Contains(record, "attachments/1.png") || !strings.Contains(record, "brown foxes") {
		t.Errorf("the summary was made of %.500s", record)
	}
}

func TestTextInTheSmallChunksOfAnUploadIsShownWhole(t *testing.T) {
	t.Parallel()
	r := newRig(t, mockmodel.Script(), window(1_000_000))
	r.toolbox = box{}
	turn := attach(t, attach(t, runtimetest.New(command(mockmodel.Chat, "Look.")), "log.txt", []byte(prose(70_000)[:256<<10])), "rest", []byte("The end."))
	files := turn.About.Command.GetAttachments()
	whole, rest := files[0].GetContent(), files[1].GetContent()
	whole.Chunks, whole.Size, turn.About.Command.Attachments = append(whole.Chunks, rest.GetChunks()...), whole.GetSize()+rest.GetSize(), files[:1]
	r.finish(turn)
	r.wantRead("The end.\n</file>")
	wantWarnings(t, turn)
}
