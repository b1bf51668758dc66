package schema

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/big"
	"slices"
	"strconv"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"
)

// checkUnique stands in for the library's uniqueItems, under which items can be made to hash alike, and are then compared in pairs.
func checkUnique(items []any) error {
	seen := make(map[string]int, len(items))
	for i, item := range items {
		key := string(appendKey(nil, item))
		if first, twice := seen[key]; twice {
			return &jsonschema.ValidationError{Causes: []*jsonschema.ValidationError{{ErrorKind: &kind.UniqueItems{Duplicates: [2]int{first, i}}}}}
		}
		seen[key] = i
	}
	return nil
}

// appendKey writes values alike if, and only if, they are equal.
func appendKey(key []byte, value any) []byte {
	switch value := value.(type) {
	case string:
		key = append(append(strconv.AppendInt(append(key, '"'), int64(len(value)), 10), ':'), value...)
	case json.Number:
		exact, _ := new(big.Rat).SetString(value.String()) // It is JSON, and within the limits.
		key = append(key, exact.RatString()...)
	case []any:
		key = append(key, '[')
		for _, item := range value {
			key = appendKey(key, item)
		}
	case map[string]any:
		key = append(key, '{')
		for _, name := range slices.Sorted(maps.Keys(value)) {
			key = appendKey(appendKey(key, name), value[name])
		}
	default:
		key = fmt.Append(key, value)
	}
	return append(key, ';')
}
