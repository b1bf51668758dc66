package remote

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/houston/houston/internal/config"
	"github.com/houston/houston/pkg/events/eventsv1"
)

const (
	cardPath    = "/.well-known/agent-card.json"
	cardTimeout = 10 * time.Second
	// cardLife is how long a card is believed while calls succeed.
	cardLife = 5 * time.Minute
	// describeTimeout is how long a turn waits for a card that it needs only to describe the agent.
	describeTimeout = time.Second
)

// endpoint is where and how an agent takes calls.
type endpoint struct {
	url url.URL
	v1  bool
	// tenant is named in each call, and keyHeader gets the key too.
	tenant, keyHeader string
	// elsewhere is the card's origin, if that is not the configured one.
	elsewhere   string
	description string
}

// finding is the endpoint as last known, if ever.
type finding struct {
	endpoint
	expires time.Time
}

// card has the fields of both versions.
type card struct {
	Name        string          `json:"name"`
	Description string          `json:"description"`
	Interfaces  []cardInterface `json:"supportedInterfaces"`
	Schemes     map[string]struct {
		apiKeyScheme
		V1 apiKeyScheme `json:"apiKeySecurityScheme"`
	} `json:"securitySchemes"`

	URL        string          `json:"url"`
	Transport  string          `json:"preferredTransport"`
	Version    string          `json:"protocolVersion"`
	Additional []cardInterface `json:"additionalInterfaces"`
}

type cardInterface struct {
	URL       string `json:"url"`
	Binding   string `json:"protocolBinding"`
	Transport string `json:"transport"`
	Version   string `json:"protocolVersion"`
	Tenant    string `json:"tenant"`
}

type apiKeyScheme struct {
	In       string `json:"in"`
	Location string `json:"location"`
	Name     string `json:"name"`
}

// Described is a command whose remote delegates, if the operator said nothing of them, are described by their cards.
func (a *Agents) Described(ctx context.Context, command *eventsv1.Started) *eventsv1.Started {
	if !slices.ContainsFunc(command.GetDelegates(), undescribed) {
		return command
	}
	command = proto.CloneOf(command)
	var reading sync.WaitGroup
	for _, delegate := range command.GetDelegates() {
		if undescribed(delegate) && a.Has(delegate.GetAgent(), command.GetGuest()) {
			reading.Go(func() { delegate.Description = a.named[delegate.GetAgent()].describe(ctx) })
		}
	}
	reading.Wait()
	return command
}

func undescribed(delegate *eventsv1.Delegate) bool {
	return delegate.GetRemote() && delegate.GetDescription() == ""
}

// describe is "" if the card cannot be had at once.
func (a *agent) describe(ctx context.Context) string {
	ctx, cancel := context.WithTimeout(ctx, describeTimeout)
	defer cancel()
	if a.found.Load() != nil {
		cancel() // What is known will do, and the search for something newer goes on.
	}
	_, _ = a.locate(ctx) // A send would report the cause.
	if last := a.found.Load(); last != nil {
		return a.secrets.Replace(last.description)
	}
	return ""
}

// locate shares one search among all who wait for it.
func (a *agent) locate(ctx context.Context) (endpoint, error) {
	if last := a.found.Load(); last != nil && time.Now().Before(last.expires) {
		return last.endpoint, nil
	}
	select {
	case <-ctx.Done():
		return endpoint{}, fmt.Errorf("its card did not come: %w", ctx.Err())
	case outcome := <-a.finding.DoChan("", func() (any, error) {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cardTimeout)
		defer cancel()
		at, err := a.search(ctx)
		if err == nil {
			a.found.Store(&finding{at, time.Now().Add(cardLife)})
		} else {
			a.found.CompareAndSwap(nil, &finding{})
		}
		return at, err
	}):
		return outcome.Val.(endpoint), outcome.Err
	}
}

// doubt has the next call read the card again.
func (a *agent) doubt() {
	if last := a.found.Load(); last != nil {
		a.found.CompareAndSwap(last, &finding{endpoint: last.endpoint})
	}
}

