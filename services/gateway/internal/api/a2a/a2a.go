// Package a2a is the A2A surface: versions 0.3 and 1.0 of its JSON-RPC binding, on one URL.
// A task is a mission, and a context is a conversation.
package a2a

import (
	"net/http"

	"github.com/houston/houston/internal/domain/directory"
	"github.com/houston/houston/internal/domain/ids"
	"github.com/houston/houston/internal/domain/refusal"
	"github.com/houston/houston/services/gateway/internal/api/web"
	"github.com/houston/houston/services/gateway/internal/follow"
	"github.com/houston/houston/services/gateway/internal/history"
	"github.com/houston/houston/services/gateway/internal/missions"
)

var errOrgMismatch = refusal.New(http.StatusForbidden, "", "org mismatch")

type surface struct {
	directory *directory.Directory
	missions  *missions.Service
	streams   *follow.Service
	history   *history.Service
	publicURL string
}

// Mount adds the routes. Without a public URL, a card names the host that was asked for it.
func Mount(router *web.Router, dir *directory.Directory, service *missions.Service, streams *follow.Service, said *history.Service, publicURL string) {
	const endpoint, card = "/a2a/{org}/{agent}", "/.well-known/agent-card.json"
	s := surface{directory: dir, missions: service, streams: streams, history: said, publicURL: publicURL}
	// Clients differ in how they join the card's path to the URL that they are given.
	for _, path := range []string{card, "", "/{$}", "/.well-known" + card, card + card} {
		router.Handle("GET "+endpoint+path, web.Public, addressed(s.card))
	}
	router.Handle("POST "+endpoint, web.Public, addressed(s.serve))
	router.Handle("POST "+endpoint+"/{$}", web.Public, addressed(s.serve))
}

// addressed refuses, before any JSON-RPC, a path that can name no agent of the caller's.
func addressed(handler web.Handler) web.Handler {
	return func(w http.ResponseWriter, r *http.Request, caller directory.Caller) error {
		switch {
		case r.PathValue("org") != caller.OrgID:
			return errOrgMismatch
		case !ids.Valid(r.PathValue("agent"), ids.Short):
			return refusal.ErrAgentNotFound
		}
		return handler(w, r, caller)
	}
}

// serve answers one JSON-RPC request. From here on, an error is a JSON-RPC response too.
func (s surface) serve(w http.ResponseWriter, r *http.Request, caller directory.Caller) error {
	var c call
	body, err := web.ReadText(w, r)
	if err != nil {
		err = newError(codeInvalidRequest, err.Error())
	} else {
		c, err = decode(body, r.Header)
	}
	web.Ignore(w, c.send.ignored...)
	x := exchange{surface: s, ctx: r.Context(), caller: caller, agent: r.PathValue("agent"), call: c, reply: newReply(w, r, c)}
	defer x.reply.close()
	if err == nil {
		err = x.run()
	}
	if err != nil && r.Context().Err() == nil {
		x.reply.fail(translate(r, err))
	}
	return nil
}
