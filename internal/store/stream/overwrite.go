package stream

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/houston/houston/internal/ops/pace"
)

// Freeing a message leaves its bytes in NATS's files. To be rid of them, free it with
// [Stream.Erase] or [Stream.EraseAll], and then call [Stream.Scrub].
//
// The server inside `houston serve` wipes all freed messages, block by block. Any other overwrites
// only a message that it still has, and only on the replicas that hear the request.

// WipeSubject is answered by a server that wipes. An empty request only asks whether one does.
// Any other is answered once all that was freed before it is wiped, or else with the reason.
const WipeSubject = "houston.wipe"

const (
	// A replica cuts its Raft log back once that has grown by 8 MiB, but may keep the last of its
	// 4 MiB files. So after 13 MiB, it has made a cut that lies past all earlier files.
	paddingSize, paddings = 512 << 10, 26
	// paddingPrefix begins a subject that no stream has.
	paddingPrefix = "padding."
	// These let many erasures share a scrub. A cut costs more than a wipe, so it also waits for others.
	wipeEvery = 2 * time.Second
	cutEvery  = 10 * time.Second
	cutAfter  = 2 * time.Second
	// snapshotTime is allowed to a replica for a cut that is under way, in which it begins no other.
	snapshotTime = 500 * time.Millisecond
)

// erasing lets a process overwrite one message of a stream at a time, and make one scrub.
type erasing struct {
	// wiper is the id of the server that was last found to wipe.
	wiper atomic.Value

	overwriting sync.Mutex
	overwrote   time.Time

	scrubbing sync.Mutex
	// The last scrub began at scrubbed, when the stream had freed so many messages.
	scrubbed time.Time
	freed    uint64
}

// Erase frees one message, if it is still there, so that [Stream.Scrub] leaves nothing of it.
func (s *Stream) Erase(ctx context.Context, position uint64) error {
	if s.StandIn != nil {
		return s.StandIn.Erase(ctx, s.Name, position)
	}
	if wipes, err := s.ServerWipes(ctx); err != nil {
		return err
	} else if wipes {
		return s.Delete(ctx, position)
	}
	return s.overwrite(ctx, position)
}

// EraseAll erases a subject's messages below a position.
func (s *Stream) EraseAll(ctx context.Context, subject string, below uint64) error {
	// Most subjects hold nothing, and a list of positions costs a consumer.
	if first, err := s.Next(ctx, subject, 0); errors.Is(err, ErrNotFound) || first.Position >= below {
		return nil
	} else if err != nil {
		return err
	}
	if wipes, err := s.ServerWipes(ctx); err != nil {
		return err
	} else if wipes {
		return s.Clear(ctx, subject, below)
	}
	return s.freeEach(ctx, subject, below, s.overwrite)
}

// ServerWipes reports whether the server is the one inside `houston serve`.
func (s *Stream) ServerWipes(ctx context.Context) (bool, error) {
	server := s.Conn.ConnectedServerId()
	if s.Conn.ConnectedClusterName() != "" {
		return false, nil
	} else if s.erasing.wiper.Load() == server {
		return true, nil
	}
	ctx, cancel := context.WithTimeout(ctx, Patience)
	defer cancel()
	_, err := s.Conn.RequestWithContext(ctx, WipeSubject, nil)
	if err == nil && server != "" {
		s.erasing.wiper.Store(server)
	} else if err != nil && !errors.Is(err, nats.ErrNoResponders) {
		return false, fmt.Errorf("%w: ask on %s: %w", ErrUnavailable, WipeSubject, err)
	}
	return err == nil, nil
}

// overwrite has each replica write the message's block again, while its writers wait. It refuses
// while a replica is away, which would later only free the message, and keep its bytes for good.
func (s *Stream) overwrite(ctx context.Context, position uint64) error {
	s.erasing.overwriting.Lock()
	defer s.erasing.overwriting.Unlock()
	if time.Since(s.erasing.overwrote) > time.Second {
		// In a quiet stream, a replica that has just died still looks current.
		if err := s.pad(ctx, 1); err != nil {
			return err
		}
	}
	if err := s.awaitReplicas(ctx); err != nil {
		return err
	}
	began := time.Now()
	err := s.remove(ctx, position, true)
	pace.Pause(ctx, time.Since(began)/4)
	s.erasing.overwrote = time.Now()
	return err
}

