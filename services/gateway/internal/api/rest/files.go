package rest

import (
	"net/http"
	"time"

	"github.com/houston/houston/internal/domain/directory"
	"github.com/houston/houston/internal/domain/workspace"
	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/services/gateway/internal/api/web"
)

// uploadTimeout lets the largest file come at about half a megabit a second.
const uploadTimeout = 10 * time.Minute

func (s surface) listFiles(_ http.ResponseWriter, r *http.Request, caller directory.Caller) (api.FileList, error) {
	return s.files.List(r.Context(), caller, r.PathValue("agent"))
}

func (s surface) upload(w http.ResponseWriter, r *http.Request, caller directory.Caller) (api.File, error) {
	_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(uploadTimeout)) // Fails only on a closed connection.
	return s.files.Upload(r.Context(), caller, r.PathValue("agent"), r.PathValue("path"), r.ContentLength, func() ([]byte, error) {
		return web.ReadAll(w, r, workspace.MaxFileSize, uploadTimeout)
	})
}

func (s surface) deleteFile(w http.ResponseWriter, r *http.Request, caller directory.Caller) error {
	return web.NoContent(w, s.files.Delete(r.Context(), caller, r.PathValue("agent"), r.PathValue("path")))
}

func (s surface) download(w http.ResponseWriter, r *http.Request, caller directory.Caller) error {
	file, err := s.files.Open(r.Context(), caller, r.PathValue("agent"), r.PathValue("mission"), r.PathValue("path"))
	if err == nil {
		web.Attach(w, r, file.Path, file.Size, file.Send)
	}
	return err
}
