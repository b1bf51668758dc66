package fair

import (
	"cmp"
	"slices"
)

const (
	// reserveShare is the part of a pool that is kept for those who hold little: a sixteenth.
	reserveShare = 16
	// reserveDip bounds what each may take of the reserve: an eighth of what is left of it, and at least one slot.
	reserveDip = 8
)

// Group is jobs of one organization that share a bound, such as those for one receiver.
type Group struct {
	Name string `json:"name"`
	// Limit is how many may run at once on an instance, if not 0.
	Limit int `json:"limit,omitempty"`
	// Pool, if set, names PoolSize slots that are shared with the groups of any organization that name it too.
	Pool     string `json:"pool,omitempty"`
	PoolSize int    `json:"poolSize,omitempty"`
}

// room decides which job an instance starts next. It is a tree of the organizations and their
// groups, in which the sibling with the least running goes first, and equals take turns.
type room struct {
	size  int
	root  node
	pools map[string]*pool
	clock uint64
}

type node struct {
	Group
	parent   *node
	children map[string]*node
	pool     *pool

	running, waiting int
	// since is when, by the room's clock, it began to wait or last started or ended a job.
	since uint64
	// next has the children under which jobs wait, in the order of their claim to a slot.
	next []*node
	// tickets wait at a leaf, oldest first.
	tickets []*ticket
}

type pool struct{ size, running, users int }

// admits reports whether one who holds so many slots may take another. Running jobs are never
// stopped, so only a slot that was left free lets a newcomer start at once.
func (p *pool) admits(held int) bool {
	reserve := min(max(p.size/reserveShare, 1), p.size-1)
	return p.size-p.running > min(held*reserveDip, reserve)
}

func newRoom(size int) *room { return &room{size: size, pools: map[string]*pool{}} }

// wait puts a ticket in line.
func (r *room) wait(t *ticket) {
	leaf := r.child(&r.root, Group{Name: t.Org, Pool: "*", PoolSize: r.size})
	for _, group := range t.Groups {
		leaf = r.child(leaf, group)
	}
	at, _ := slices.BinarySearchFunc(leaf.tickets, t, byAge)
	leaf.tickets, t.leaf = slices.Insert(leaf.tickets, at, t), leaf
	r.count(leaf, 0, +1)
}

// leave takes a ticket out of line.
func (r *room) leave(t *ticket) {
	at, _ := slices.BinarySearchFunc(t.leaf.tickets, t, byAge)
	t.leaf.tickets = without(t.leaf.tickets, at)
	r.count(t.leaf, 0, -1)
	t.leaf = nil
}

// start gives a slot to the ticket that is next, if any fits. The slot is held until [room.end].
func (r *room) start() (t *ticket, slot *node) {
	if all := r.pools["*"]; all == nil || all.running == all.size {
		return nil, nil
	}
	if slot = r.root.pick(); slot == nil {
		return nil, nil
	}
	t = slot.tickets[0]
	r.count(slot, +1, 0)
	r.leave(t)
	return t, slot
}

func (r *room) end(slot *node) { r.count(slot, -1, 0) }

// pick passes over few nodes, since one that is at a limit holds a large share of the slots.
func (n *node) pick() *node {
	if len(n.tickets) > 0 {
		return n
	}
	for _, child := range n.next {
		if (child.Limit == 0 || child.running < child.Limit) && (child.pool == nil || child.pool.admits(child.running)) {
			if leaf := child.pick(); leaf != nil {
				return leaf
			}
		}
	}
	return nil
}

func (r *room) child(parent *node, group Group) *node {
	if known := parent.children[group.Name]; known != nil {
		return known
	}
	child := &node{Group: group, parent: parent}
	if group.Pool != "" {
		child.pool = cmp.Or(r.pools[group.Pool], &pool{size: group.PoolSize})
		child.pool.users++
		r.pools[group.Pool] = child.pool
	}
	if parent.children == nil {
		parent.children = map[string]*node{}
	}
	parent.children[group.Name] = child
	return child
}

// count changes the figures of a leaf and of all above it, and drops what is no longer in use.
func (r *room) count(n *node, running, waiting int) {
	for ; n.parent != nil; n = n.parent {
		siblings := &n.parent.next
		if n.waiting > 0 {
			at, _ := slices.BinarySearchFunc(*siblings, n, byClaim)
			*siblings = without(*siblings, at)
		}
		if running != 0 || n.waiting == 0 {
			r.clock++
			n.since = r.clock
		}
		n.running, n.waiting = n.running+running, n.waiting+waiting
		if n.pool != nil {
			n.pool.running += running
		}
		if n.waiting > 0 {
			at, _ := slices.BinarySearchFunc(*siblings, n, byClaim)
			*siblings = slices.Insert(*siblings, at, n)
		} else if n.running == 0 {
			r.drop(n)
		}
	}
}

func (r *room) drop(n *node) {
	delete(n.parent.children, n.Name)
	if n.pool != nil {
		if n.pool.users--; n.pool.users == 0 {
			delete(r.pools, n.Pool)
		}
	}
}

func byClaim(a, b *node) int {
	return cmp.Or(cmp.Compare(a.running, b.running), cmp.Compare(a.since, b.since))
}

func byAge(a, b *ticket) int {
	return cmp.Or(cmp.Compare(a.Position, b.Position), cmp.Compare(a.Stream, b.Stream))
}

// without moves nothing in the usual case, which is the front of a line.
func without[T any](line []*T, at int) []*T {
	if at > 0 {
		return slices.Delete(line, at, at+1)
	}
	line[0] = nil
	return line[1:]
}
