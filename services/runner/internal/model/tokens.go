package model

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/houston/houston/services/runner/internal/provider"
)

// bytesPerToken is usual for prose.
const bytesPerToken = 4

// twelfths is about how much of a token a byte is. Some tokenizers give each digit a token, and
// each character of Chinese. Capitals stand for ids and base64, which have few letters to a token.
func twelfths(b byte) int {
	switch {
	case b >= 0xE0: // It begins a character of three bytes or more.
		return 6
	case '0' <= b && b <= '9':
		return 12
	case 'A' <= b && b <= 'Z':
		return 10
	case b <= ' ', 'a' <= b && b <= 'z', b >= utf8.RuneSelf:
		return 12 / bytesPerToken
	}
	return 6
}

// estimate is about how many tokens a text has. It errs towards more.
func estimate(text string) int {
	sum := 0
	for i := range len(text) {
		sum += twelfths(text[i])
	}
	return (sum + 11) / 12
}

// firstTokens returns the beginning of a text that has about so many tokens, and is not empty.
// It ends with a line or a word if it can.
func firstTokens(text string, tokens int) string {
	sum := 0
	for i := range len(text) {
		if sum += twelfths(text[i]); sum > tokens*12 && i > 0 && utf8.RuneStart(text[i]) {
			for _, separator := range []string{"\n", " "} {
				if last := strings.LastIndex(text[:i], separator); last > i/4*3 {
					return text[:last+1]
				}
			}
			return text[:i]
		}
	}
	return text
}

func estimateRequest(request provider.Request) int {
	return estimateWords(request) + estimateFiles(request)
}

func estimateFiles(request provider.Request) (tokens int) {
	for _, file := range request.Files() {
		tokens += file.Tokens
	}
	return tokens
}

func estimateWords(request provider.Request) int {
	tokens := estimate(request.Instructions) + estimate(render(request.Messages))
	for _, tool := range request.Tools {
		tokens += estimate(tool.Name) + estimate(tool.Description) + estimate(string(tool.Schema))
	}
	return tokens
}

// atLeast is a number of tokens that no tokenizer gets a text below. They all split it into words
// and short numbers first, and none has a token for many letters on end.
func atLeast(text string) int {
	tokens, run, wasDigit := 0, 0, false
	for _, r := range text {
		digit, longest := unicode.IsDigit(r), 16
		switch {
		case digit:
			longest = 3
		case unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana):
			longest = 4
		case !unicode.IsLetter(r) && !unicode.IsMark(r) && r != '\'':
			run = 0
			continue
		}
		if digit != wasDigit {
			run, wasDigit = 0, digit
		}
		if run%longest == 0 {
			tokens++
		}
		run++
	}
	return tokens
}
