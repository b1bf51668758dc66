package schema

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// The keywords that restrict a value, in any draft, and those that a schema for any value may have.
var (
	restricting = strings.Fields(`type enum const format $ref $dynamicRef $recursiveRef not if allOf anyOf oneOf
		multipleOf minimum maximum exclusiveMinimum exclusiveMaximum minLength maxLength pattern
		items prefixItems unevaluatedItems contains minItems maxItems uniqueItems
		properties patternProperties additionalProperties unevaluatedProperties propertyNames minProperties maxProperties
		required dependentRequired dependentSchemas dependencies`)
	describing = strings.Fields(`$schema $id $comment title description default examples`)
)

// checkKeywords refuses an example of the answer, or a vendor's wrapper around a schema. Either is a
// valid schema that every answer would fit.
func checkKeywords(root map[string]any) error {
	keys := slices.DeleteFunc(slices.Sorted(maps.Keys(root)), func(key string) bool { return slices.Contains(describing, key) })
	if len(keys) == 0 || slices.ContainsFunc(keys, func(key string) bool { return slices.Contains(restricting, key) }) {
		return nil
	}
	return fmt.Errorf(`every answer would fit it, since it has %.40q and no keyword such as "type"; `+
		`give the schema itself, as in {"type":"object","properties":{"team":{"type":"string"}}}, or {} for any JSON`, keys[:min(len(keys), maxReasons)])
}
