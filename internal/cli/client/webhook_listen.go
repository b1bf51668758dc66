package client

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/houston/houston/internal/cli/endpoint"
	"github.com/houston/houston/internal/cli/output"
	"github.com/houston/houston/internal/security/sign"
	"github.com/houston/houston/pkg/client"
)

// maxDelivery holds a result of 16 MiB even if JSON escapes every byte of it.
const maxDelivery = 128 << 20

type webhookListen struct {
	Listen string `default:"127.0.0.1:8090" placeholder:"ADDR" help:"Address to receive on (default: ${default})."`
	Secret string `env:"HOUSTON_WEBHOOK_SECRET" placeholder:"SECRET" help:"The missions' webhook secret (default: a random one)."`
	JSON   bool   `name:"json" help:"Print each body on a line of its own, for scripts."`

	printing sync.Mutex
}

func (c *webhookListen) Run(ctx context.Context) error {
	listener, err := endpoint.Listen("--listen", c.Listen)
	if err != nil {
		return err
	}
	c.Secret = cmp.Or(c.Secret, "whsec_"+base64.StdEncoding.EncodeToString([]byte(rand.Text())))
	if err := c.explain(listener); err != nil {
		return err
	}
	server := &http.Server{Handler: c, ReadTimeout: time.Minute}
	context.AfterFunc(ctx, func() { _ = server.Close() })
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

func (c *webhookListen) explain(listener net.Listener) error {
	address, err := url.Parse(endpoint.LocalURL(listener))
	if err != nil {
		return err
	}
	webhook, err := json.Marshal(map[string]string{"url": address.String(), "secret": c.Secret})
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(os.Stderr, `Listening. The server's configuration file (--config) needs this line:

  webhooks: {allow: [%q]}

Start missions with this in the body:

  "webhook": %s

or with "houston mission start --webhook %s" and that secret in HOUSTON_WEBHOOK_SECRET.

`, address.Hostname(), webhook, address)
	return err
}

func (c *webhookListen) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxDelivery))
	var event client.WebhookEvent
	if err == nil {
		event, err = client.VerifyWebhook(c.Secret, r.Header, body)
	}
	c.printing.Lock()
	defer c.printing.Unlock()
	now, mission := time.Now().Format(time.TimeOnly), event.Mission
	switch {
	case err != nil:
		fmt.Fprintln(os.Stderr, now, "refused a request:", err)
		w.WriteHeader(http.StatusBadRequest)
		return
	case c.JSON:
		_ = output.JSON(json.RawMessage(body)) // It was read as JSON above.
	default:
		fmt.Println(output.Inert(fmt.Sprintf("%s %s, verified: mission %s, turn %d, delivery %s", now, event.Event, mission.ID, mission.Turn, r.Header.Get(sign.HeaderDelivery))))
		if text := strings.TrimSpace(cmp.Or(mission.Result, mission.Error)); text != "" {
			output.Text("  " + strings.ReplaceAll(text, "\n", "\n  ") + "\n")
		}
	}
	w.WriteHeader(http.StatusNoContent)
}
