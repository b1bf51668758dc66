// Package words splits a text as a search does.
package words

import (
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// unspaced are the scripts that put no space between words. Each of their letters counts as one.
var unspaced = []*unicode.RangeTable{unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar}

// Of gives a text's runs of letters and digits, sorted, each once, and with letter case folded.
func Of(text string) (found []string) {
	folded := strings.Map(func(r rune) rune { return unicode.ToLower(unicode.ToUpper(r)) }, norm.NFKC.String(text))
	for run := range strings.FieldsFuncSeq(strings.ReplaceAll(folded, "ß", "ss"), separates) {
		begin := 0
		for at, r := range run {
			if r > unicode.MaxLatin1 && unicode.In(r, unspaced...) {
				found, begin = append(found, run[begin:at], string(r)), at+len(string(r))
			}
		}
		found = append(found, run[begin:])
	}
	slices.Sort(found)
	return slices.DeleteFunc(slices.Compact(found), func(word string) bool { return word == "" })
}

// separates is also true of the invisible mark that ends many an emoji.
func separates(r rune) bool {
	return !unicode.IsLetter(r) && !unicode.IsNumber(r) && (!unicode.IsMark(r) || unicode.Is(unicode.Variation_Selector, r))
}

// Within reports whether a text has all of some words that [Of] gave.
func Within(text string, wanted []string) bool {
	if len(wanted) == 0 {
		return true
	}
	have := Of(text)
	return !slices.ContainsFunc(wanted, func(word string) bool { return !slices.Contains(have, word) })
}
