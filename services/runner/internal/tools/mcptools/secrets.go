package mcptools

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/houston/houston/internal/config"
)

// minSecret is the length below which a value is a setting, such as 1 or false, whose
// replacement would garble every result.
const minSecret = 6

// secretsOf returns a label for all that a server was given, as the server might echo it.
func secretsOf(spec config.MCPServer, getenv func(string) string) map[string]string {
	labels := map[string]string{}
	hide := func(secret, label string) {
		if len(secret) >= minSecret {
			for _, spelling := range spellings(secret) {
				labels[spelling] = label
			}
		}
	}
	if address, err := url.Parse(spec.URL); err == nil {
		// Some services put the key in the address.
		password, _ := address.User.Password()
		hide(password, "[password]")
		hide(address.RawQuery, "[query]")
	}
	for _, name := range append([]string{spec.BearerTokenEnv}, spec.Env...) {
		hide(strings.TrimSpace(getenv(name)), "[$"+name+"]")
	}
	for _, name := range slices.Sorted(maps.Values(spec.HeaderEnv)) {
		value := strings.TrimSpace(getenv(name))
		hide(value, "[$"+name+"]")
		_, afterScheme, _ := strings.Cut(value, " ")
		hide(afterScheme, "[$"+name+"]")
	}
	return labels
}

// byLine adds each line of a secret that has several, for output that is taken line by line.
func byLine(labels map[string]string) map[string]string {
	all := maps.Clone(labels)
	for secret, label := range labels {
		for line := range strings.Lines(secret) {
			if line = strings.TrimSpace(line); len(line) >= minSecret {
				all[line] = label
			}
		}
	}
	return all
}

func replacerOf(labels map[string]string) *strings.Replacer {
	// The longest go first, since one secret may begin with another.
	longestFirst := func(a, b string) int { return cmp.Compare(len(b), len(a)) }
	var pairs []string
	for _, secret := range slices.SortedFunc(maps.Keys(labels), longestFirst) {
		pairs = append(pairs, secret, labels[secret])
	}
	return strings.NewReplacer(pairs...)
}

func spellings(secret string) []string {
	inJSON, _ := json.Marshal(secret) // A string always encodes.
	quoted, exact := strconv.Quote(secret), encodeExact(secret)
	return []string{
		secret, string(inJSON[1 : len(inJSON)-1]), quoted[1 : len(quoted)-1], exact[1 : len(exact)-1],
		url.QueryEscape(secret), url.PathEscape(secret), base64.RawStdEncoding.EncodeToString([]byte(secret)),
	}
}
