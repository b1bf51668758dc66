package index

import (
	"encoding/binary"
	"iter"

	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/events/eventsv1"
)

// Scope is a scope's files. It is the zero value for one that has never had any.
type Scope struct {
	// Manifest is as the last turn left it or, while one runs, as that began.
	Manifest *eventsv1.Blob
	// Holder is the position of the event that has the manifest. It must not go while the scope lasts.
	Holder uint64
	// DeletedAt is the position of the last delete that named the scope.
	DeletedAt uint64
	// Untidy says that no queued turn has started in it since.
	Untidy bool
}

func (s Scope) encode() row {
	return row{}.putBlob(s.Manifest).putNumber(s.Holder).putNumber(s.DeletedAt).putFlag(s.Untidy)
}

func (t tables) scope(agent events.Agent, key string) Scope {
	r := row(t.scopes.Get(scopeKey(agent, key)))
	return Scope{Manifest: r.blob(), Holder: r.number(), DeletedAt: r.number(), Untidy: r.flag()}
}

// setScope forgets the scope if it has no manifest.
func (d *draft) setScope(key string, manifest *eventsv1.Blob, holder uint64) {
	scope := d.tables.scope(d.agent, key)
	d.delete(d.tables.holders, looseKey(d.agent, scope.Holder))
	if manifest == nil {
		d.delete(d.tables.scopes, scopeKey(d.agent, key))
		return
	}
	scope.Manifest, scope.Holder = manifest, holder
	d.put(d.tables.scopes, scopeKey(d.agent, key), scope.encode())
	d.put(d.tables.holders, looseKey(d.agent, holder), []byte(key))
}

// changeScope leaves a scope that has no files as it is.
func (d *draft) changeScope(key string, change func(*Scope)) {
	if scope := d.tables.scope(d.agent, key); scope.Holder != 0 {
		change(&scope)
		d.put(d.tables.scopes, scopeKey(d.agent, key), scope.encode())
	}
}

func (t tables) heldBelow(agent events.Agent, position uint64) iter.Seq[string] {
	return func(yield func(string) bool) {
		for holder, key := range t.holders.From([]byte(agentKey(agent))) {
			if binary.BigEndian.Uint64(holder) >= position || !yield(string(key)) {
				return
			}
		}
	}
}

// Scope finds a scope by its key.
func (s Snapshot) Scope(key string) Scope { return s.tables.scope(s.agent, key) }

// HeldBelow gives the keys of the scopes whose manifests are in events below a position.
func (s Snapshot) HeldBelow(position uint64) iter.Seq[string] {
	return s.tables.heldBelow(s.agent, position)
}

// Versions lists the ended turns that may have written a scope's files or, with no key, the agent's own.
func (s Snapshot) Versions(key string) (turns []*eventsv1.Span) {
	for start, end := range s.tables.versions.From(scopeKey(s.agent, key)) {
		turns = append(turns, &eventsv1.Span{Start: binary.BigEndian.Uint64(start), End: end.number()})
	}
	return turns
}
