package simulation

// bug is a mistake to plant in the product's own source.
type bug struct {
	// name begins with its area, and breaks has the invariants of which one must catch it.
	name, breaks string
	// In the file, sound must stand once. Faulty takes its place, with BUG for whether this bug is the one switched on.
	file, sound, faulty string
	// quick bugs are tried by default. They are found at once, in packages that few others import.
	quick bool
}

const internal = "services/gateway/internal/"

var bugs = []bug{
	{
		name: "inbox/one turn too many", breaks: "cap", file: "pkg/events/plan.go",
		sound: "return max(p.concurrency-len(p.Running), 0)", faulty: "if BUG { return max(p.concurrency+1-len(p.Running), 0) }; return max(p.concurrency-len(p.Running), 0)",
	},
	{
		name: "inbox/a start ignores its scope's turn", breaks: "scopes", file: "pkg/events/plan.go",
		sound: "return p.scopes[mission.GetScopeKey()] ||", faulty: "return (!BUG && p.scopes[mission.GetScopeKey()]) ||",
	},
	{
		name: "inbox/a start overtakes its scope's queue", breaks: "order", file: "pkg/events/plan.go",
		sound: "!p.queue.Waits(scope))", faulty: "BUG || !p.queue.Waits(scope))",
	},
	{
		name: "inbox/a start takes the room of an entry that is due", breaks: "order", file: "pkg/events/plan.go",
		sound: "p.spare = p.room() - len(p.Due())", faulty: "if p.spare = p.room(); !BUG { p.spare -= len(p.Due()) }",
	},
	{
		name: "inbox/a cancel leaves its entries counted", breaks: "backlog", file: internal + "missions/cancel.go",
		sound: "leaving := len(row.Waiting())", faulty: "leaving := len(row.Waiting()); if BUG && !row.Suspended() { leaving = 0 }",
	},
	{
		name: "inbox/dispatch passes an entry that it has not read", breaks: "order", file: internal + "inbox/dispatch.go",
		sound: "if decide == nil ||", faulty: "if decide == nil && BUG { continue } else if decide == nil ||",
	},
	{
		name: "inbox/a key is used twice in one round", breaks: "keys", file: internal + "missions/admission.go", quick: true,
		sound: "!r.Reserve(string(once.GetKeyHash()))", faulty: "!BUG && !r.Reserve(string(once.GetKeyHash()))",
	},
	{
		name: "inbox/a write in doubt is taken for a conflict", breaks: "keys acceptance workers", file: "internal/store/stream/outcome.go",
		sound: "case next.OperationID() != write.OperationID:", faulty: "case BUG || next.OperationID() != write.OperationID:",
	},
	{
		name: "inbox/a round's conflict is taken for success", breaks: "acceptance", file: internal + "inbox/clerk.go",
		sound: "case errors.Is(stored, stream.ErrConflict):", faulty: "case BUG && added && errors.Is(stored, stream.ErrConflict): e.record.Event = d.Events[last]; return true, nil\ncase errors.Is(stored, stream.ErrConflict):",
	},
	{
		name: "lanes/a replaced runner writes on", breaks: "fence workers", file: "pkg/events/decide.go",
		sound: "case s.Turn.Attempt != lease.Attempt ||", faulty: "case (!BUG && s.Turn.Attempt != lease.Attempt) ||",
	},
	{
		name: "lanes/a round gives one lane to two turns", breaks: "lanes", file: "pkg/events/plan.go",
		sound: "for p.lanes[lane] {", faulty: "for p.lanes[lane] && !(BUG && slices.ContainsFunc(p.Running, func(r Running) bool { return r.Lane == lane && r.Start == 0 })) {",
	},
	{
		name: "lanes/a woken turn repeats an id", breaks: "ids", file: internal + "missions/turn.go", quick: true,
		sound: "conversation := t.carried.GetConversationId()\n", faulty: "conversation := t.carried.GetConversationId()\nif BUG && row.Suspended() { row.Turns[len(row.Turns)-1].LastSeq-- }\n",
	},
	{
		name: "timers/a chore is done before its time", breaks: "wakes", file: internal + "missions/chores.go",
		sound: "c.At.After(time.Now())", faulty: "(!BUG && c.At.After(time.Now()))",
	},
	{
		name: "timers/a chore is decided on a stale row", breaks: "wakes", file: internal + "missions/chores.go", quick: true,
		sound: "|| !row.Chore().Is(c.Chore) {", faulty: "|| (!(BUG && c.Kind == index.Wake) && !row.Chore().Is(c.Chore)) {",
	},
	{
		name: "timers/two gateways store one tick", breaks: "ticks", file: internal + "missions/tick.go",
		sound: "before != nil && !tick.At.After(", faulty: "before != nil && !(BUG && tick.At.Equal(before.GetTime().AsTime())) && !tick.At.After(",
	},
	{
		name: "timers/a delayed entry is forgotten", breaks: "liveness", file: internal + "index/timers.go",
		sound: "entry.Turn == 0 && entry.Delayed() &&", faulty: "entry.Turn == 0 && entry.Delayed() && !(BUG && len(m.Turns) > 0) &&",
	},
	{
		name: "children/a parent wakes at its first child's answer", breaks: "children", file: "pkg/events/suspension.go",
		sound: "slices.ContainsFunc(s.Children, unanswered)", faulty: "slices.ContainsFunc(s.Children, func(child Awaited) bool { return unanswered(child) && !(BUG && child != s.Children[0]) })",
	},
	{
		name: "children/two gateways start one child", breaks: "children", file: internal + "missions/children.go", quick: true,
		sound: "if _, _, err := refuseRepeat(r, t.asked.GetIdempotency()); err != nil {", faulty: "if BUG && r.Index.Has(child.GetId()) { return f.enter(r, t) } else if _, _, err := refuseRepeat(r, t.asked.GetIdempotency()); err != nil {",
	},
	{
		name: "children/an orphan is not canceled", breaks: "children liveness", file: internal + "index/family.go",
		sound: "if child.Exists && child.Answer == 0 {", faulty: "if !BUG && child.Exists && child.Answer == 0 {",
	},
	{
		name: "workers/a successor stores a write again", breaks: "workers", file: "internal/domain/pools/session.go", quick: true,
		sound: "s.part <= s.last.GetPart() {", faulty: "s.part <= s.last.GetPart() && !(BUG && s.part == s.last.GetPart()) {",
	},
	{
		name: "workers/a delayed copy is stored", breaks: "workers", file: "internal/domain/pools/session.go",
		sound: "case write < max(", faulty: "case !BUG && write < max(",
	},
	{
		name: "workers/a dismissed worker writes on", breaks: "workers", file: "internal/domain/pools/session.go",
		sound: "case session != s.ID:", faulty: "case !BUG && session != s.ID:",
	},
	{
		name: "erasure/a lane is not sealed", breaks: "erasure", file: internal + "erase/free.go",
		sound: "if lane.Lane != 0 {", faulty: "if lane.Lane != 0 && !BUG {",
	},
	{
		name: "erasure/an erased mission's key is free again", breaks: "keys", file: internal + "erase/delete.go", quick: true,
		sound: "hashes := mission.KeyHashes()", faulty: "hashes := mission.KeyHashes(); if BUG { hashes = nil }",
	},
	{
		name: "erasure/a mission has gone on since its events were listed", breaks: "erasure backlog", file: internal + "erase/delete.go",
		sound: "a.Changed() == b.Changed()", faulty: "(BUG || a.Changed() == b.Changed())",
	},
	{
		name: "erasure/retention takes a child before its parent has read it", breaks: "retention", file: internal + "index/expiry.go",
		sound: "|| s.isAwaited(m)", faulty: "|| (!BUG && s.isAwaited(m))",
	},
	{
		name: "erasure/a write in doubt is erased, and stored again", breaks: "erasure keys acceptance", file: "internal/store/agentlog/append.go",
		sound: "l.mayBeErased(err, batch[0]) {", faulty: "!BUG && l.mayBeErased(err, batch[0]) {",
	},
	{
		name: "erasure/a mission's notes are left", breaks: "erasure", file: internal + "erase/delete.go",
		sound: "for _, note := range mission.Notes {", faulty: "for _, note := range mission.Notes { if BUG { break }",
	},
}
