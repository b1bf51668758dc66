// Package files is the API for an agent's workspace.
package files

import (
	"mime"
	"net/http"
	"path"
	"strconv"
	"time"

	"github.com/houston/houston/internal/domain/directory"
	"github.com/houston/houston/internal/domain/workspace"
	"github.com/houston/houston/services/gateway/internal/api/web"
	"github.com/houston/houston/services/gateway/internal/missions"
)

// uploadTimeout lets the largest file come at about half a megabit a second.
const uploadTimeout = 10 * time.Minute

type surface struct{ missions *missions.Service }

// Mount adds the routes.
func Mount(router *web.Router, service *missions.Service) {
	s := surface{missions: service}
	router.Handle("GET /v1/agents/{agent}/files", web.Account, s.list)
	router.Handle("GET /v1/agents/{agent}/files/{path...}", web.Account, s.download)
	router.Handle("PUT /v1/agents/{agent}/files/{path...}", web.Account, s.upload)
	router.Handle("DELETE /v1/agents/{agent}/files/{path...}", web.Account, s.delete)
	router.Handle("GET /v1/agents/{agent}/missions/{mission}/files/{path...}", web.Public, s.missionFile)
}

func (s surface) list(w http.ResponseWriter, r *http.Request, caller directory.Caller) error {
	list, err := s.missions.Files(r.Context(), caller, r.PathValue("agent"))
	if err != nil {
		return err
	}
	return web.WriteJSON(w, http.StatusOK, list)
}

func (s surface) upload(w http.ResponseWriter, r *http.Request, caller directory.Caller) error {
	_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(uploadTimeout)) // Fails only on a closed connection.
	file, err := s.missions.Upload(r.Context(), caller, r.PathValue("agent"), r.PathValue("path"), r.ContentLength, func() ([]byte, error) {
		return web.ReadAll(w, r, workspace.MaxFileSize, uploadTimeout)
	})
	if err != nil {
		return err
	}
	return web.WriteJSON(w, http.StatusOK, file)
}

func (s surface) delete(w http.ResponseWriter, r *http.Request, caller directory.Caller) error {
	if err := s.missions.DeleteFile(r.Context(), caller, r.PathValue("agent"), r.PathValue("path")); err != nil {
		return err
	}
	w.WriteHeader(http.StatusNoContent)
	return nil
}

func (s surface) download(w http.ResponseWriter, r *http.Request, caller directory.Caller) error {
	file, err := s.missions.File(r.Context(), caller, r.PathValue("agent"), r.PathValue("path"))
	if err == nil {
		Attach(w, r, file)
	}
	return err
}

func (s surface) missionFile(w http.ResponseWriter, r *http.Request, caller directory.Caller) error {
	file, err := s.missions.MissionFile(r.Context(), caller, r.PathValue("agent"), r.PathValue("mission"), r.PathValue("path"))
	if err == nil {
		Attach(w, r, file)
	}
	return err
}

// Attach answers with a file that a browser saves and never runs, whatever it holds.
func Attach(w http.ResponseWriter, r *http.Request, file missions.Download) {
	header := w.Header()
	header.Set("Content-Type", "application/octet-stream")
	header.Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": path.Base(file.Path)}))
	header.Set("Content-Security-Policy", "sandbox; default-src 'none'")
	header.Set("Cache-Control", "no-store")
	header.Set("Content-Length", strconv.FormatInt(file.Size, 10))
	if r.Method == http.MethodHead {
		return
	}
	body := &reply{to: w}
	err := file.Send(r.Context(), body)
	switch {
	case err == nil:
	case !body.begun:
		header.Del("Content-Disposition")
		web.WriteError(w, r, err)
	default:
		_ = web.Refuse(r, err) // Too late for a status. The short body tells the client.
	}
}

// reply gives a client time for each chunk.
type reply struct {
	to    http.ResponseWriter
	begun bool
}

func (r *reply) Write(chunk []byte) (int, error) {
	r.begun = true
	web.ExtendDeadline(r.to)
	return r.to.Write(chunk)
}
