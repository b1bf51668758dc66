//go:build conformance

package conformance

import "github.com/houston/houston/pkg/api"

// changedCode has each scene begin on old code, and go on on new.
func changedCode(r *rig) {
	// A scene's new code has steps that must not run, and its error must name one of the old.
	scene := func(code func(*rig) (before, after []op)) func(*rig) {
		return func(r *rig) {
			before, after := code(r)
			r.fails(r.signaled(r.start(try(op{Op: "version", Old: before, New: after}), signal("go"), r.noted("later"))), "changed", "charge")
			r.ranOn("charge", "a")
			r.ranOn("other")
			r.ranOn("later")
		}
	}
	a := r.worker("a")
	r.play(func() { a.Stop(); r.worker("b", "CONFORMANCE_VERSION=new") }, map[string]func(*rig){
		"Renamed":  scene(func(r *rig) ([]op, []op) { return []op{r.noted("charge")}, []op{r.noted("other").idempotent()} }),
		"Inserted": scene(func(r *rig) ([]op, []op) { return []op{r.noted("charge")}, []op{r.noted("other"), r.noted("charge")} }),
		"Removed":  scene(func(r *rig) ([]op, []op) { return []op{r.noted("charge"), step("mail")}, []op{step("mail")} }),
		"Swapped": scene(func(r *rig) ([]op, []op) {
			return []op{r.noted("charge"), step("mail")}, []op{step("mail"), r.noted("other"), r.noted("charge")}
		}),
		"OtherArguments": scene(func(r *rig) ([]op, []op) { return []op{r.noted("charge").of(10)}, []op{r.noted("charge").of(1000)} }),
		"EndsEarly": func(r *rig) {
			r.fails(r.signaled(r.start(op{Op: "version", Old: []op{step("charge"), signal("go")}, New: []op{value("done")}})), "changed", "charge")
		},
		"OtherApproval": func(r *rig) {
			mission := r.start(op{Op: "version", Old: []op{approve("refund", 10)}, New: []op{approve("refund", 1000)}}, r.noted("later"))
			asked := r.asked(mission, 1)[0]
			r.intermission()
			r.say(mission, api.MessageRequest{Approvals: []api.Approval{{ID: asked.ID, Approved: true}}})
			r.fails(mission, "changed", "refund")
			r.ranOn("later")
		},
		"AddedAtTheEnd": func(r *rig) {
			r.returns(r.signaled(r.start(step("charge"), signal("go"), op{Op: "version", New: []op{step("mail", value("sent"))}})), "sent")
		},
	})
}
