package stream

import (
	"context"
	"encoding/json"

	"github.com/nats-io/nats.go"
)

// Server is one run of a NATS server. Its ID is new with each start.
type Server struct {
	ID   string `json:"id"`
	Name string `json:"name"`
}

// ServerOf is the one that a connection has now.
func ServerOf(conn *nats.Conn) Server {
	return Server{ID: conn.ConnectedServerId(), Name: conn.ConnectedServerName()}
}

// Answers reports whether the server is within reach, and has not been restarted.
func (s Server) Answers(ctx context.Context, conn *nats.Conn) bool {
	question, _ := json.Marshal(map[string]any{"server_name": s.Name, "exact_match": true, "include_unused": true}) // It has only plain values.
	answer, err := conn.RequestWithContext(ctx, rollCall, question)
	return err == nil && whoAnswered(answer) == s
}

func whoAnswered(msg *nats.Msg) Server {
	var answer struct{ Server Server }
	_ = json.Unmarshal(msg.Data, &answer) // A refusal names no server.
	return answer.Server
}
