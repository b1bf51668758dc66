package yamlfile

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// maxShown keeps the report on a wholly wrong file to one screen.
const maxShown = 20

// Place is where a value stands in the file, or would stand if it were there.
type Place struct {
	file *file
	node *yaml.Node // Nil if the value is missing.
	line int
	name string // Such as programs.shout.command.
	// order counts the keys before this one in its mapping.
	order int

	keys  map[string]*Place
	items []*Place
}

type file struct {
	path     string
	mistakes []mistake
	values   int
}

type mistake struct {
	line int
	text string
}

// Key returns the place of a key below p. A missing key has p's line.
func (p *Place) Key(key string) *Place {
	if place, ok := p.keys[key]; ok {
		return place
	}
	return p.below(key, nil, p.line)
}

// Item returns the place of a list's item, counted from 0.
func (p *Place) Item(index int) *Place {
	if index < len(p.items) {
		return p.items[index]
	}
	return p
}

// IsList reports whether the file has a list here.
func (p *Place) IsList() bool {
	return p.node != nil && p.node.Kind == yaml.SequenceNode
}

// Refuse notes a mistake here, for Err. Say what is wrong, then the fix.
func (p *Place) Refuse(format string, args ...any) {
	text := fmt.Sprintf(format, args...)
	if p.name != "" {
		text = p.name + ": " + text
	}
	p.file.mistakes = append(p.file.mistakes, mistake{p.line, text})
}

// Err returns the mistakes noted anywhere in the file, one a line in the file's order, or nil.
func (p *Place) Err() error {
	mistakes := p.file.mistakes
	if len(mistakes) == 0 {
		return nil
	}
	slices.SortFunc(mistakes, func(a, b mistake) int {
		return cmp.Or(cmp.Compare(a.line, b.line), cmp.Compare(a.text, b.text))
	})
	var lines []string
	for _, m := range mistakes[:min(len(mistakes), maxShown)] {
		lines = append(lines, fmt.Sprintf("%s:%d: %s", p.file.path, m.line, m.text))
	}
	if len(mistakes) > maxShown {
		lines = append(lines, fmt.Sprintf("and %d more", len(mistakes)-maxShown))
	}
	return errors.New(strings.Join(lines, "\n"))
}

// below makes the place of a value under key, or of a list's item if key is empty.
func (p *Place) below(key string, node *yaml.Node, line int) *Place {
	if node != nil && node.Kind == yaml.AliasNode {
		node = node.Alias
	}
	quoted := strconv.Quote(key) // A key may hold control characters.
	name := strings.Trim(p.name+"."+quoted[1:len(quoted)-1], ".")
	return &Place{file: p.file, node: node, line: line, name: name}
}

func isEmpty(node *yaml.Node) bool {
	return node == nil || node.Tag == "!!null"
}
