package model

import (
	"fmt"

	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/events/eventsv1"
)

// file is an attachment, or a file of a tool's result. Its bytes are read only when a request is made.
type file struct {
	*eventsv1.Attachment
	missionID string
	// tool returned it, in the result of the call that the provider knows as callID. An attachment has neither.
	tool, callID string
	// turn counts the conversation's turns up to the one that it came in.
	turn int
	// seen says that the model has answered a request with it.
	seen bool
}

func (f *file) isAttached() bool { return f.tool == "" }

// key identifies the stored bytes. It is 0 for an empty file.
func (f *file) key() uint64 {
	if chunks := f.GetContent().GetChunks(); len(chunks) > 0 {
		return chunks[0].GetPosition()
	}
	return 0
}

// path is where it is in the workspace, or "".
func (f *file) path() string {
	if f.isAttached() {
		return events.AttachmentPath(f.Attachment)
	}
	return f.GetName()
}

// caption tells the model which file this is.
func (f *file) caption() string {
	switch {
	case f.isAttached():
		return fmt.Sprintf("[The user attached %q, of %d bytes. Its path in the workspace is %q.]", f.GetName(), f.GetContent().GetSize(), f.path())
	case f.path() != "":
		return fmt.Sprintf("[%s returned the file %q.]", f.tool, f.path())
	}
	return fmt.Sprintf("[%s returned this file.]", f.tool)
}

func captions(files []*file) (all []string) {
	for _, f := range files {
		all = append(all, f.caption())
	}
	return all
}

// title tells the caller which file this is.
func (f *file) title() string {
	if f.GetName() == "" {
		return "a file from " + f.tool
	}
	return fmt.Sprintf("%q", f.GetName())
}

// album is what a transcript knows of its files.
type album struct {
	// files are those of each message, by its index.
	files map[int][]*file
	// shownBefore is how the files were shown when the model wrote each message.
	shownBefore map[int]string
	// refused is what the model's server does not take, by the files' keys.
	refused map[uint64]omission

	turn int
	// The rest is of the latest mission. stored has its files' content by their hashes.
	missionID string
	stored    map[string]*eventsv1.Blob
	warned    map[string]bool
}

// begin adds a turn, and returns its attachments.
func (a *album) begin(missionID string, attachments []*eventsv1.Attachment) []*file {
	if a.turn++; a.turn == 1 {
		a.files, a.shownBefore, a.refused = map[int][]*file{}, map[int]string{}, map[uint64]omission{}
	}
	if a.stored == nil || missionID != a.missionID {
		a.missionID, a.stored, a.warned = missionID, map[string]*eventsv1.Blob{}, map[string]bool{}
	}
	return a.adopt(attachments, nil)
}

// adopt returns the files of a call's result or, with no call, of a request.
func (a *album) adopt(stored []*eventsv1.Attachment, of *call) (files []*file) {
	for _, attachment := range stored {
		f := &file{Attachment: attachment, missionID: a.missionID, turn: a.turn}
		if of != nil {
			f.tool, f.callID = of.sent.GetName(), of.sent.GetId()
		} else {
			a.stored[string(f.GetSha256())] = f.GetContent()
		}
		files = append(files, f)
	}
	return files
}

// returned notes the files of a result that the latest mission stored.
func (a *album) returned(files []*eventsv1.Attachment) {
	for _, f := range files {
		a.stored[string(f.GetSha256())] = f.GetContent()
	}
}

func (a *album) place(message int, files []*file) {
	if len(files) > 0 {
		a.files[message] = append(a.files[message], files...)
	}
}

// answered notes a reply of the transcript's own model, which becomes a message.
func (a *album) answered(message int, reply *eventsv1.Reply) {
	if len(a.files) == 0 {
		return
	}
	a.shownBefore[message] = reply.GetFilesShown()
	refused := withholding{reply.GetFilesRefused(), reply.GetTextsRefused()}
	for _, key := range refused.keys {
		a.refused[key] = max(a.refused[key], refused.of(key))
	}
	for _, files := range a.files {
		for _, f := range files {
			f.seen = true
		}
	}
}

// clear forgets the messages' files, and returns those of the last, which the model has yet to see.
func (a *album) clear(last int) []*file {
	unseen := a.files[last]
	clear(a.files)
	clear(a.shownBefore)
	return unseen
}
