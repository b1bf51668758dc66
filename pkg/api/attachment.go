package api

import "time"

// The limits of attachments.
const (
	// MaxAttachments is how many one request may have.
	MaxAttachments = 20
	// MaxUpload is the size in bytes of the largest. One that comes as Data must also fit [MaxBody].
	MaxUpload = 32 << 20
	// MaxAttached is the size in bytes of all that one request has.
	MaxAttached = 64 << 20
)

// UploadLifetime is how long an [Upload] waits.
const UploadLifetime = 24 * time.Hour

// Attachment is a file that goes with a start or a message. It has either Data or Upload.
type Attachment struct {
	// Name and MediaType are the upload's if empty, or else are told from each other and the content.
	Name      string `json:"name,omitempty"`
	MediaType string `json:"mediaType,omitempty"`
	Data      []byte `json:"data,omitempty"`
	// Upload is the id of an [Upload].
	Upload string `json:"upload,omitempty"`
}

// Upload is a file that waits to be attached, once.
type Upload struct {
	ID        string `json:"id"`
	Name      string `json:"name"`
	MediaType string `json:"mediaType"`
	Size      int64  `json:"size"`
	ExpiresAt Time   `json:"expiresAt"`
}

// Attached is a file that came with a message.
type Attached struct {
	Name      string `json:"name"`
	MediaType string `json:"mediaType"`
	Size      int64  `json:"size"`
	// Path is where it is in the workspace.
	Path string `json:"path"`
}
