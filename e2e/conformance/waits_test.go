//go:build conformance

package conformance

import (
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/houston/houston/e2e/harness"
	"github.com/houston/houston/pkg/api"
)

// around starts a mission that gives the value of a wait, and has text, usage and steps on both sides of that.
func (r *rig) around(wait op) api.Mission {
	used := op{Op: "usage", Input: 10, Output: 1}
	return r.start(text("<before>"), used, r.noted("before", text("<inside>"), used), collect(wait, text("<after>"), r.noted("after")))
}

// resumed requires that a mission of [rig.around] did nothing twice, and returns the value of its wait.
func (r *rig) resumed(mission api.Mission) any {
	r.Helper()
	mission = r.completed(mission)
	streamed := strings.Join(frames[string](r, mission, api.FrameText), "")
	for _, said := range []string{"<before>", "<inside>", "<after>"} {
		r.same("the count of "+said+" in "+streamed, strings.Count(streamed, said), 1)
	}
	r.same("the usage", mission.Usage, api.Usage{ContextTokens: 20, OutputTokens: 2})
	r.ranOn("before", "a")
	r.ranOn("after", "b")
	return decode[[3]any](r, mission.Result)[0]
}

// signaled has a mission that waits for the signal go change its worker, and then sends that.
func (r *rig) signaled(mission api.Mission) api.Mission {
	r.Helper()
	r.suspended(mission, api.WaitSignal)
	r.intermission()
	r.send(mission, "go", nil)
	return mission
}

// approval is a scene in which a person answers an approval with a message.
func approval(answer func(id string) api.MessageRequest, approved bool, heard ...string) func(*rig) {
	return func(r *rig) {
		mission := r.around(collect(approve("refund", 10), op{Op: "messages"}))
		asked := r.asked(mission, 1)[0]
		r.same("the approval", []any{asked.Kind, asked.Tool, asked.Args}, []any{api.InteractionApproval, "refund", object{"amount": 10}})
		r.intermission()
		r.say(mission, answer(asked.ID))
		r.same("the answer", r.resumed(mission), []any{approved, append([]string{}, heard...)})
	}
}

// timed is a scene with a wait of a second, which may be over before the workers are changed.
func timed(wait op, check func(*rig, api.Mission)) func(*rig) {
	return func(r *rig) {
		began := time.Now()
		mission := r.start(text("once"), r.note("function"), r.noted("before"), try(wait.within(1)))
		check(r, mission)
		if runs := len(r.notes("function")); time.Since(began) < time.Second || runs < 2 {
			r.Errorf("the function ran %d times in %s, so it was not suspended for a second", runs, time.Since(began))
		}
		r.same("the text", r.shown(mission), "once")
		r.ranOn("before", "a")
	}
}

