package model

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/houston/houston/internal/testkit/mockmodel"
	"github.com/houston/houston/internal/testkit/samples"
	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/pkg/runtimes/runtimetest"
)

// refusing fails each request that has a file whose type begins in a certain way.
func refusing(mediaType string, status int, words string) mockmodel.Handler {
	return func(r *mockmodel.Request, a *mockmodel.Answer) {
		if slices.ContainsFunc(r.Files(), func(f mockmodel.File) bool { return strings.HasPrefix(f.MediaType, mediaType) }) {
			a.Fail(status, words)
		}
		thoughtful(r, a)
	}
}

func TestTurnGoesOnWithoutWhatAServerRefuses(t *testing.T) {
	eachFormat(t, func(t *testing.T, format string) {
		for words, status := range map[string]int{
			"image input is not supported - hint: if this is unexpected, you may need to provide the mmproj": 500,
			"this model is missing data required for image input":                                            500,
			"qwen3 is not a multimodal model":                                                                400,
			"No endpoints found that support image input":                                                    404,
			"words that nobody has seen before":                                                              422,
			"too large":                                                                                      413,
		} {
			r := newRig(t, refusing("", status, words))
			turn := attach(t, attach(t, runtimetest.New(command(format, "Look.")), "a.png", screenshot), "a.pdf", invoice)
			ended := r.finish(turn)
			r.wantRead("You cannot see this file: the model's server refused it", "The total is 42.")
			wantWarnings(t, turn, `not shown "a.png": the model's server refused it (HTTP `+fmt.Sprint(status, ": ", words), `only the text of "a.pdf"`)

			before, next := r.server.Calls(), reply(turn, ended, &eventsv1.Started{Input: "And?"})
			r.finish(next)
			if wantWarnings(t, next); before != 4 || r.server.Calls() != 5 || r.last().Messages[1].Thinking == "" {
				t.Errorf("%s: the turns took %d and %d calls, or lost their thinking", words, before, r.server.Calls()-before)
			}
		}
	})
}

func TestServerWithNoPDFsKeepsTheImages(t *testing.T) {
	eachFormat(t, func(t *testing.T, format string) {
		r := newRig(t, refusing("application/pdf", http.StatusBadRequest, "Unknown part type: file"))
		turn := attach(t, attach(t, runtimetest.New(command(format, "Look.")), "a.png", screenshot), "scan.pdf", samples.PDF(""))
		r.finish(turn)
		r.wantFiles(screenshot)
		wantWarnings(t, turn, "may be a scan")
	})
}

func TestServerThatWantsOnlyTextInAResultGetsTheImageAfterIt(t *testing.T) {
	t.Parallel()
	r := newRig(t, func(r *mockmodel.Request, a *mockmodel.Answer) {
		if slices.ContainsFunc(r.Messages, func(m mockmodel.Message) bool { return m.Role == "tool" && m.Files != nil }) {
			a.Fail(http.StatusBadRequest, "Output of tool call should be 'Input text'")
		}
		mockmodel.Script(calls("look"))(r, a)
	})
	r.returns(screenshot)
	r.finish(runtimetest.New(command(mockmodel.Responses, "Look.")))
	r.wantFiles(screenshot)
}

func TestOneBadImageCostsOnlyItself(t *testing.T) {
	eachFormat(t, func(t *testing.T, format string) {
		r, other := newRig(t, thoughtful), samples.PNG(5, 5)
		turn := runtimetest.New(command(format, "Look."))
		r.finish(attach(t, attach(t, attach(t, turn, "a.png", screenshot), "bad.png", screenshot[:45]), "c.png", other))
		r.wantFiles(screenshot, other)
		wantWarnings(t, turn, "bad.png")

		r.finish(attach(t, runtimetest.New(command(format, "Another caller's.")), "a.png", screenshot))
		r.wantFiles(screenshot)
	})
}

