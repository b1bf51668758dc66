package schema

import (
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

const maxPattern = 1024

type pattern struct {
	*regexp.Regexp
	meter *meter
	size  int
}

func (p pattern) MatchString(text string) bool {
	return p.meter.spend(1+len(text)*p.size/(4*cheap)) && p.Regexp.MatchString(text)
}

func (m *meter) compilePattern(text string) (jsonschema.Regexp, error) {
	tooLarge := errors.New("the patterns are too large")
	if len(text) > maxPattern || !m.spend(parsingSteps(text)) {
		return nil, tooLarge
	}
	parsed, err := syntax.Parse(text, syntax.Perl)
	if err != nil {
		return nil, fmt.Errorf("patterns are RE2, with no lookaround or backreference: %w", err)
	}
	size := instructions(parsed)
	if !m.spend(size) {
		return nil, tooLarge
	}
	compiled, err := regexp.Compile(text)
	return pattern{compiled, m, size}, err
}

// instructions is about the size of a pattern with its repetitions written out.
func instructions(parsed *syntax.Regexp) int {
	size := 1 + len(parsed.Rune)/cheap
	if parsed.Op == syntax.OpLiteral {
		size = len(parsed.Rune)
	}
	for _, part := range parsed.Sub {
		size += instructions(part)
	}
	return size * max(1, parsed.Min, parsed.Max)
}

var ignoresCase, beyondASCII = regexp.MustCompile(`\(\?[msU]*i`), regexp.MustCompile(`[^[:ascii:]]|\\x\{`)

// parsingSteps is paid beforehand. The parser copies a table for each Unicode class, and to ignore
// case it visits every character of a range.
func parsingSteps(text string) int {
	const perClass, perWideRange = 200, 10_000
	steps := perClass * strings.Count(strings.ToLower(text), `\p`)
	if ignoresCase.MatchString(text) && beyondASCII.MatchString(text) {
		steps += perWideRange * strings.Count(text, "-")
	}
	return steps
}