// pad adds to the Raft log of each replica, and changes nothing in the stream.
func (s *Stream) pad(ctx context.Context, size int) error {
	return s.Purge(ctx, paddingPrefix+strings.Repeat("x", size), Everything)
}

// awaitReplicas returns once each replica has been seen to have all that came before the call.
func (s *Stream) awaitReplicas(ctx context.Context) error {
	for retry, seen := NewRetry(), map[string]bool{}; ; {
		info, err := s.info(ctx)
		if err != nil || info.Config.Replicas <= 1 {
			return err
		} else if info.Cluster == nil || info.Cluster.Leader == "" {
			return fmt.Errorf("%w: erase in %s: %w", ErrUnavailable, s.Name, ErrNoLeader)
		}
		behind, offline := "", false
		for _, follower := range info.Cluster.Replicas {
			seen[follower.Name] = seen[follower.Name] || (follower.Current && !follower.Offline)
			if !seen[follower.Name] {
				behind, offline = follower.Name, offline || follower.Offline || follower.Active > inTouch
			}
		}
		if behind == "" {
			return nil
		} else if offline || !retry.Wait(ctx) {
			return fmt.Errorf("%w: erasing in %s waits for its replica on %s: start that server, or replace it", ErrUnavailable, s.Name, behind)
		}
	}
}

// Scrub returns once no file of any replica holds what was erased before the call.
func (s *Stream) Scrub(ctx context.Context) error {
	asked := time.Now()
	s.erasing.scrubbing.Lock()
	defer s.erasing.scrubbing.Unlock()
	if s.erasing.scrubbed.After(asked) {
		return nil
	}
	info, err := s.info(ctx)
	if err != nil || info.State.LastSeq-info.State.Msgs == s.erasing.freed {
		return err
	}
	wait, scrub := time.Until(s.erasing.scrubbed.Add(wipeEvery)), s.wipe
	if info.Config.Replicas > 1 {
		wait, scrub = max(time.Until(s.erasing.scrubbed.Add(cutEvery)), time.Until(asked.Add(cutAfter))), s.cutRaftLogs
	}
	if !pace.Pause(ctx, wait) {
		return ctx.Err()
	}
	began := time.Now()
	if info, err = s.info(ctx); err != nil {
		return err
	}
	if err = scrub(ctx); err == nil {
		s.erasing.scrubbed, s.erasing.freed = began, info.State.LastSeq-info.State.Msgs
	}
	return err
}

func (s *Stream) wipe(ctx context.Context) error {
	if wipes, err := s.ServerWipes(ctx); !wipes {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, freeTimeout)
	defer cancel()
	reply, err := s.Conn.RequestWithContext(ctx, WipeSubject, []byte(s.Name))
	if err == nil && len(reply.Data) > 0 {
		err = errors.New(string(reply.Data))
	}
	if err != nil {
		return fmt.Errorf("%w: wipe %s: %w", ErrUnavailable, s.Name, err)
	}
	return nil
}

// cutRaftLogs uses the one way that an ordinary account has to make every replica take a snapshot.
func (s *Stream) cutRaftLogs(ctx context.Context) error {
	for range paddings {
		// A replica that fell behind would take all the padding in one cut, or none of it.
		if err := s.awaitReplicas(ctx); err != nil {
			return err
		}
		if err := s.pad(ctx, paddingSize); err != nil {
			return err
		}
	}
	// A replica thinks of a cut only as it applies an entry.
	for range 2 {
		if err := errors.Join(s.pad(ctx, 1), s.awaitReplicas(ctx)); err != nil {
			return err
		} else if !pace.Pause(ctx, snapshotTime) {
			return ctx.Err()
		}
	}
	return nil
}