func TestFilesAreNotBlamedForAnotherFailure(t *testing.T) {
	eachFormat(t, func(t *testing.T, format string) {
		paid := false
		r := newRig(t, func(r *mockmodel.Request, a *mockmodel.Answer) {
			if !paid {
				a.Fail(http.StatusPaymentRequired, "pay")
			}
			thoughtful(r, a)
		})
		turn := attach(t, runtimetest.New(command(format, "Look.")), "a.png", screenshot)
		_, err := r.Run(t.Context(), turn)
		wantError(t, err, "pay")
		wantWarnings(t, turn)
		paid = true
		r.finish(reply(turn, failed, &eventsv1.Started{Input: "Again."}))
		r.wantFiles(screenshot)
	})
}

func TestImageThatCrashesAServerFailsOneTurn(t *testing.T) {
	eachFormat(t, func(t *testing.T, format string) {
		r := newRig(t, refusing("", http.StatusInternalServerError, "oops"))
		turn := attach(t, runtimetest.New(command(format, "Look.")), "a.png", screenshot)
		_, err := r.Run(t.Context(), turn)
		wantError(t, err, "unavailable")
		next := reply(turn, failed, &eventsv1.Started{Input: "Again."})
		r.finish(next)
		wantWarnings(t, next, "a.png")
	})
}

func TestRefusedFileMakesNoRoomForTheNext(t *testing.T) {
	t.Parallel()
	r := newRig(t, refusing("", http.StatusBadRequest, "no"), window(8000))
	turn := runtimetest.New(command(mockmodel.Chat, "Look."))
	for i := range 5 {
		attach(t, turn, fmt.Sprint(i), samples.PNG(1200, 1200))
	}
	r.finish(turn)
	r.wantFiles()
}

func TestAttachedTextShrinksToAWindowThatIsFoundOut(t *testing.T) {
	t.Parallel()
	r := newRig(t, func(r *mockmodel.Request, a *mockmodel.Answer) {
		if estimate(r.Input()) > 4096 {
			a.Fail(http.StatusBadRequest, "This model's maximum context length is 4096 tokens.")
		}
		a.Text("Seen.")
	})
	r.finish(attach(t, runtimetest.New(command(mockmodel.Chat, "Look.")), "log.txt", []byte(prose(9000))))
	r.wantRead("brown foxes", "Call read_file with offset")
}

func TestFileWhoseTextIsDeclinedFailsOneTurn(t *testing.T) {
	const words = "Forbidden words."
	for name, decline := range map[string]func(*mockmodel.Answer){
		"by the model": (*mockmodel.Answer).Refuse,
		"by a filter":  func(a *mockmodel.Answer) { a.Fail(http.StatusBadRequest, "Content Exists Risk") },
	} {
		t.Run(name, func(t *testing.T) {
			eachFormat(t, func(t *testing.T, format string) {
				for _, file := range [][]byte{[]byte(words), samples.PDF(words)} {
					r := newRig(t, func(r *mockmodel.Request, a *mockmodel.Answer) {
						if strings.Contains(string(r.Body), words) || len(r.Files()) > 0 {
							decline(a)
							return
						}
						thoughtful(r, a)
					})
					first := attach(t, runtimetest.New(command(format, "Look.")), "good", []byte("Fine words."))
					turn := attach(t, reply(first, r.finish(first), &eventsv1.Started{Input: "And this."}), "bad", file)
					if _, err := r.Run(t.Context(), turn); err == nil {
						t.Fatal("the file's own turn went on without it")
					}
					next := reply(turn, failed, &eventsv1.Started{Input: "Never mind."})
					ended := r.finish(next)
					wantWarnings(t, next, `not shown "bad": the model's server refused it`)

					before := r.server.Calls()
					r.finish(reply(next, ended, &eventsv1.Started{Input: "And?"}))
					if r.wantRead("Fine words.", "You cannot see this file"); r.server.Calls() != before+1 {
						t.Errorf("a later turn took %d calls", r.server.Calls()-before)
					}
				}
			})
		})
	}
}
