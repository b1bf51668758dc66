// Package yamlfile reads a YAML file that a person wrote into a struct, strictly.
// Every mistake is reported as "FILE:LINE: what, and the fix".
//
// A field may be a string, bool, int, time.Duration (above zero), struct, slice, map with
// string keys, or a [Decoder]. These tags govern it:
//
//	yaml:"onCrash"         its key; a field without one is not read
//	default:"1h"           its value, in YAML, where the key is missing or empty
//	oneof:"fail restart"   the words allowed, in any letter case
//	min:"1"                the least number allowed; 0 without the tag
//	required:"true"        the key must have a value
//	example:"[tr, a, b]"   shown where the value is missing or has the wrong shape
//	verbatim:"true"        keep the spaces around text, which are otherwise trimmed
package yamlfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// maxSize is far above any file that a person maintains.
const maxSize = 4 << 20

// Read decodes the file into the struct that target points to. An empty path stands for an
// empty file. The place returned is the file's top, from which to report further mistakes.
func Read(path string, target any) (*Place, error) {
	var top *yaml.Node
	if path != "" {
		var err error
		if top, err = parse(path); err != nil {
			return nil, err
		}
	}
	place := &Place{file: &file{path: path}, node: top, line: 1}
	place.Decode(target)
	return place, place.Err()
}

// parse returns the file's one document, or nil if it has none.
func parse(path string) (*yaml.Node, error) {
	source, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer source.Close()
	data, err := io.ReadAll(io.LimitReader(source, maxSize+1))
	if err != nil {
		return nil, err
	}
	if len(data) > maxSize {
		return nil, fmt.Errorf("%s: the file is over %d MiB; check that it is the right one", path, maxSize>>20)
	}

	var top *yaml.Node
	for decoder := yaml.NewDecoder(bytes.NewReader(data)); ; {
		var document yaml.Node
		switch err := decoder.Decode(&document); {
		case errors.Is(err, io.EOF):
			return top, nil
		case err != nil:
			return nil, syntaxError(path, err)
		case isEmpty(document.Content[0]):
		case top != nil:
			return nil, fmt.Errorf("%s:%d: a second document begins here; remove the --- line", path, document.Line)
		default:
			top = document.Content[0]
		}
	}
}

var (
	libraryError = regexp.MustCompile(`(?s)^(?:yaml: )?(?:line (\d+): )?(.*)`)
	// For these, the library gives the line where the enclosing block begins, counted from 0.
	blockError    = regexp.MustCompile(`^did not find expected (key|node content|'-'|',' or|<document)`)
	encodingError = regexp.MustCompile(`UTF-|Unicode character$|surrogate|control characters`)
)

func syntaxError(path string, err error) error {
	match := libraryError.FindStringSubmatch(err.Error())
	line, _ := strconv.Atoi(match[1]) // The library leaves out the first line's number.
	what := match[2]
	fix := "indent with spaces, not tabs, and put text that holds punctuation in 'single quotes'"
	switch {
	case encodingError.MatchString(what):
		return fmt.Errorf("%s: %s; save the file as plain text in UTF-8", path, what)
	case strings.HasPrefix(what, "unknown anchor"):
		return fmt.Errorf("%s: %s; put text that begins with * in quotes", path, what)
	case strings.Contains(what, "cannot start any token"):
		fix = "indent with spaces, not tabs, remove any ``` line, and quote text that begins with @, % or `"
	case strings.HasPrefix(what, "mapping values"):
		fix = "on this line and the one above, check the indentation and that a plain space, " +
			"not a no-break one, follows the key's colon; quote text that holds a colon"
	case blockError.MatchString(what):
		line++
		fix = "check the indentation, brackets and quotes from this line down"
	}
	return fmt.Errorf("%s:%d: not valid YAML: %s; %s", path, max(line, 1), what, fix)
}
