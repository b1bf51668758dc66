package model

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"

	"github.com/houston/houston/internal/store/blob"
	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/services/runner/internal/media"
	"github.com/houston/houston/services/runner/internal/provider"
	"github.com/houston/houston/services/runner/internal/tools/files"
	"github.com/houston/houston/services/runner/internal/tools/tool"
)

const (
	// Anthropic counts a token for so many pixels, and most servers shrink an image that would have more than the most.
	pixelsPerToken  = 750
	mostImageTokens = 1600
	// mostText is how many bytes of a text file are read, up to the end of a chunk.
	mostText = 512 << 10
)

// content is what a file's bytes turn out to be, whatever its name and declared type say.
type content struct {
	// mediaType is an image's or a PDF's, and empty for any other file.
	mediaType string
	// cost is that of showing it in its own form.
	cost load
	// data is nil unless the file is being shown in that form.
	data []byte
	// text is the beginning of a text file, or a PDF's. flaw says why it has none, or why an image is of no use.
	text string
	flaw media.Flaw
	// partial says that a text file goes on after text.
	partial bool
}

func (c *content) isImage() bool { return media.IsImage(c.mediaType) }

// keep stores the files of a result with the mission, unless that has them already.
func (l *loop) keep(ctx context.Context, ended *eventsv1.ToolEnded, returned []tool.File) (err error) {
	for _, f := range returned {
		hash := sha256.Sum256(f.Data)
		kept := &eventsv1.Attachment{Name: f.Path, MediaType: media.TypeOf(f.Data), Sha256: hash[:], Content: l.transcript.album.stored[string(hash[:])]}
		if kept.Content == nil {
			kept.Content, err = l.turn.PutMissionBlob(ctx, f.Data)
		}
		if err == nil {
			ended.Files = append(ended.Files, kept)
			continue
		} else if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		// The call has run, and its result must not be lost with the file.
		ended.Content += fmt.Sprintf("\n[A file of this result could not be stored (%v).]", err)
		if err = l.warn(fmt.Sprintf("The model was not shown a file from %s: it could not be stored.", ended.GetName())); err != nil {
			return err
		}
	}
	return nil
}

// read returns a file's content, which it keeps for the turn's later steps.
// It fails only if the runner does, and never for the file.
func (l *loop) read(ctx context.Context, f *file) (*content, error) {
	if c := l.contents[f.key()]; c != nil {
		return c, nil
	}
	c := &content{}
	err := l.decode(ctx, f, c)
	if flaw, flawed := errors.AsType[media.Flaw](err); flawed {
		c.flaw = flaw
	} else if errors.Is(err, blob.ErrLost) {
		*c = content{flaw: "it is no longer stored"}
	} else if err != nil {
		return nil, fmt.Errorf("read %s: %w", f.title(), err)
	}
	l.contents[f.key()] = c
	return c, nil
}

func (l *loop) decode(ctx context.Context, f *file, c *content) error {
	chunks := f.GetContent().GetChunks()
	if len(chunks) == 0 {
		return errEmpty
	}
	data, err := l.turn.GetBlob(ctx, &eventsv1.Blob{Chunks: chunks[:1]})
	if err != nil {
		return err
	}
	mediaType := media.TypeOf(data)
	if !media.Showable(data) {
		return l.decodeText(ctx, f, c, data)
	}
	if c.mediaType = mediaType; c.isImage() && l.request.Dialect.Has(provider.NoImages) {
		return errNoImages
	}
	if len(chunks) > 1 {
		if data, err = l.turn.GetBlob(ctx, f.GetContent()); err != nil {
			return err
		}
	}
	if c.isImage() {
		image, err := media.FitImage(ctx, data)
		c.mediaType, c.data = cmp.Or(image.MediaType, mediaType), image.Data
		c.cost = load{files: 1, bytes: len(image.Data), tokens: min(image.Width*image.Height/pixelsPerToken+1, mostImageTokens)}
		return err
	}
	// A server may well read a PDF that our library cannot. It takes in each page as text and as an image.
	document, err := media.ReadPDF(ctx, data)
	pages := min(max(document.Pages, 1), mostShown.pages+1)
	c.data, c.text = data, document.Text
	c.cost = load{files: 1, bytes: len(data), pages: pages, tokens: estimate(document.Text) + pages*mostImageTokens}
	if err == nil && document.Text == "" {
		return media.ErrNoText
	}
	return err
}

// decodeText goes on from a file's first chunk, which is small if the file was uploaded.
func (l *loop) decodeText(ctx context.Context, f *file, c *content, data []byte) (err error) {
	unread := f.GetContent().GetChunks()[1:]
	for ; len(unread) > 0 && len(data) < mostText; unread = unread[1:] {
		more, err := l.turn.GetBlob(ctx, &eventsv1.Blob{Chunks: unread[:1]})
		if err != nil {
			return err
		}
		data = append(data, more...)
	}
	if c.text, err = files.Text(f.path(), data); err != nil {
		return media.Flaw("it is not text, a PNG, JPEG, GIF or WebP image, or a PDF")
	} else if c.partial = len(unread) > 0; c.text == "" {
		return errEmpty
	}
	return nil
}

const (
	errEmpty    media.Flaw = "it is empty"
	errNoImages media.Flaw = "this model takes no images"
)
