package rest

import (
	"net/http"
	"strings"
	"time"

	"github.com/houston/houston/internal/domain/directory"
	"github.com/houston/houston/internal/domain/refusal"
	"github.com/houston/houston/internal/domain/workspace"
	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/services/gateway/internal/api/web"
	"github.com/houston/houston/services/gateway/internal/files"
)

// uploadTimeout lets the largest file come at about half a megabit a second.
const uploadTimeout = 10 * time.Minute

func placeOf(r *http.Request) files.Place {
	query := r.URL.Query()
	return files.Place{AgentID: r.PathValue("agent"), Scope: query.Get("scope"), ScopeOf: strings.TrimSpace(query.Get("mission"))}
}

// checkOwn keeps what was meant for one scope from reaching all of them.
func checkOwn(r *http.Request) error {
	if query := r.URL.Query(); query.Has("scope") || query.Has("mission") {
		return refusal.Invalid("only a scope's turns change its files: leave out 'scope' and 'mission' to change the agent's own, which every scope sees")
	}
	return nil
}

func (s surface) listFiles(_ http.ResponseWriter, r *http.Request, caller directory.Caller) (api.FileList, error) {
	return s.files.List(r.Context(), caller, placeOf(r))
}

func (s surface) upload(w http.ResponseWriter, r *http.Request, caller directory.Caller) (api.File, error) {
	if err := checkOwn(r); err != nil {
		return api.File{}, err
	}
	_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(uploadTimeout)) // Fails only on a closed connection.
	return s.files.Upload(r.Context(), caller, r.PathValue("agent"), r.PathValue("path"), r.ContentLength, func() ([]byte, error) {
		return web.ReadAll(w, r, workspace.MaxFileSize, uploadTimeout)
	})
}

func (s surface) deleteFile(w http.ResponseWriter, r *http.Request, caller directory.Caller) error {
	if err := checkOwn(r); err != nil {
		return err
	}
	return web.NoContent(w, s.files.Delete(r.Context(), caller, r.PathValue("agent"), r.PathValue("path")))
}

func (s surface) download(w http.ResponseWriter, r *http.Request, caller directory.Caller) (err error) {
	var file files.Download
	if mission := r.PathValue("mission"); mission != "" {
		file, err = s.files.OpenOfMission(r.Context(), caller, r.PathValue("agent"), mission, r.PathValue("path"))
	} else {
		file, err = s.files.Open(r.Context(), caller, placeOf(r), r.PathValue("path"))
	}
	if err == nil {
		web.Attach(w, r, file.Path, file.Size, file.Send)
	}
	return err
}
