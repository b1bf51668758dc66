package backup

import (
	"archive/zip"
	"bufio"
	"compress/flate"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/nats-io/nats-server/v2/server/archive"

	"github.com/houston/houston/internal/store"
	"github.com/houston/houston/internal/store/status"
)

// maxRounds is never near: a round after the first few lasts for milliseconds.
const maxRounds = 100

// Save writes a backup to a new file, whole or not at all. It replaces none: a nightly job would
// otherwise overwrite the last good backup of a deployment that has just lost its data.
func Save(ctx context.Context, log *store.Log, path string) (Manifest, error) {
	taken := fmt.Errorf("%s exists, and a backup replaces nothing: name a new file", path)
	if _, err := os.Lstat(path); err == nil {
		return Manifest{}, taken
	}
	folder, err := os.Open(filepath.Dir(path))
	if err != nil {
		return Manifest{}, err
	}
	defer folder.Close()
	file, err := os.CreateTemp(folder.Name(), filepath.Base(path)+".*.partial")
	if err != nil {
		return Manifest{}, err
	}
	defer os.Remove(file.Name())
	manifest, err := write(ctx, log, file)
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return Manifest{}, err
	}
	// A link fails if the name was taken meanwhile. Not every file system has links.
	if err := os.Link(file.Name(), path); errors.Is(err, fs.ErrExist) {
		return Manifest{}, taken
	} else if err != nil {
		if err := os.Rename(file.Name(), path); err != nil {
			return Manifest{}, err
		}
	}
	return manifest, folder.Sync()
}

// write copies the streams in rounds. Each round notes where all the streams end, and copies what
// is new up to there. A gap in what it copied may be a message deleted since, and something copied
// may point to it. What made it obsolete is then past those ends, so another round follows.
func write(ctx context.Context, log *store.Log, w io.Writer) (Manifest, error) {
	c := copier{log: log, archive: zip.NewWriter(w), manifest: Manifest{FileFormat: fileFormat}}
	c.archive.RegisterCompressor(zip.Deflate, func(w io.Writer) (io.WriteCloser, error) { return flate.NewWriter(w, flate.BestSpeed) })
	if err := c.noteQueues(ctx); err != nil {
		return Manifest{}, err
	}
	for range maxRounds {
		if whole, err := c.round(ctx); err != nil {
			return Manifest{}, err
		} else if whole {
			return c.manifest, c.finish()
		}
	}
	return Manifest{}, errors.New("messages are being deleted as fast as they can be copied; try again")
}

type copier struct {
	log      *store.Log
	archive  *zip.Writer
	manifest Manifest
}

func (c *copier) stream(name string) *Stream {
	i := slices.IndexFunc(c.manifest.Streams, func(stream *Stream) bool { return stream.Name == name })
	if i < 0 {
		i = len(c.manifest.Streams)
		c.manifest.Streams = append(c.manifest.Streams, &Stream{Contents: Contents{Name: name}})
	}
	return c.manifest.Streams[i]
}

// noteQueues comes before any copying, so that the backup has all that a job counted as done did.
func (c *copier) noteQueues(ctx context.Context) error {
	_, streams, err := status.Survey(ctx, c.log)
	for _, found := range streams {
		queues, err := status.Queues(ctx, c.log, found.Name)
		if err != nil {
			return err
		}
		stream := c.stream(found.Name)
		for _, queue := range queues {
			stream.Queues = append(stream.Queues, queue.Bookmark)
		}
	}
	return err
}

// round reports whether it found every message that it set out to copy.
func (c *copier) round(ctx context.Context) (whole bool, err error) {
	c.manifest.Time = time.Now().UTC()
	layout, ends, err := status.Cut(ctx, c.log)
	if err != nil {
		return false, err
	}
	c.manifest.Partitions, c.manifest.KeyCheck = layout.Partitions, layout.KeyCheck
	c.manifest.StreamFormat, c.manifest.Step = layout.Format, layout.Step
	// An agent may already be on a partition that was added while the ends were noted, or the key replaced.
	later, _, err := status.Survey(ctx, c.log)
	if err != nil {
		return false, err
	}
	lastDelivery, err := c.log.Deliveries.SettledEnd(ctx)
	if err != nil {
		return false, err
	}
	whole = later == layout
	for _, end := range ends {
		stream := c.stream(end.Name)
		if end.Last < stream.Last {
			return false, fmt.Errorf("stream %s now ends before what was copied of it; try again", end.Name)
		}
		expected := stream.Messages + end.Last - stream.Last
		if err := c.copyPart(stream, end.Last, export(ctx, c.log.Named(end.Name), stream.Last, end.Last)); err != nil {
			return false, err
		}
		whole = whole && stream.Messages == expected
	}
	if !whole {
		return false, nil
	}
	return c.copyLateDeliveries(ctx, lastDelivery)
}

func (c *copier) copyPart(stream *Stream, upTo uint64, from iter.Seq2[stored, error]) error {
	if upTo == stream.Last {
		return nil
	}
	name := fmt.Sprintf("%s/%d-%d", stream.Name, stream.Last+1, upTo)
	entry, err := c.create(name)
	if err != nil {
		return err
	}
	hash := sha256.New()
	buffer := bufio.NewWriterSize(io.MultiWriter(entry, hash), 64<<10)
	messages := archive.NewWriter(buffer)
	for message, err := range from {
		if err == nil {
			err = writeEntry(messages, message)
		}
		if err != nil {
			return err
		}
		if stream.Messages++; stream.Messages == 1 {
			stream.First = message.Position
		}
		stream.Bytes += uint64(len(message.Subject) + len(message.Header) + len(message.Data))
	}
	if err := buffer.Flush(); err != nil {
		return err
	}
	stream.Last, stream.Parts = upTo, append(stream.Parts, Part{Name: name, SHA256: hex.EncodeToString(hash.Sum(nil))})
	return nil
}

func (c *copier) finish() error {
	entry, err := c.create(manifestName)
	if err != nil {
		return err
	}
	encoder := json.NewEncoder(entry)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(c.manifest); err != nil {
		return err
	}
	return c.archive.Close()
}

func (c *copier) create(name string) (io.Writer, error) {
	header := &zip.FileHeader{Name: name, Method: zip.Deflate, Modified: c.manifest.Time}
	header.SetMode(0o600)
	return c.archive.CreateHeader(header)
}
