package index

import (
	"encoding/binary"

	"google.golang.org/protobuf/proto"

	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/events/eventsv1"
)

// Mission is where a mission's turns are in its agent's log.
type Mission struct {
	ID     string
	Status api.Status
	Turns  []Turn

	conversation string
}

// Turn is the positions of a turn's command and ending, and their seqs. End is 0 while it runs.
type Turn struct {
	Number            uint32
	Start, End        uint64
	FirstSeq, LastSeq uint32
	// Files says that the mission may list files as of this turn, whose versions must be kept.
	Files bool
	// KeyHash is that of the turn's Idempotency-Key, or empty.
	KeyHash string
	// endedAt is in milliseconds since the epoch.
	endedAt uint64
	// previous is the position of the ending that the command points to, or 0.
	previous uint64
	waiting  waiting
}

// Last is the mission's latest turn.
func (m Mission) Last() Turn {
	if len(m.Turns) == 0 {
		return Turn{}
	}
	return m.Turns[len(m.Turns)-1]
}

// Latest is the position of the event that shows the mission as it now is.
func (m Mission) Latest() uint64 { return max(m.Last().Start, m.Last().End) }

// Request is what an Idempotency-Key started.
type Request struct {
	MissionID string
	// FirstSeq is the seq of the turn's command.
	FirstSeq uint32
	Hash     []byte
}

// row is a sequence of numbers and strings, appended to write and consumed to read.
type row []byte

func (r row) putNumber(number uint64) row { return binary.AppendUvarint(r, number) }

func (r row) putText(text string) row { return append(r.putNumber(uint64(len(text))), text...) }

func (r row) putFlag(flag bool) row {
	if flag {
		return r.putNumber(1)
	}
	return r.putNumber(0)
}

func (r *row) number() uint64 {
	number, size := binary.Uvarint(*r)
	*r = (*r)[max(size, 0):]
	return number
}

func (r *row) text() string {
	size := min(r.number(), uint64(len(*r)))
	text := string((*r)[:size])
	*r = (*r)[size:]
	return text
}

func (m Mission) encode() row {
	r := row{}.putText(string(m.Status)).putText(m.conversation)
	for _, turn := range m.Turns {
		r = r.putNumber(uint64(turn.Number)).putNumber(turn.Start).putNumber(turn.End).putNumber(uint64(turn.FirstSeq)).putNumber(uint64(turn.LastSeq)).
			putFlag(turn.Files).putText(turn.KeyHash).putNumber(turn.endedAt).putNumber(turn.previous).putNumber(uint64(turn.waiting))
	}
	return r
}

func decodeMission(id string, r row) Mission {
	m := Mission{ID: id, Status: api.Status(r.text()), conversation: r.text()}
	for len(r) > 0 {
		m.Turns = append(m.Turns, Turn{
			Number: uint32(r.number()), Start: r.number(), End: r.number(), FirstSeq: uint32(r.number()), LastSeq: uint32(r.number()),
			Files: r.number() != 0, KeyHash: r.text(), endedAt: r.number(), previous: r.number(), waiting: waiting(r.number()),
		})
	}
	return m
}

// encodeState keeps what a start needs. The rest of a running turn's state is in its progress.
func encodeState(s events.State) row {
	workspace, _ := proto.Marshal(s.Workspace) // It has no strings, so it cannot fail.
	return row{}.putNumber(s.Turn.Start).putFlag(s.Removed).putNumber(s.Head).putNumber(s.Number).putNumber(s.Anchor).
		putNumber(uint64(s.Turn.Number)).putText(s.Turn.MissionID).putText(string(workspace))
}

func decodeState(r row) events.State {
	var s events.State
	s.Turn.Start, s.Removed, s.Head, s.Number, s.Anchor = r.number(), r.number() != 0, r.number(), r.number(), r.number()
	s.Turn.Number, s.Turn.MissionID = uint32(r.number()), r.text()
	if encoded, workspace := r.text(), new(eventsv1.Blob); encoded != "" && proto.Unmarshal([]byte(encoded), workspace) == nil {
		s.Workspace = workspace
	}
	return s
}