// waits has each scene begin on one worker, and go on on another.
func waits(r *rig) {
	a := r.worker("a")
	r.play(func() { a.Stop(); r.worker("b") }, map[string]func(*rig){
		"Approved": approval(func(id string) api.MessageRequest {
			return api.MessageRequest{Approvals: []api.Approval{{ID: id, Approved: true}}}
		}, true),
		"Declined":        approval(func(id string) api.MessageRequest { return api.MessageRequest{Approvals: []api.Approval{{ID: id}}} }, false),
		"DeclinedInWords": approval(func(string) api.MessageRequest { return api.MessageRequest{Input: "too much"} }, false, "too much"),
		"SeveralApprovals": func(r *rig) {
			mission := r.around(all([]op{approve("refund", 10)}, []op{approve("refund", 1000)}))
			asked := r.asked(mission, 2)
			r.intermission()
			r.say(mission, api.MessageRequest{Approvals: []api.Approval{{ID: asked[1].ID}, {ID: asked[0].ID, Approved: true}}})
			r.same("the answers", r.resumed(mission), []bool{true, false})
		},
		"Ask": func(r *rig) {
			mission := r.around(op{Op: "ask", Text: "Which order?"})
			asked := r.asked(mission, 1)[0]
			r.same("the question", []string{asked.Kind, asked.Text}, []string{api.InteractionQuestion, "Which order?"})
			r.intermission()
			r.Reply(mission, `The "red" one`)
			r.same("the answer", r.resumed(mission), `The "red" one`)
		},
		"Signal": func(r *rig) {
			mission := r.around(signal("paid"))
			r.same("the signal's name", r.suspended(mission, api.WaitSignal).Waiting.Name, "paid")
			r.intermission()
			r.send(mission, "paid", object{"by": "Ada"})
			r.same("the signal", r.resumed(mission), object{"by": "Ada"})
		},
		"Sleep":         timed(op{Op: "sleep"}, func(r *rig, mission api.Mission) { r.returns(mission, "") }),
		"SignalTimeout": timed(signal("never"), func(r *rig, mission api.Mission) { r.catches(mission, "SignalTimeout") }),
		"SteeredSleep": func(r *rig) {
			mission := r.around(collect(try(op{Op: "sleep", Seconds: 86400}.steerable()), op{Op: "messages"}))
			if left := time.Until(r.suspended(mission, api.WaitSleep).Waiting.Until.Time); left < 23*time.Hour || left > 24*time.Hour {
				r.Errorf("a day's sleep ends in %s", left)
			}
			r.intermission()
			r.say(mission, api.MessageRequest{Input: "wake up", WhenBusy: api.Steer})
			r.mentions(harness.JSON(r.resumed(mission)), `"error":"Steered"`, `["wake up"]`)
		},
		"Delegates": func(r *rig) {
			helper := r.agent
			r.agent = r.newAgent("--delegate", helper)
			delegate := func(last op) op { return op{Op: "delegate", Name: helper, Text: script(signal("go"), last)} }
			mission := r.around(all([]op{delegate(value("one"))}, []op{delegate(value("two"))}, []op{try(delegate(fail("out of stock")))}))
			harness.Eventually(r.T, "three children run at once", func() bool { return len(r.suspended(mission, api.WaitChildren).Children) == 3 })
			var children []api.Mission
			for _, child := range slices.Backward(r.Get(mission).Children) {
				children = append(children, r.suspended(api.Mission{AgentSlug: child.AgentSlug, ID: child.ID}, api.WaitSignal))
			}
			r.intermission()
			for _, child := range children {
				r.send(child, "go", nil)
			}
			r.mentions(harness.JSON(r.resumed(mission)), `["one","two",{"error":"DelegateFailed"`, "out of stock")
		},
		"CatchingDoesNotDefeatIt": func(r *rig) { r.resumed(r.signaled(r.around(try(signal("go"))))) },
		"StepBesideAWait": func(r *rig) {
			mission := r.start(all([]op{signal("go")}, []op{r.noted("slow", r.gate("slow")), r.noted("next", value(1))}))
			r.awaitNote("slow")
			r.open("slow")
			r.returns(r.signaled(mission), []any{nil, 1})
			r.ranOn("next", "a")
		},
		"OutcomesAreReplayed": func(r *rig) {
			mission := r.signaled(r.start(collect(r.noted("look", value(7)), try(r.noted("pay", fail("card declined"))), signal("go"))))
			r.returns(mission, []any{7, object{"error": "ScriptError", "message": "card declined"}, nil})
			r.ranOn("look", "a")
			r.ranOn("pay", "a")
		},
		"NamesakesEndInAnotherOrder": func(r *rig) {
			mission := r.start(collect(all(
				[]op{step("fetch", r.gate("first"), value("a")), step("use", value("A")).of("a")},
				[]op{step("fetch", value("b")), step("use", r.note("second"), value("B")).of("b")},
				[]op{step("fetch", r.gate("first"), value("c"))},
			), signal("go")))
			r.awaitNote("second")
			r.open("first")
			r.returns(r.signaled(mission), []any{[]string{"A", "B", "c"}, nil})
			r.ranOn("second", "a")
		},
		"StableValues": func(r *rig) {
			r.completed(r.signaled(r.start(op{Op: "stable"}, signal("go"))))
			// Only this scene's notes lack a scene's prefix.
			read := slices.DeleteFunc(r.allNotes(), func(made note) bool { return scenePrefix.MatchString(made.Name) })
			if len(read) != 2 || read[0].Name != read[1].Name {
				r.Errorf("the two runs read %+v", read)
			}
		},
		"FilesAreReadAsTheyWere": func(r *rig) {
			read := op{Op: "read", Name: "n.txt"}
			write := func(content string) op { return op{Op: "write", Name: "n.txt", Text: content} }
			r.returns(r.signaled(r.start(collect(write("one"), read, write("two"), signal("go"), read))), []any{nil, "one", nil, nil, "two"})
		},
		"LargeJournalAndResult": func(r *rig) {
			part := strings.Repeat("x", 1200<<10)
			mission := r.start(collect(r.noted("one", big(len(part))), op{Op: "repeat", Times: 100, Do: []op{step("small").idempotent()}}, step("two", big(len(part))), signal("go")))
			r.returns(r.signaled(mission), []any{part, nil, part, nil})
			r.ranOn("one", "a")
		},
	})
}

var scenePrefix = regexp.MustCompile(`^[A-Z][A-Za-z]+-[a-z]+$`)
