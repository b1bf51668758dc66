package eventlog

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/nats-io/nats.go"

	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/events/eventsv1"
)

const (
	blobPrefix = "houston.blob."
	// chunkSize fits a stock max_payload of 1 MiB even as the base64 of a leader's answer.
	chunkSize = 512 << 10
)

// WorkspaceOwner owns the blobs that outlive any mission.
const WorkspaceOwner = "workspace"

// ErrBlobLost says that a chunk is gone, or is not what was written.
var ErrBlobLost = errors.New("a stored blob is missing or damaged")

// PutBlob stores bytes for an owner: a mission's id, or [WorkspaceOwner]. Until an event names
// the blob it means nothing, so every failure is [ErrUnavailable].
func (l *Log) PutBlob(ctx context.Context, agent events.Agent, owner string, data []byte) (*eventsv1.Blob, error) {
	if err := l.roomForBlob(len(data)); err != nil {
		return nil, err
	}
	blob := &eventsv1.Blob{Size: uint64(len(data))}
	for chunk := range slices.Chunk(data, chunkSize) {
		msg := &nats.Msg{Subject: WriteSubject(BlobSubject(agent, owner)), Data: chunk}
		retry := newRetry()
		position, err := l.blobs.store(ctx, msg)
		for err != nil && retry.wait(ctx) {
			position, err = l.blobs.store(ctx, msg)
		}
		if err != nil {
			return nil, fmt.Errorf("%w: write %s: %w", ErrUnavailable, blobStream, err)
		}
		hash := sha256.Sum256(chunk)
		blob.Chunks = append(blob.Chunks, &eventsv1.Chunk{Position: position, Sha256: hash[:]})
	}
	return blob, nil
}

// GetBlob reads a blob and checks its hashes.
func (l *Log) GetBlob(ctx context.Context, blob *eventsv1.Blob) ([]byte, error) {
	data := make([]byte, 0, min(blob.GetSize(), uint64(len(blob.GetChunks()))*chunkSize))
	for _, chunk := range blob.GetChunks() {
		message, err := l.blobs.At(ctx, chunk.GetPosition())
		if err != nil && !errors.Is(err, ErrNotFound) {
			return nil, err
		}
		if hash := sha256.Sum256(message.Data); !bytes.Equal(hash[:], chunk.GetSha256()) {
			return nil, fmt.Errorf("%w: position %d of %s", ErrBlobLost, chunk.GetPosition(), blobStream)
		}
		data = append(data, message.Data...)
	}
	return data, nil
}

// dropBlob frees a blob that no event will name. A failure only leaves garbage.
func (l *Log) dropBlob(ctx context.Context, blob *eventsv1.Blob) {
	ctx, cancel := context.WithTimeout(ctx, tryTimeout)
	defer cancel()
	for _, chunk := range blob.GetChunks() {
		_ = l.blobs.Erase(ctx, chunk.GetPosition())
	}
}

// Blobs is the stream of chunks.
func (l *Log) Blobs() *Stream { return l.blobs }

// BlobSubject holds an owner's chunks. A "*" as the owner matches all.
func BlobSubject(agent events.Agent, owner string) string {
	return blobPrefix + agent.Org + "." + agent.ID + "." + owner
}

// WorkspaceOwners lists the agents that have stored files. It does not know their partitions.
func (l *Log) WorkspaceOwners(ctx context.Context) ([]events.Agent, error) {
	subjects, err := l.blobs.Subjects(ctx, BlobSubject(events.Agent{Org: "*", ID: "*"}, WorkspaceOwner))
	agents := make([]events.Agent, len(subjects))
	for i, subject := range subjects {
		tokens := strings.Split(strings.TrimPrefix(subject, blobPrefix), ".")
		agents[i] = events.Agent{Org: tokens[0], ID: tokens[1]}
	}
	return agents, err
}