// search takes the url for the card's, for a folder that has it, or for the endpoint's.
func (a *agent) search(ctx context.Context) (endpoint, error) {
	if a.lacksKey() {
		return endpoint{}, fmt.Errorf("the operator must set %s in the runner's environment", a.APIKeyEnv)
	}
	folder := strings.TrimRight(a.address.Path, "/")
	paths := []string{folder + cardPath, cardPath, a.address.Path}
	if strings.HasSuffix(folder, ".json") {
		paths = []string{folder}
	}
	for i, path := range slices.Compact(paths) {
		from := url.URL{Scheme: a.address.Scheme, Host: a.address.Host, Path: path, RawQuery: a.address.RawQuery}
		status, body, err := a.exchange(ctx, pooled, http.MethodGet, from, http.Header{}, nil)
		if err != nil {
			return endpoint{}, err
		}
		var c card
		if status != http.StatusOK || json.Unmarshal(body, &c) != nil || (c.URL == "" && len(c.Interfaces) == 0) {
			continue
		}
		at, err := c.endpoint(from)
		// The host's own card may be that of another of its agents.
		if i == 0 || path != cardPath || (err == nil && strings.HasPrefix(at.url.Path+"/", folder+"/")) {
			return at, err
		}
	}
	return a.probe(ctx)
}

// probe tells the version of an endpoint that shows no card, by asking for a task that cannot exist.
func (a *agent) probe(ctx context.Context) (at endpoint, err error) {
	for _, v1 := range []bool{true, false} {
		at = endpoint{url: *a.address, v1: v1}
		err = a.call(ctx, at, at.getting("00000000-0000-0000-0000-000000000000"), &task{})
		if err == nil || codeOf(err) == codeTaskNotFound {
			return at, nil
		}
	}
	return endpoint{}, fmt.Errorf("there is no agent card at its url, and no A2A endpoint: %w", err)
}

// endpoint stays in the origin that the card came from. Behind a proxy, a card often names a host that only the
// agent knows itself by, and no card may send the key or the work elsewhere.
func (c card) endpoint(from url.URL) (endpoint, error) {
	const binding = "JSONRPC"
	offered := slices.Concat(c.Interfaces, []cardInterface{{URL: c.URL, Binding: cmp.Or(c.Transport, binding), Version: c.Version}}, c.Additional)
	offered = slices.DeleteFunc(offered, func(i cardInterface) bool {
		return i.URL == "" || !strings.EqualFold(cmp.Or(i.Binding, i.Transport), binding) || (i.major() != "0" && i.major() != "1")
	})
	if len(offered) == 0 {
		return endpoint{}, errors.New("its card offers no JSON-RPC endpoint of A2A 0.3 or 1.0")
	}
	chosen := slices.MaxFunc(offered, func(a, b cardInterface) int { return cmp.Compare(a.major(), b.major()) })
	named, err := from.Parse(chosen.URL)
	if err != nil {
		return endpoint{}, errors.New("the endpoint in its card is not a web address")
	}
	at := endpoint{
		url: url.URL{Scheme: from.Scheme, Host: from.Host, Path: named.Path, RawPath: named.RawPath, RawQuery: cmp.Or(named.RawQuery, from.RawQuery)},
		v1:  chosen.major() == "1", tenant: chosen.Tenant,
		description: clip(strings.Trim(c.Name+": "+c.Description, ": \n"), config.MaxDescription),
	}
	if !sameOrigin(named, &from) {
		at.elsewhere = named.Scheme + "://" + named.Host
	}
	for _, name := range slices.Sorted(maps.Keys(c.Schemes)) {
		if scheme := c.Schemes[name]; strings.EqualFold(cmp.Or(scheme.In, scheme.V1.Location), "header") {
			at.keyHeader = cmp.Or(scheme.Name, scheme.V1.Name)
		}
	}
	return at, nil
}

func (i cardInterface) major() string {
	major, _, _ := strings.Cut(i.Version, ".")
	return cmp.Or(major, "0")
}
