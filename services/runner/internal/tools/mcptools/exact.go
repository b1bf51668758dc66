package mcptools

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// An object is a decoded JSON object, whose numbers are each a [json.Number].
type object = map[string]any

// decodeExact decodes JSON, and keeps the digits of its numbers.
func decodeExact(data []byte) (value any, ok bool) {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	ok = json.Valid(data) && decoder.Decode(&value) == nil
	return value, ok
}

// encodeExact spells strings in the one way in which secrets are looked for, however the server did.
func encodeExact(value any) string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // It was decoded from JSON.
	return strings.TrimSuffix(text.String(), "\n")
}

// sameValue reports whether two decoded values say the same.
func sameValue(a, b any) bool {
	switch a := a.(type) {
	case object:
		b, ok := b.(object)
		return ok && maps.EqualFunc(a, b, sameValue)
	case []any:
		b, ok := b.([]any)
		return ok && slices.EqualFunc(a, b, sameValue)
	case json.Number:
		b, ok := b.(json.Number)
		return ok && (a == b || normalNumber(a) == normalNumber(b))
	}
	return a == b
}

// normalNumber spells 1.50 and 15e-1 alike. It does no arithmetic, which a vast exponent would stall.
func normalNumber(number json.Number) string {
	mantissa, exponent, scaled := strings.Cut(strings.ToLower(string(number)), "e")
	power, err := strconv.ParseInt(exponent, 10, 32)
	if scaled && err != nil {
		return string(number)
	}
	unsigned, negative := strings.CutPrefix(mantissa, "-")
	whole, fraction, _ := strings.Cut(unsigned, ".")
	digits := strings.TrimRight(whole+fraction, "0")
	if digits == "" {
		return "0"
	}
	return fmt.Sprint(negative, strings.TrimLeft(digits, "0"), "e", power+int64(len(whole)-len(digits)))
}

// zeroNumbers sets every number in a decoded value to 0.
func zeroNumbers(value any) any {
	switch value := value.(type) {
	case object:
		for key, member := range value {
			value[key] = zeroNumbers(member)
		}
	case []any:
		for i, element := range value {
			value[i] = zeroNumbers(element)
		}
	case json.Number:
		return 0
	}
	return value
}

// without is a copy of an object that lacks some keys, and those that are null.
func without(fields object, keys ...string) object {
	rest := maps.Clone(fields)
	maps.DeleteFunc(rest, func(key string, value any) bool { return value == nil || slices.Contains(keys, key) })
	return rest
}
