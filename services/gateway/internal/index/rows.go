package index

import (
	"encoding/binary"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/events/eventsv1"
)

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

func (r *row) text() string { return string(r.bytes()) }

// bytes is text with no copy.
func (r *row) bytes() []byte {
	size := r.number()
	size = min(size, uint64(len(*r)))
	text := (*r)[:size]
	*r = (*r)[size:]
	return text
}

func (r row) putBlob(blob *eventsv1.Blob) row {
	encoded, _ := proto.Marshal(blob) // It has no strings, so it cannot fail.
	return r.putText(string(encoded))
}

// putTime rounds up to the millisecond, so that no timer fires early. Any time is after the zero one.
func (r row) putTime(at time.Time) row { return r.putNumber(millisOf(at)) }

func millisOf(at time.Time) uint64 {
	if at.IsZero() {
		return 0
	}
	return uint64(max(at.Add(time.Millisecond-1).UnixMilli(), 1))
}

func (r *row) time() time.Time {
	if millis := r.number(); millis != 0 {
		return time.UnixMilli(int64(millis))
	}
	return time.Time{}
}

func (r *row) stamp() *timestamppb.Timestamp {
	if at := r.time(); !at.IsZero() {
		return timestamppb.New(at)
	}
	return nil
}

func (r *row) flag() bool { return r.number() != 0 }

func (r *row) blob() *eventsv1.Blob {
	if encoded, blob := r.text(), new(eventsv1.Blob); encoded != "" && proto.Unmarshal([]byte(encoded), blob) == nil {
		return blob
	}
	return nil
}

// agentRow has what the inbox's writers need. The rest of a running turn's state is in its lane.
type agentRow struct {
	events.State
	paused bool
	// waiting counts the entries, fronts those at the front, and stated is the count in the inbox's last event.
	waiting, fronts, stated int
	// held counts the entries that are out of line, and suspended the turns that are.
	held, suspended int
	// alarm is the key of the agent's row among the alarms, or empty.
	alarm string
	// erasedAt is the position of the last erasure, and fencedAt that of the last queue_set.
	erasedAt, fencedAt uint64
	// newest is as in the last mission's card.
	newest uint64
	asks   AskCount
	// lanes are by their numbers.
	lanes []lane
}

// lane has the positions of a lane's last command and last ending.
type lane struct{ start, end uint64 }

func (a *agentRow) lane(number uint32) *lane {
	if missing := int(number) + 1 - len(a.lanes); missing > 0 {
		a.lanes = append(a.lanes, make([]lane, missing)...)
	}
	return &a.lanes[number]
}

func (a *agentRow) encode() row {
	r := row{}.putFlag(a.Removed).putNumber(a.Turn.Start).putNumber(a.Head).putNumber(a.Number).putNumber(a.Anchor).
		putNumber(uint64(a.Turn.Number)).putText(a.Turn.MissionID).putBlob(a.Workspace).
		putFlag(a.paused).putNumber(uint64(a.waiting)).putNumber(uint64(a.fronts)).putNumber(uint64(a.stated)).putNumber(a.erasedAt).putNumber(a.fencedAt).
		putNumber(uint64(a.held)).putNumber(uint64(a.suspended)).putText(a.alarm).putNumber(a.newest).putNumber(uint64(a.asks.Sure)).putNumber(a.asks.Doubts)
	for _, lane := range a.lanes {
		r = r.putNumber(lane.start).putNumber(lane.end)
	}
	return r
}

func decodeAgent(r row) (a agentRow) {
	a.Removed, a.Turn.Start, a.Head, a.Number, a.Anchor = r.flag(), r.number(), r.number(), r.number(), r.number()
	a.Turn.Number, a.Turn.MissionID, a.Workspace = uint32(r.number()), r.text(), r.blob()
	a.paused, a.waiting, a.fronts, a.stated, a.erasedAt = r.flag(), int(r.number()), int(r.number()), int(r.number()), r.number()
	a.fencedAt, a.held, a.suspended, a.alarm, a.newest = r.number(), int(r.number()), int(r.number()), r.text(), r.number()
	a.asks = AskCount{Sure: int(r.number()), Doubts: r.number()}
	for len(r) > 0 {
		a.lanes = append(a.lanes, lane{start: r.number(), end: r.number()})
	}
	return a
}
