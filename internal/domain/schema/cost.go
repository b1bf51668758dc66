package schema

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

// A step is about a microsecond of work. Steps are counted, not timed, so that every runner decides alike.
const (
	compileSteps            = 200_000
	baseSteps, stepsPerByte = 500_000, 2
	explainSteps            = 100_000
	// cheap is how many small things, such as a comparison of two bytes, make a step.
	cheap = 32

	// maxBranches bounds the subschemas that apply to one value, with references written out.
	maxBranches = 10_000
)

var errTooCostly = errors.New("it takes too much work to check against this schema")

// meter ends a validation that costs too much: from then on every subschema fails at once.
type meter struct {
	left int
	// tracks says that the library lists a value's unevaluated members anew for each subschema, before that can pay.
	tracks bool
}

func (m *meter) spend(steps int) bool {
	m.left = max(m.left-steps, -1)
	return m.left >= 0
}

// attach meters every subschema, and refuses those whose cost it could not bound.
func (m *meter) attach(root *jsonschema.Schema) error {
	seen, branches := map[*jsonschema.Schema]bool{root: true}, map[*jsonschema.Schema]int{}
	for queue := []*jsonschema.Schema{root}; len(queue) > 0; queue = queue[1:] {
		s := queue[0]
		if !strings.HasPrefix(s.Location, location+"#") {
			return errRemote(s.Location)
		} else if s.DynamicRef != nil || s.RecursiveRef != nil {
			return errors.New("$dynamicRef and $recursiveRef are not supported: use $ref")
		} else if err := countBranches(s, branches); err != nil {
			return err
		}
		for _, next := range append(inPlace(s), below(s)...) {
			if !seen[next] {
				seen[next], queue = true, append(queue, next)
			}
		}
		m.tracks = m.tracks || s.UnevaluatedItems != nil || s.UnevaluatedProperties != nil
		m.charge(s)
	}
	return nil
}

// countBranches keeps 0 for a subschema while it is being counted.
func countBranches(s *jsonschema.Schema, counted map[*jsonschema.Schema]int) error {
	if count, met := counted[s]; met && count == 0 {
		return fmt.Errorf("%.100q refers to itself for the same value, which would never end", strings.TrimPrefix(s.Location, location))
	} else if met {
		return nil
	}
	counted[s] = 0
	count := 1
	for _, next := range inPlace(s) {
		if err := countBranches(next, counted); err != nil {
			return err
		} else if count += counted[next]; count > maxBranches {
			return fmt.Errorf("with its references written out, over %d subschemas apply to one value", maxBranches)
		}
	}
	counted[s] = count
	return nil
}

// inPlace lists the subschemas that apply to the same value as s.
func inPlace(s *jsonschema.Schema) []*jsonschema.Schema {
	list := slices.Concat([]*jsonschema.Schema{s.Ref, s.Not, s.If, s.Then, s.Else}, s.AllOf, s.AnyOf, s.OneOf)
	return present(slices.AppendSeq(list, maps.Values(s.DependentSchemas)), slices.Collect(maps.Values(s.Dependencies))...)
}

// below lists those that apply to its members.
func below(s *jsonschema.Schema) []*jsonschema.Schema {
	list := append([]*jsonschema.Schema{s.PropertyNames, s.UnevaluatedProperties, s.Contains, s.Items2020, s.UnevaluatedItems}, s.PrefixItems...)
	list = slices.AppendSeq(slices.AppendSeq(list, maps.Values(s.Properties)), maps.Values(s.PatternProperties))
	return present(list, s.AdditionalProperties, s.Items, s.AdditionalItems)
}

// present adds the keywords that hold subschemas, and leaves out what is unset.
func present(list []*jsonschema.Schema, keywords ...any) []*jsonschema.Schema {
	for _, keyword := range keywords {
		switch keyword := keyword.(type) {
		case *jsonschema.Schema:
			list = append(list, keyword)
		case []*jsonschema.Schema:
			list = append(list, keyword...)
		}
	}
	return slices.DeleteFunc(list, func(s *jsonschema.Schema) bool { return s == nil })
}

// charge makes s pay before it looks at a value. A format is the library's only hook that runs
// before it descends, so the keywords that it checks earlier still move behind the hook.
func (m *meter) charge(s *jsonschema.Schema) {
	first := &jsonschema.Schema{Types: s.Types, Const: s.Const, Enum: s.Enum, Format: s.Format}
	names := len(s.Required) + len(s.Dependencies) + len(s.DependentRequired)
	for _, required := range s.DependentRequired {
		names += len(required)
	}
	for _, dependency := range s.Dependencies {
		required, _ := dependency.([]string)
		names += len(required)
	}
	visits := 1 + len(inPlace(s))
	fixed := cheap*visits + names
	if s.Enum != nil {
		fixed += weight(s.Enum.Values)
	}
	if s.Const != nil {
		fixed += weight(*s.Const)
	}
	unique := s.UniqueItems
	s.Types, s.Const, s.Enum, s.UniqueItems = nil, nil, nil, false
	s.Format = &jsonschema.Format{Validate: func(value any) error {
		if m.left < 0 {
			return errTooCostly
		}
		cost := fixed + breadth(value, unique)
		if m.tracks {
			cost += visits * breadth(value, false)
		}
		if !m.spend(cost / cheap) {
			return errTooCostly
		}
		err := first.Validate(value)
		if items, isArray := value.([]any); isArray && unique && err == nil {
			return checkUnique(items)
		}
		return err
	}}
}

// breadth is what one subschema may do with a value itself, in cheap things.
func breadth(value any, unique bool) int {
	switch value := value.(type) {
	case string:
		return len(value)
	case map[string]any:
		return len(value) * cheap / 4
	case []any:
		if !unique {
			return len(value) * cheap / 4
		}
		return 4*weight(value) + len(value)*cheap
	}
	return 0
}

// weight is what it takes to compare all of a value, in cheap things.
func weight(value any) int {
	total := 1
	switch value := value.(type) {
	case string:
		total += len(value) / cheap
	case []any:
		for _, item := range value {
			total += weight(item)
		}
	case map[string]any:
		for key, member := range value {
			total += weight(key) + weight(member)
		}
	default:
		total = cheap
	}
	return total
}
