// Package blob stores what is too large for a log, and workspaces' files, in immutable hashed chunks.
package blob

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"

	"github.com/houston/houston/internal/store/layout"
	"github.com/houston/houston/internal/store/room"
	"github.com/houston/houston/internal/store/stream"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/events/eventsv1"
)

const (
	// chunkSize fits a stock max_payload of 1 MiB even as the base64 of a leader's answer.
	chunkSize = 512 << 10
	// small holds the list of a workspace's files, which an erasure may have to write however full the store is.
	small = 256 << 10
)

// WorkspaceOwner owns the blobs of the agent's own files.
const WorkspaceOwner = "workspace"

// ScopePrefix and a scope's key make the owner of that scope's files.
const ScopePrefix = "scope-"

// ErrLost says that a chunk is gone, or is not what was written.
var ErrLost = errors.New("a stored blob is missing or damaged")

// Store keeps blobs in the stream of chunks.
type Store struct {
	Chunks *stream.Stream
	Room   *room.Keeper
}

// Put stores bytes for an owner: a mission's id, or a [Workspace.Owner]. Until an event names
// the blob it means nothing, so every failure is [stream.ErrUnavailable].
func (s Store) Put(ctx context.Context, agent events.Agent, owner string, data []byte) (*eventsv1.Blob, error) {
	if err := s.Room.ForRunningWork(len(data)); err != nil && len(data) > small {
		return nil, err
	}
	blob := &eventsv1.Blob{Size: uint64(len(data))}
	for chunk := range slices.Chunk(data, chunkSize) {
		position, err := s.Chunks.Put(ctx, Subject(agent, owner), chunk)
		if err != nil {
			return nil, err
		}
		hash := sha256.Sum256(chunk)
		blob.Chunks = append(blob.Chunks, &eventsv1.Chunk{Position: position, Sha256: hash[:]})
	}
	return blob, nil
}

// Get reads a blob and checks its hashes.
func (s Store) Get(ctx context.Context, blob *eventsv1.Blob) ([]byte, error) {
	data := make([]byte, 0, min(blob.GetSize(), uint64(len(blob.GetChunks()))*chunkSize))
	for _, chunk := range blob.GetChunks() {
		message, err := s.Chunks.At(ctx, chunk.GetPosition())
		if err != nil && !errors.Is(err, stream.ErrNotFound) {
			return nil, err
		}
		if hash := sha256.Sum256(message.Data); !bytes.Equal(hash[:], chunk.GetSha256()) {
			return nil, fmt.Errorf("%w: position %d of %s", ErrLost, chunk.GetPosition(), layout.BlobStream)
		}
		data = append(data, message.Data...)
	}
	return data, nil
}

// Drop frees a blob that no event will name. A failure only leaves garbage.
func (s Store) Drop(ctx context.Context, blob *eventsv1.Blob) {
	ctx, cancel := context.WithTimeout(ctx, stream.TryTimeout)
	defer cancel()
	for _, chunk := range blob.GetChunks() {
		_ = s.Chunks.Erase(ctx, chunk.GetPosition())
	}
}

// Subject holds an owner's chunks. A "*" as the owner matches all missions and workspaces, and a ">" uploads too.
func Subject(agent events.Agent, owner string) string {
	return layout.BlobPrefix + agent.Org + "." + agent.ID + "." + owner
}

// WorkspaceOwners lists the agents that have stored files of their own. It does not know their partitions.
func (s Store) WorkspaceOwners(ctx context.Context) ([]events.Agent, error) {
	subjects, err := s.Chunks.Subjects(ctx, Subject(events.Agent{Org: "*", ID: "*"}, WorkspaceOwner))
	agents := make([]events.Agent, len(subjects))
	for i, subject := range subjects {
		agents[i], _ = parseSubject(subject)
	}
	return agents, err
}

// Workspace is the blobs of one scope's files or, with no scope's key, of an agent's own.
type Workspace struct {
	Store Store
	Agent events.Agent
	Scope string
}

// Owner is the last token of the subject on which the files are stored.
func (w Workspace) Owner() string {
	if w.Scope == "" {
		return WorkspaceOwner
	}
	return ScopePrefix + w.Scope
}

// PutBlob is [Store.Put] for the [Workspace.Owner].
func (w Workspace) PutBlob(ctx context.Context, data []byte) (*eventsv1.Blob, error) {
	return w.Store.Put(ctx, w.Agent, w.Owner(), data)
}

// GetBlob is [Store.Get].
func (w Workspace) GetBlob(ctx context.Context, blob *eventsv1.Blob) ([]byte, error) {
	return w.Store.Get(ctx, blob)
}
