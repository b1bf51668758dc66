package openai

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
)

// calls assembles a chat message's tool calls. Servers leave out the index or the id, number
// every call 0, give each piece a new id, or repeat the name, so no one field tells calls apart.
type calls []*call

type call struct {
	index, id, name string
	args            strings.Builder
	// rest has the server's own fields, such as a signature.
	rest object
}

// piece is a delta of one call.
type piece struct{ index, id, name, args string }

// add takes a delta, and returns by how many bytes the calls grew.
func (list *calls) add(delta object) int {
	function := delta
	if nested := delta.objects("function"); len(nested) > 0 {
		function = nested[0]
	}
	p := piece{index: scalar(delta["index"]), id: scalar(delta["id"]), name: function.text("name"), args: function.json("arguments")}
	for _, name := range []string{"index", "id", "type", "function", "name", "arguments"} {
		delete(delta, name)
	}
	c := list.latest(p)
	switch {
	case c == nil && p.id+p.name+p.args == "":
		return 0
	case c != nil && c.repeatedBy(p):
		p.args = ""
	case c != nil && c.heldPlaceFor(p):
		c.args.Reset()
	case c == nil || c.followedBy(p):
		c = &call{index: p.index, rest: object{}}
		*list = append(*list, c)
	}
	if c.id = cmp.Or(c.id, p.id); p.name != c.name {
		c.name += p.name
	}
	c.args.WriteString(p.args)
	return len(p.id) + len(p.name) + len(p.args) + c.rest.merge(delta)
}

// latest returns the call that a piece would continue, if it begins no other.
func (list calls) latest(p piece) (found *call) {
	for _, c := range slices.Backward(list) {
		if p.index != "" && c.index != "" && c.index != p.index {
			continue
		}
		if p.id == "" || c.id == p.id {
			return c
		}
		found = cmp.Or(found, c)
	}
	return found
}

// repeatedBy reports whether a piece is the finished call once more.
func (c *call) repeatedBy(p piece) bool {
	return (p.id == "" || p.id == c.id) && (p.name == "" || p.name == c.name) && p.args == c.args.String() && c.finished()
}

// heldPlaceFor reports whether the call's {} was a proxy's stand-in for the arguments that begin with a piece.
func (c *call) heldPlaceFor(p piece) bool {
	return c.args.String() == "{}" && strings.HasPrefix(p.args, "{") && (p.name == "" || (p.name == c.name && c.id != "" && (p.id == "" || p.id == c.id)))
}

// followedBy reports whether a piece begins another call.
func (c *call) followedBy(p piece) bool {
	switch {
	case p.name == "" || c.name == "":
		return false
	case p.id != "" && c.id != "" && p.id != c.id:
		return p.name != c.name || p.index == "" || c.finished() || (c.args.Len() > 0 && strings.HasPrefix(p.args, "{"))
	case p.name != c.name: // Or else it is the rest of the name.
		return c.args.Len() > 0 || c.id == "" || (p.id != c.id && (p.index == "" || p.index != c.index))
	}
	return (strings.HasPrefix(p.args, "{") || p.index+p.id+c.id == "") && c.finished()
}

func (c *call) finished() bool {
	args := strings.TrimSpace(c.args.String())
	return strings.HasSuffix(args, "}") && json.Valid([]byte(args))
}

func (c *call) whole() object {
	c.rest["id"], c.rest["type"], c.rest["function"] = c.id, "function", object{"name": c.name, "arguments": c.args.String()}
	return c.rest
}

func scalar(value any) string {
	if value == nil {
		return ""
	}
	return fmt.Sprint(value)
}
