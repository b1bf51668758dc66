package attachments

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"google.golang.org/protobuf/encoding/protojson"

	"github.com/houston/houston/internal/domain/directory"
	"github.com/houston/houston/internal/domain/ids"
	"github.com/houston/houston/internal/domain/refusal"
	"github.com/houston/houston/internal/store/agentlog"
	"github.com/houston/houston/internal/store/blob"
	"github.com/houston/houston/internal/store/stream"
	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/services/gateway/internal/budget"
)

const (
	// piece is what an upload holds at a time. It needs no loan, so a slow client keeps no other waiting.
	piece = budget.Free
	// recountEvery is in pieces. It bounds how far uploads that arrive together can overshoot.
	recountEvery = 16
)

var (
	errNoUpload = errors.New("its upload was not found: one is used once, within 24 hours, on the same agent and by whoever made it")
	errEmpty    = refusal.Invalid("the upload is empty: send the file's bytes as the body, or as a file of a multipart form")
	errTooLarge = refusal.New(http.StatusRequestEntityTooLarge, "", fmt.Sprintf("the file is over %d MiB", api.MaxUpload>>20))
	errCutShort = refusal.Invalid("the file was cut short or arrived too slowly, and was not stored")
)

// File is an upload as it arrives.
type File struct {
	Name, MediaType string
	// Size is the content's if known, else -1.
	Size int64
	// Content may fail with a refusal of its own.
	Content io.Reader
}

// Upload stores a file for a later request of the caller's. It calls open only for one who has access.
func (s *Service) Upload(ctx context.Context, caller directory.Caller, agentID string, open func() (File, error)) (api.Upload, error) {
	agent, err := s.directory.Agent(ctx, caller, agentID)
	if err != nil {
		return api.Upload{}, err
	}
	file, err := open()
	if err != nil {
		return api.Upload{}, err
	} else if file.Size > api.MaxUpload {
		return api.Upload{}, errTooLarge
	}
	if file.Name, file.MediaType, err = tidyLabel(file.Name, file.MediaType); err != nil {
		return api.Upload{}, refusal.Invalid("invalid upload: %v", err)
	}
	upload := uploadOf(caller, agent.Log, ids.Ordered(time.Now()))
	if err := s.checkRoom(ctx, upload, max(file.Size, 1)); err != nil {
		return api.Upload{}, err
	}
	w := s.newWriter(upload.Agent, upload.Owner(blob.UploadContent))
	stored, err := s.receive(ctx, upload, file, w)
	if err != nil {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), stream.Patience)
		defer cancel()
		if w.content.GetSize() > 0 {
			s.release(ctx, upload)
		}
		return api.Upload{}, err
	}
	return api.Upload{
		ID: upload.ID, Name: stored.GetName(), MediaType: stored.GetMediaType(), Size: int64(stored.GetContent().GetSize()),
		ExpiresAt: api.Time{Time: ids.TimeOf(upload.ID).Add(api.UploadLifetime)},
	}, nil
}

// release leaves an upload to the erasers, since overwriting it can take long. If that fails, it expires.
func (s *Service) release(ctx context.Context, upload blob.Upload) {
	_, _ = s.log.Chunks.Put(ctx, upload.Subject(blob.UploadUsed), []byte("{}"))
}

func uploadOf(caller directory.Caller, agent events.Agent, id string) blob.Upload {
	upload := blob.UploadsOf(agent)
	upload.Scope, upload.UserID, upload.ID = cmp.Or(events.NamedScope(caller.Grant.Scope), blob.NoScope), caller.UserID, id
	return upload
}

func (s *Service) receive(ctx context.Context, upload blob.Upload, file File, w *writer) (*eventsv1.Attachment, error) {
	var described *eventsv1.Attachment
	var held bytes.Buffer
	for ended := false; !ended; held.Reset() {
		_, err := io.CopyN(&held, file.Content, piece)
		if refused, is := errors.AsType[*api.Error](err); is {
			return nil, refused
		} else if ended = err == io.EOF; err != nil && !ended { //nolint:errorlint // A multipart reader wraps EOF for a form that was cut short.
			return nil, errCutShort
		}
		if described == nil {
			described = describe(file.Name, file.MediaType, held.Bytes())
		}
		if w.content.GetSize()+uint64(held.Len()) > api.MaxUpload {
			return nil, errTooLarge
		}
		if err = w.write(ctx, held.Bytes()); err == nil && (ended || len(w.content.GetChunks())%recountEvery == 0) {
			err = s.checkRoom(ctx, upload, 0)
		}
		if err != nil {
			return nil, err
		}
	}
	if w.content.GetSize() == 0 {
		return nil, errEmpty
	}
	record, err := protojson.Marshal(w.as(described))
	if err == nil {
		_, err = s.log.Chunks.Put(ctx, upload.Subject(blob.UploadRecord), record)
	}
	return w.as(described), err
}

// checkRoom refuses an upload if so many more bytes would be too much beside those that wait, or are arriving.
func (s *Service) checkRoom(ctx context.Context, upload blob.Upload, more int64) error {
	uploads, err := s.log.Blobs.Uploads(ctx, blob.UploadsOf(upload.Agent))
	ofAgent, ofScope, scoped := more, more, upload.Scope != blob.NoScope
	for other, stored := range uploads {
		if stored.Used || Expired(other, time.Now()) || (other.Scope != blob.NoScope) != scoped {
			continue
		}
		if ofAgent += int64(stored.Chunks) * piece; other.Scope == upload.Scope {
			ofScope += int64(stored.Chunks) * piece
		}
	}
	const advice = " would have over %d MiB of unused uploads: attach some, or wait until they expire"
	if scoped && ofScope > s.maxScopeWaiting {
		return refusal.QueueFull("the scope"+advice, int(s.maxScopeWaiting>>20))
	} else if ofAgent > s.maxWaiting {
		return refusal.QueueFull("the agent"+advice, int(s.maxWaiting>>20))
	}
	return err
}

// Expired reports whether an upload is too old to be used at a time.
func Expired(upload blob.Upload, now time.Time) bool {
	return now.Sub(ids.TimeOf(upload.ID)) > api.UploadLifetime
}

// readUpload takes the last message, which is the record unless the upload was used.
func (s *Service) readUpload(ctx context.Context, upload blob.Upload) (*eventsv1.Attachment, error) {
	last, err := stream.UnlessNotFound(s.log.Chunks.Last(ctx, upload.Subject("*")))
	if err != nil {
		return nil, err
	}
	file := &eventsv1.Attachment{}
	if last.Subject != upload.Subject(blob.UploadRecord) || Expired(upload, time.Now()) || agentlog.Unmarshal(last.Data, file) != nil {
		return nil, errNoUpload
	}
	return file, nil
}
