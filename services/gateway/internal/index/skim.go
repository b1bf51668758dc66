package index

import (
	"time"

	"github.com/segmentio/encoding/json"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/houston/houston/internal/store/agentlog"
	"github.com/houston/houston/internal/store/stream"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/events/eventsv1"
)

// skimmed is all that rows are made from, of a command or an ending.
type skimmed struct {
	Number    uint64       `json:"number,string"`
	Time      time.Time    `json:"time"`
	MissionID string       `json:"missionId"`
	Turn      uint32       `json:"turn"`
	Seq       uint32       `json:"seq"`
	Spilled   *skimmedBlob `json:"spilled"`
	Started   *struct {
		Idempotency *struct {
			KeyHash     []byte `json:"keyHash"`
			RequestHash []byte `json:"requestHash"`
		} `json:"idempotency"`
		Previous struct {
			End uint64 `json:"end,string"`
		} `json:"previous"`
		Workspace *skimmedBlob `json:"workspace"`
	} `json:"started"`
	Ended *struct {
		Status  string `json:"status"`
		Mission struct {
			ConversationID string    `json:"conversationId"`
			Files          *struct{} `json:"files"`
		} `json:"mission"`
		Pending   []struct{}   `json:"pending"`
		Workspace *skimmedBlob `json:"workspace"`
	} `json:"ended"`
}

type skimmedBlob struct {
	Size   uint64 `json:"size,string"`
	Chunks []struct {
		Position uint64 `json:"position,string"`
		Sha256   []byte `json:"sha256"`
	} `json:"chunks"`
}

func (s *skimmedBlob) blob() *eventsv1.Blob {
	if s == nil {
		return nil
	}
	blob := &eventsv1.Blob{Size: s.Size}
	for _, chunk := range s.Chunks {
		blob.Chunks = append(blob.Chunks, &eventsv1.Chunk{Position: chunk.Position, Sha256: chunk.Sha256})
	}
	return blob
}

// skim reads what the index needs of a message. Decoding commands and endings whole would be the
// largest part of a rebuild's time. Every other kind, and damaged events, are few and are decoded whole.
func skim(message stream.Message) events.Record {
	var s skimmed
	if json.Unmarshal(message.Data, &s) != nil || s.Number == 0 || s.MissionID == "" {
		return agentlog.Outline(message)
	}
	event := &eventsv1.Event{Number: s.Number, Time: timestamppb.New(s.Time), MissionId: s.MissionID, Turn: s.Turn, Seq: s.Seq, Spilled: s.Spilled.blob()}
	switch {
	case s.Started != nil && s.Ended == nil:
		started := &eventsv1.Started{Previous: &eventsv1.Span{End: s.Started.Previous.End}, Workspace: s.Started.Workspace.blob()}
		if once := s.Started.Idempotency; once != nil {
			started.Idempotency = &eventsv1.Idempotency{KeyHash: once.KeyHash, RequestHash: once.RequestHash}
		}
		event.Body = &eventsv1.Event_Started{Started: started}
	case s.Ended != nil && s.Started == nil:
		mission := &eventsv1.Mission{ConversationId: s.Ended.Mission.ConversationID}
		if s.Ended.Mission.Files != nil {
			mission.Files = &eventsv1.FileChanges{}
		}
		status := eventsv1.Status(eventsv1.Status_value[s.Ended.Status])
		pending := make([]*eventsv1.Interaction, len(s.Ended.Pending))
		event.Body = &eventsv1.Event_Ended{Ended: &eventsv1.Ended{Status: status, Mission: mission, Pending: pending, Workspace: s.Ended.Workspace.blob()}}
	default:
		return agentlog.Outline(message)
	}
	return events.Record{Position: message.Position, Event: event}
}
