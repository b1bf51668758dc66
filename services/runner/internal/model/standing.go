package model

import (
	"context"
	"maps"
	"slices"

	"github.com/houston/houston/internal/store/past"
	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/pkg/runtimes"
)

// A compaction states all else that outlives it, and the fold begins anew from that. So a transcript is the
// same whether it was folded from the conversation's first event or from its last compaction.

// maxWarned bounds the warnings that a compaction remembers. Any other may be given once more.
const maxWarned = 64

// freshStart is the index of the last step from which a fold can begin, or -1.
func freshStart(steps []*eventsv1.Event) int {
	for i, step := range slices.Backward(steps) {
		if step.GetCompacted().GetStanding() != nil {
			return i
		}
	}
	return -1
}

// sinceCompaction reads the earlier turns from the last that has a fresh start, oldest first.
func sinceCompaction(ctx context.Context, turn runtimes.Turn) (history []runtimes.Past, _ error) {
	if freshStart(turn.Recorded()) >= 0 {
		return nil, nil
	}
	for earlier, err := range past.Recall(ctx, turn, past.Whole) {
		if err != nil {
			return nil, err
		}
		if history = append(history, earlier); freshStart(earlier.Steps) >= 0 {
			break
		}
	}
	slices.Reverse(history)
	return history, nil
}

// standing is asked as a compaction is stored, when no call is open.
func (t *transcript) standing() *eventsv1.Standing {
	s := &eventsv1.Standing{
		Input: t.unsent.input, Steers: t.unsent.steers, Correction: t.unsent.correction,
		Task: clip(t.task, 2*maxTask), TaskSteers: clip(t.steers, 2*maxTask),
		Planning: t.mode.planning, ModeBrief: t.mode.brief, Unattended: uint32(t.unattended),
		Kind: t.origin.kind, Provider: t.origin.provider, Model: t.origin.model, Window: uint32(t.window), Peak: uint64(t.size.peak),
		Warned: slices.Sorted(maps.Keys(t.album.warned))[:min(len(t.album.warned), maxWarned)],
	}
	// The model has yet to see the files of the last message.
	for _, f := range slices.Concat(t.album.files[len(t.messages)-1], t.unsent.files) {
		s.Files = append(s.Files, &eventsv1.UnsentFile{
			File: f.Attachment, MissionId: f.missionID, Tool: f.tool, Earlier: f.turn < t.album.turn, Seen: f.seen,
			Refused: t.album.refused[f.key()] >= omitOwnForm, TextRefused: t.album.refused[f.key()] == omitAll,
		})
	}
	return s
}

// startAfresh makes the transcript what a compaction in one of a mission's turns left.
func (t *transcript) startAfresh(missionID string, compacted *eventsv1.Compacted) {
	s := compacted.GetStanding()
	*t = transcript{
		origin: t.origin, unsent: userMessage{summary: compacted.GetSummary(), input: s.GetInput(), steers: s.GetSteers(), correction: s.GetCorrection()},
		mode: modeState{planning: s.GetPlanning(), brief: s.GetModeBrief(), missionID: missionID}, unattended: int(s.GetUnattended()),
		task: s.GetTask(), steers: s.GetTaskSteers(), size: size{compacted: true},
	}
	sameModel := t.origin == origin{s.GetKind(), s.GetProvider(), s.GetModel(), t.origin.prefix}
	if sameModel {
		t.window, t.size.peak = int(s.GetWindow()), int(s.GetPeak())
	}
	t.album.begin(missionID, nil)
	for _, warning := range s.GetWarned() {
		t.album.warned[warning] = true
	}
	for _, unsent := range s.GetFiles() {
		f := &file{Attachment: unsent.GetFile(), missionID: unsent.GetMissionId(), tool: unsent.GetTool(), seen: unsent.GetSeen()}
		if t.unsent.files = append(t.unsent.files, f); !unsent.GetEarlier() {
			f.turn = t.album.turn
		}
		if f.missionID == missionID {
			t.album.stored[string(f.GetSha256())] = f.GetContent()
		}
		if sameModel && unsent.GetRefused() {
			t.album.refused[f.key()] = withholding{[]uint64{f.key()}, unsent.GetTextRefused()}.of(f.key())
		}
	}
}
