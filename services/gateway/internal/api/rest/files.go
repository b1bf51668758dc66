package rest

import (
	"net/http"
	"time"

	"github.com/houston/houston/internal/domain/directory"
	"github.com/houston/houston/internal/domain/workspace"
	"github.com/houston/houston/services/gateway/internal/api/web"
)

// uploadTimeout lets the largest file come at about half a megabit a second.
const uploadTimeout = 10 * time.Minute

func (s surface) listFiles(w http.ResponseWriter, r *http.Request, caller directory.Caller) error {
	list, err := s.files.List(r.Context(), caller, r.PathValue("agent"))
	if err != nil {
		return err
	}
	return web.WriteJSON(w, http.StatusOK, list)
}

func (s surface) upload(w http.ResponseWriter, r *http.Request, caller directory.Caller) error {
	_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(uploadTimeout)) // Fails only on a closed connection.
	file, err := s.files.Upload(r.Context(), caller, r.PathValue("agent"), r.PathValue("path"), r.ContentLength, func() ([]byte, error) {
		return web.ReadAll(w, r, workspace.MaxFileSize, uploadTimeout)
	})
	if err != nil {
		return err
	}
	return web.WriteJSON(w, http.StatusOK, file)
}

func (s surface) deleteFile(w http.ResponseWriter, r *http.Request, caller directory.Caller) error {
	if err := s.files.Delete(r.Context(), caller, r.PathValue("agent"), r.PathValue("path")); err != nil {
		return err
	}
	w.WriteHeader(http.StatusNoContent)
	return nil
}

func (s surface) download(w http.ResponseWriter, r *http.Request, caller directory.Caller) error {
	file, err := s.files.File(r.Context(), caller, r.PathValue("agent"), r.PathValue("path"))
	if err == nil {
		web.Attach(w, r, file.Path, file.Size, file.Send)
	}
	return err
}

func (s surface) missionFile(w http.ResponseWriter, r *http.Request, caller directory.Caller) error {
	file, err := s.files.MissionFile(r.Context(), caller, r.PathValue("agent"), r.PathValue("mission"), r.PathValue("path"))
	if err == nil {
		web.Attach(w, r, file.Path, file.Size, file.Send)
	}
	return err
}
