package stream

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/nats-io/nats.go"
)

// listConnections is answered by the servers of a cluster, about the asker's own account.
const listConnections = "$SYS.REQ.ACCOUNT.PING.CONNZ"

// Session is one connection as its server knows it. A reconnect begins another.
type Session struct {
	ServerName string `json:"serverName"`
	// ServerID is new with each start of the server.
	ServerID string `json:"serverId"`
	Client   uint64 `json:"client"`
}

// SessionOf is the present session of a connection.
func SessionOf(conn *nats.Conn) (Session, error) {
	client, err := conn.GetClientID()
	return Session{ServerName: conn.ConnectedServerName(), ServerID: conn.ConnectedServerId(), Client: client}, err
}

// Closed asks the session's own server whether it is over. It fails if that server is out of reach or was
// restarted, since its clients then vanish although they live.
func (s Session) Closed(ctx context.Context, conn *nats.Conn) (bool, error) {
	question, _ := json.Marshal(map[string]any{"server_name": s.ServerName, "exact_match": true, "cid": s.Client}) // It has only plain values.
	reply, err := conn.RequestWithContext(ctx, listConnections, question)
	answer, err := Decode[struct {
		Answer
		Data struct {
			ServerID    string `json:"server_id"`
			Connections int    `json:"num_connections"`
		} `json:"data"`
	}](reply, err)
	if err == nil && answer.Data.ServerID != s.ServerID {
		err = errors.New("it was restarted")
	}
	if err != nil {
		return false, fmt.Errorf("ask NATS server %s about a connection: %w", s.ServerName, err)
	}
	return answer.Data.Connections == 0, nil
}
