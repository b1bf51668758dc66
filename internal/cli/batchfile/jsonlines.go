package batchfile

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
)

func (f *file) readJSONLines(text string) {
	number := 0
	for line := range strings.Lines(text) {
		number++
		// Files that were joined end to end have a byte-order mark at each seam.
		if line = strings.TrimSpace(strings.TrimPrefix(line, "\ufeff")); line == "" {
			continue
		}
		if fields, err := parseObject(line); err != nil {
			f.fault(number, err)
		} else {
			f.add(number, fields)
		}
	}
}

// parseObject reads by tokens, since a struct or a map would drop one of two equal keys unseen.
func parseObject(line string) (fields Fields, err error) {
	if err := json.Unmarshal([]byte(line), new(json.RawMessage)); err != nil {
		return fields, fmt.Errorf("want one whole JSON object on each line: %w", err)
	}
	tokens := json.NewDecoder(strings.NewReader(line))
	if open, _ := tokens.Token(); open != json.Delim('{') {
		return fields, errors.New(`want a JSON object, such as {"input": "Hello"}`)
	}
	var names []string
	var values []json.RawMessage
	for tokens.More() {
		var value json.RawMessage
		name, err := tokens.Token()
		if err := errors.Join(err, tokens.Decode(&value)); err != nil {
			return fields, err
		}
		names, values = append(names, fmt.Sprint(name)), append(values, value)
	}
	if err := checkNames(names, "field"); err != nil {
		return fields, err
	}
	texts := make([]string, len(names))
	for i, name := range names {
		if _, isKey := metadataKey(name); fold(name) == "metadata" || (isKey && (values[i][0] == 't' || values[i][0] == 'f')) {
			texts[i] = string(values[i])
		} else if texts[i], err = textOf(values[i]); err != nil {
			return fields, fmt.Errorf("the field %q %w", name, err)
		}
	}
	return fill(names, texts)
}

// textOf takes a number as it is written, since ids and scopes often are numbers. Null is empty.
func textOf(value json.RawMessage) (text string, err error) {
	if value[0] == '-' || ('0' <= value[0] && value[0] <= '9') {
		return string(value), nil
	}
	if json.Unmarshal(value, &text) != nil {
		return "", errors.New("must be text")
	}
	const replacement = "\ufffd"
	if strings.Count(text, replacement) > strings.Count(string(value), replacement)+strings.Count(strings.ToLower(string(value)), `\ufffd`) {
		return "", errors.New("has half of a surrogate pair")
	}
	return text, nil
}
