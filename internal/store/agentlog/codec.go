package agentlog

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strconv"
	"strings"

	"github.com/nats-io/nats.go"
	"google.golang.org/protobuf/proto"

	"github.com/houston/houston/internal/domain/ids"
	"github.com/houston/houston/internal/store/blob"
	"github.com/houston/houston/internal/store/stream"
	"github.com/houston/houston/internal/text/messagejson"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/events/eventsv1"
)

const (
	// usualSize holds most events, once encoded.
	usualSize = 1024
	// spillSize is the size above which one goes to the blob stream.
	spillSize = 256 << 10
)

// These headers let NATS tools filter events, and say what an unreadable one was.
const (
	headerType    = "Houston-Type"
	headerMission = "Houston-Mission"
	// headerPlace is the turn and the seq, as "2/17".
	headerPlace = "Houston-Place"
	// headerLane is on a command, and headerEntry on an event that takes an entry out of the queue.
	headerLane  = "Houston-Lane"
	headerEntry = "Houston-Entry"
)

// ErrUnencodable says that an event has a string that is not UTF-8.
var ErrUnencodable = errors.New("the event cannot be encoded")

// Unmarshal reads a stored payload, leaving out the fields that a newer houston added.
func Unmarshal(data []byte, message proto.Message) error { return messagejson.Unmarshal(data, message) }

// encode returns the payload for an event, and the blob that it had to store first, if any.
func (l Log) encode(ctx context.Context, event *eventsv1.Event) ([]byte, *eventsv1.Blob, error) {
	data, err := messagejson.Append(make([]byte, 0, encodedSize(event)), event)
	if err != nil {
		return nil, nil, fmt.Errorf("%w: %w", ErrUnencodable, err)
	}
	if len(data) <= spillSize {
		return data, nil, nil
	}
	outline := events.Outline(event)
	if outline == nil {
		return data, nil, nil
	}
	if outline.Spilled, err = l.Blobs.Put(ctx, l.Agent, event.GetMissionId(), data); err != nil {
		return nil, nil, err
	}
	data, err = messagejson.Append(nil, outline)
	return data, outline.GetSpilled(), err
}

// encodedSize is about what an event takes once encoded. A buffer that grew to hold a long result
// would leave several times its size as garbage.
func encodedSize(event *eventsv1.Event) int {
	result := event.GetEnded().GetResult()
	if len(result) <= spillSize {
		return usualSize
	}
	room := proto.Size(event) + spillSize
	for i := range len(result) {
		switch c := result[i]; {
		case c == '"', c == '\\', c == '\n', c == '\r', c == '\t':
			room++
		case c < ' ':
			room += len(`\u0000`) - 1
		}
	}
	return room
}

func headersOf(event *eventsv1.Event) nats.Header {
	header := nats.Header{headerType: {events.KindOf(event).Name}}
	if event.GetMissionId() != "" {
		header.Set(headerMission, event.GetMissionId())
		header.Set(headerPlace, fmt.Sprintf("%d/%d", event.GetTurn(), event.GetSeq()))
	}
	if lane := event.GetStarted().GetLane(); lane != 0 {
		header.Set(headerLane, strconv.FormatUint(uint64(lane), 10))
	}
	if entry, _ := events.Leaving(event); entry != 0 {
		header.Set(headerEntry, strconv.FormatUint(entry, 10))
	}
	return header
}

// MissionOf is the id of a message's mission, or "", at no cost of decoding.
func MissionOf(message stream.Message) string { return message.Header.Get(headerMission) }

// Outline decodes a message of an agent's log without fetching what was spilled. It never fails:
// a damaged payload gives an unreadable record, with what the headers tell.
func Outline(message stream.Message) events.Record {
	event := &eventsv1.Event{}
	if err := Unmarshal(message.Data, event); err == nil && event.GetNumber() != 0 {
		event.OperationId = message.OperationID()
		return events.Record{Position: message.Position, Event: event}
	}

	event = &eventsv1.Event{OperationId: message.OperationID()}
	if mission := message.Header.Get(headerMission); ids.Valid(mission, ids.Long) {
		turn, seq, _ := strings.Cut(message.Header.Get(headerPlace), "/")
		number := func(text string) uint32 {
			parsed, _ := strconv.ParseUint(text, 10, 32)
			return max(uint32(parsed), 1)
		}
		event.MissionId, event.Turn, event.Seq = mission, number(turn), number(seq)
		// An index must still see the turn begin and end.
		if kind := events.KindNamed(message.Header.Get(headerType)); kind.Class.Indexed() {
			event.Body = kind.Blank().GetBody()
			recoverPlaces(event, message.Header)
		}
	}
	slog.Warn("an event is unreadable", "mission", event.GetMissionId(), "subject", message.Subject, "position", message.Position)
	return unreadable(events.Record{Position: message.Position, Event: event})
}

// recoverPlaces gives a blank body its lane and its entry, without which neither would ever be freed.
func recoverPlaces(event *eventsv1.Event, header nats.Header) {
	lane, _ := strconv.ParseUint(header.Get(headerLane), 10, 32) // Zero stands for none.
	entry, _ := strconv.ParseUint(header.Get(headerEntry), 10, 64)
	switch body := event.GetBody().(type) {
	case *eventsv1.Event_Started:
		body.Started.Lane, body.Started.Entry = uint32(lane), entry
	case *eventsv1.Event_Steered:
		body.Steered.Entry = entry
	case *eventsv1.Event_Ended:
		body.Ended.Entry = entry
	}
	if event.GetQueued() != nil || events.IsNote(event) {
		event.Turn, event.Seq = 0, 0
	}
}

// unreadable marks a record, and makes an ending a failure, since its result is lost.
func unreadable(record events.Record) events.Record {
	record.Unreadable = true
	if ended := record.Event.GetEnded(); ended != nil {
		ended.Status, ended.Error = eventsv1.Status_STATUS_FAILED, events.UnreadableAt(record.Position)
		ended.Pending, ended.AnswerBy, ended.Wait = nil, nil, nil
	}
	return record
}

// Decode gives the whole event of a message. Its only error is that NATS is unavailable.
func Decode(ctx context.Context, blobs blob.Store, message stream.Message) (events.Record, error) {
	record := Outline(message)
	if record.Event.GetSpilled() == nil {
		return record, nil
	}
	data, err := blobs.Get(ctx, record.Event.GetSpilled())
	if errors.Is(err, stream.ErrUnavailable) {
		return events.Record{}, err
	}
	whole := &eventsv1.Event{}
	if err != nil || Unmarshal(data, whole) != nil {
		slog.Warn("an event's blob is unreadable", "mission", record.Event.GetMissionId(), "subject", message.Subject, "position", message.Position)
		return unreadable(record), nil //nolint:nilerr // Damage fails one mission, not its reader.
	}
	whole.OperationId = message.OperationID()
	return events.Record{Position: message.Position, Event: whole}, nil
}
