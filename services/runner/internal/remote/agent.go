package remote

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"regexp"
	"strings"
	"sync/atomic"

	"golang.org/x/sync/singleflight"

	"github.com/houston/houston/internal/config"
)

const (
	maxAnswer    = 16 << 20
	maxCause     = 1000
	maxRedirects = 5
	// minSecret is the length below which hiding a value would garble results.
	minSecret = 6
)

var errTooLarge = fmt.Errorf("its answer is over %d MiB", maxAnswer>>20)

// The operator chose the addresses, so no guard applies. A send gets a connection of its own: net/http
// sends a request again when a reused one fails, and an idle one may be just closing.
var (
	pooled  = &http.Client{CheckRedirect: withinOrigin}
	oneShot = func() *http.Client {
		transport := http.DefaultTransport.(*http.Transport).Clone()
		transport.DisableKeepAlives = true
		return &http.Client{Transport: transport, CheckRedirect: withinOrigin}
	}()
)

// withinOrigin follows no redirect that would take the key elsewhere, or turn a call into a GET.
func withinOrigin(next *http.Request, via []*http.Request) error {
	if !sameOrigin(next.URL, via[0].URL) || next.Method != via[0].Method || len(via) > maxRedirects {
		return http.ErrUseLastResponse
	}
	return nil
}

func sameOrigin(a, b *url.URL) bool { return a.Scheme == b.Scheme && strings.EqualFold(a.Host, b.Host) }

// houstonPath has the organization, which another houston also wants in a header if it is a team.
var houstonPath = regexp.MustCompile(`/a2a/([0-9a-f]{16})/[0-9a-f]{16}(/|$)`)

// agent is the link to one remote agent.
type agent struct {
	config.RemoteAgent
	name    string
	address *url.URL
	key     string
	secrets *strings.Replacer

	finding singleflight.Group
	found   atomic.Pointer[finding]
}

func newAgent(name string, spec config.RemoteAgent, address *url.URL, key string) *agent {
	var pairs []string
	// Some services put the key in the address.
	for _, pair := range [][]string{{key, "[$" + spec.APIKeyEnv + "]"}, {address.RawQuery, "[query]"}} {
		if len(pair[0]) >= minSecret {
			pairs = append(pairs, pair...)
		}
	}
	return &agent{RemoteAgent: spec, name: name, address: address, key: key, secrets: strings.NewReplacer(pairs...)}
}

func (a *agent) lacksKey() bool { return a.APIKeyEnv != "" && a.key == "" }

func (a *agent) redactTask(task Task) Task {
	task.Content = a.secrets.Replace(task.Content)
	return task
}

// explain is fit for a model and for the log.
func (a *agent) explain(err error) string {
	return clip(strings.ToValidUTF8(a.secrets.Replace(err.Error()), "?"), maxCause)
}

// refusal is the failure of a request that the agent has certainly not acted on.
type refusal struct{ error }

func (r refusal) Unwrap() error { return r.error }

func isRefusal(err error) bool {
	_, is := errors.AsType[refusal](err)
	return is
}

// call carries out one JSON-RPC request.
func (a *agent) call(ctx context.Context, at endpoint, c call, result any) (err error) {
	defer func() {
		if code := codeOf(err); err != nil && (code == 0 || code == codeMethodNotFound || code == codeVersion) {
			a.doubt() // It may have moved, or been upgraded.
		}
	}()
	body, _ := json.Marshal(c) // It has only plain values.
	client, header := pooled, http.Header{"Content-Type": {"application/json"}, "A2a-Version": {pick(at, "0.3", "1.0")}}
	if message := c.Params.Message; message != nil {
		// This is for a proxy that sends again.
		client, header["Idempotency-Key"] = oneShot, []string{url.QueryEscape(message.MessageID)}
	}
	if at.keyHeader != "" && a.key != "" {
		header.Set(at.keyHeader, a.key)
	}
	status, answer, err := a.exchange(ctx, client, http.MethodPost, at.url, header, body)
	if err != nil {
		return err
	}
	var reply response
	switch malformed := json.Unmarshal(answer, &reply); {
	case malformed == nil && reply.Error != nil && reply.Error.Code != 0:
		if reply.Error.Code == codeInternal || reply.Error.Code == codeInvalidResponse || status >= http.StatusInternalServerError {
			return *reply.Error // The work may have begun.
		}
		return refusal{*reply.Error}
	case status != http.StatusOK && at.elsewhere != "":
		return fmt.Errorf("%w; its card names %s, but houston calls only the origin of its url", a.statusError(status), at.elsewhere)
	case status != http.StatusOK:
		return a.statusError(status)
	case malformed != nil || json.Unmarshal(reply.Result, result) != nil:
		return errors.New("its answer is not one of A2A's JSON-RPC")
	}
	return nil
}

func (a *agent) statusError(status int) error {
	err := fmt.Errorf("it answered %d %s", status, http.StatusText(status))
	switch {
	case status == http.StatusUnauthorized, status == http.StatusForbidden:
		return refusal{fmt.Errorf("%w; the operator can check its apiKeyEnv and its url", err)}
	case status/100 == 3 && status != http.StatusSeeOther:
		return refusal{fmt.Errorf("%w; the operator can make its url the address that it redirects to", err)}
	case status/100 == 4:
		return refusal{err}
	}
	return err
}

// exchange is given only addresses in the configured origin.
func (a *agent) exchange(ctx context.Context, client *http.Client, method string, to url.URL, header http.Header, body []byte) (status int, answer []byte, err error) {
	var connected atomic.Bool
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { connected.Store(true) }})
	request, err := http.NewRequestWithContext(ctx, method, to.String(), bytes.NewReader(body))
	if err != nil {
		return 0, nil, refusal{errors.New("its address is malformed")}
	}
	request.Header = header
	if header.Set("Accept", "application/json"); a.key != "" {
		header.Set("Authorization", "Bearer "+a.key)
	}
	if match := houstonPath.FindStringSubmatch(to.Path); match != nil {
		header.Set("X-Houston-Org", match[1])
	}
	reply, err := client.Do(request)
	if failed, ok := errors.AsType[*url.Error](err); ok {
		err = failed.Err // The rest quotes the address.
	}
	if err != nil && !connected.Load() {
		return 0, nil, refusal{fmt.Errorf("it cannot be reached: %w", err)}
	} else if err != nil {
		return 0, nil, fmt.Errorf("it did not answer: %w", err)
	}
	defer reply.Body.Close()
	switch answer, err = io.ReadAll(io.LimitReader(reply.Body, maxAnswer+1)); {
	case err != nil:
		return 0, nil, fmt.Errorf("its answer broke off: %w", err)
	case len(answer) > maxAnswer:
		return 0, nil, errTooLarge
	}
	return reply.StatusCode, bytes.TrimPrefix(answer, []byte("\ufeff")), nil
}
