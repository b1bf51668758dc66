package rest

import (
	"cmp"
	"errors"
	"io"
	"mime/multipart"
	"net/http"
	"time"

	"github.com/houston/houston/internal/domain/directory"
	"github.com/houston/houston/internal/domain/refusal"
	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/services/gateway/internal/api/web"
	"github.com/houston/houston/services/gateway/internal/attachments"
)

// attachmentBody is an [api.Attachment] whose data may be in any of the forms in which clients have it.
type attachmentBody struct {
	Name      string `json:"name"`
	MediaType string `json:"mediaType"`
	Data      string `json:"data"`
	Upload    string `json:"upload"`
}

func decodeAttachments(bodies []attachmentBody) (files []api.Attachment, _ error) {
	for i, body := range bodies[:min(len(bodies), api.MaxAttachments+1)] {
		data, mediaType, err := attachments.Decode(body.Data)
		if err != nil {
			return nil, attachments.Invalid(i, err)
		}
		files = append(files, api.Attachment{Name: body.Name, MediaType: cmp.Or(body.MediaType, mediaType), Data: data, Upload: body.Upload})
	}
	return files, nil
}

func (s surface) uploadAttachment(w http.ResponseWriter, r *http.Request, caller directory.Caller) (api.Upload, error) {
	_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(uploadTimeout)) // Fails only on a closed connection.
	return s.attachments.Upload(r.Context(), caller, r.PathValue("agent"), func() (attachments.File, error) { return uploadIn(w, r) })
}

// maxForm leaves room for a form's other fields, which are ignored.
const maxForm = api.MaxUpload + api.MaxBody

var errForm = refusal.Invalid("a multipart form must be whole, and have exactly one file")

// uploadIn finds the file, which is the body or a part of a form.
func uploadIn(w http.ResponseWriter, r *http.Request) (attachments.File, error) {
	file := attachments.File{Name: r.URL.Query().Get("name"), MediaType: r.Header.Get("Content-Type"), Size: r.ContentLength, Content: r.Body}
	limited := *r
	limited.Body = io.NopCloser(io.LimitReader(r.Body, maxForm))
	form, err := limited.MultipartReader()
	if errors.Is(err, http.ErrNotMultipart) || r.ContentLength > maxForm {
		return file, nil
	} else if err != nil {
		return file, refusal.Invalid("the Content-Type of a multipart form needs its boundary: let your client set that header")
	}
	part, err := nextFile(w, form)
	if err != nil {
		return file, errForm
	}
	return attachments.File{Name: cmp.Or(file.Name, part.FileName()), MediaType: part.Header.Get("Content-Type"), Size: -1, Content: io.MultiReader(part, formEnd{w, form})}, nil
}

func nextFile(w http.ResponseWriter, form *multipart.Reader) (*multipart.Part, error) {
	for {
		part, err := form.NextPart()
		if err != nil || part.FileName() != "" {
			return part, err
		}
		web.Ignore(w, part.FormName())
	}
}

// formEnd has no bytes, and fails if the form has another file, which would be lost.
type formEnd struct {
	w    http.ResponseWriter
	form *multipart.Reader
}

func (f formEnd) Read([]byte) (int, error) {
	if _, err := nextFile(f.w, f.form); err != io.EOF { //nolint:errorlint // It wraps EOF for a form that was cut short.
		return 0, errForm
	}
	return 0, io.EOF
}
