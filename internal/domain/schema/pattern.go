package schema

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

const maxPattern = 1024

// pattern matches a text if all its parts agree.
type pattern struct {
	text  string
	parts []part
	meter *meter
}

type part struct {
	source  string
	negated bool
	matcher *regexp.Regexp
	size    int
}

func (p *pattern) String() string { return p.text }

func (p *pattern) MatchString(text string) bool {
	return !slices.ContainsFunc(p.parts, func(one part) bool {
		return !p.meter.spend(1+len(text)*one.size/(4*cheap)) || one.matcher.MatchString(text) == one.negated
	})
}

var errPatternsTooLarge = errors.New("the patterns are too large")

func (m *meter) compilePattern(text string) (jsonschema.Regexp, error) {
	if len(text) > maxPattern {
		return nil, fmt.Errorf("a pattern may have %d bytes", maxPattern)
	}
	compiled := &pattern{text: text, meter: m}
	for _, one := range splitLookaheads(unicodeEscapes.ReplaceAllStringFunc(text, hexEscape)) {
		if !m.spend(parsingSteps(one.source)) {
			return nil, errPatternsTooLarge
		}
		parsed, err := syntax.Parse(one.source, syntax.Perl)
		if err != nil {
			return nil, fmt.Errorf("patterns are RE2, with no backreference, and no lookaround but lookaheads right after a first ^: %w", err)
		}
		if one.size = instructions(parsed); !m.spend(one.size) {
			return nil, errPatternsTooLarge
		} else if one.matcher, err = regexp.Compile(one.source); err != nil {
			return nil, err
		}
		compiled.parts = append(compiled.parts, one)
	}
	return compiled, nil
}

// unicodeEscapes matches those of JavaScript, and a backslash that begins none.
var unicodeEscapes = regexp.MustCompile(`\\\\|\\u(?:[dD][89abAB][[:xdigit:]]{2}\\u[dD][c-fC-F][[:xdigit:]]{2}|[[:xdigit:]]{4}|\{[[:xdigit:]]+\})`)

// hexEscape writes one as RE2 does.
func hexEscape(escape string) string {
	digits, isUnicode := strings.CutPrefix(escape, `\u`)
	if !isUnicode {
		return escape
	} else if strings.Contains(digits, `\u`) {
		var pair string
		_ = json.Unmarshal([]byte(`"`+escape+`"`), &pair) // JSON writes a surrogate pair alike.
		return pair
	}
	return `\x{` + strings.Trim(digits, "{}") + "}"
}

var (
	// grouping matches what groups a pattern, and the escapes and classes in which that is plain text.
	grouping  = regexp.MustCompile(`[()|]|\\.|\[\^?\]?(?:\[:\w+:\]|\\.|[^\]\\])*\]`)
	lookahead = regexp.MustCompile(`^\(\?[=!]`)
)

// splitLookaheads makes parts of the lookaheads right after a first ^, which is where zod and pydantic put
// most of theirs. RE2 has none, and an engine that has them cannot bound its work.
func splitLookaheads(text string) []part {
	whole := []part{{source: text}}
	rest, anchored := strings.CutPrefix(text, "^")
	if !anchored || !lookahead.MatchString(rest) {
		return whole
	}
	var parts []part
	var depth, from int
	for _, at := range grouping.FindAllStringIndex(rest, -1) {
		switch token := rest[at[0]]; {
		case token == '(':
			depth++
		case depth == 0 && (token == '|' || token == ')'):
			return whole
		case token == ')':
			if depth--; depth == 0 && lookahead.MatchString(rest[from:]) {
				parts = append(parts, part{source: "^(?:" + rest[from+len("(?="):at[1]], negated: strings.HasPrefix(rest[from:], "(?!")})
				from = at[1]
			}
		}
	}
	return append(parts, part{source: "^(?:" + rest[from:] + ")"})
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
