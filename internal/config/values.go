package config

import (
	"net/netip"
	"net/url"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/houston/houston/internal/text/yamlfile"
)

var (
	variableName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)
	// The last label begins with a letter, so a mistyped address does not pass as a name.
	hostName = regexp.MustCompile(`^([a-z0-9_-]+\.)*[a-z][a-z0-9_-]*$`)

	defaultPorts = map[string]string{"http": ":80", "https": ":443"}
)

// checkVariable does not quote what it refuses, which is often the secret itself.
func checkVariable(at *yamlfile.Place, name string) string {
	if !variableName.MatchString(name) {
		at.Refuse("not a variable's name; write only the name, such as MY_API_KEY, and set its value in the runner's environment")
	}
	return name
}

// checkURL does not quote what it refuses, which may hold a password.
func checkURL(at *yamlfile.Place, text string) {
	if _, ok := parseWebURL(text); !ok {
		at.Refuse("not a web address; write http:// or https://, then a host")
	}
}

func parseWebURL(text string) (*url.URL, bool) {
	address, err := url.Parse(text)
	return address, err == nil && defaultPorts[address.Scheme] != "" && address.Hostname() != ""
}

// checkOrigin returns the origin as a browser would send it.
func checkOrigin(at *yamlfile.Place, text string) string {
	origin := strings.TrimSuffix(strings.ToLower(text), "/")
	address, ok := parseWebURL(origin)
	if !ok || origin != address.Scheme+"://"+address.Host || strings.Contains(origin, "*") {
		at.Refuse("%q is not an origin; write a scheme and a host with no path or wildcard, such as https://app.example.com", text)
		return text
	}
	return strings.TrimSuffix(origin, defaultPorts[address.Scheme])
}

func checkHostOrCIDR(at *yamlfile.Place, text string) string {
	if prefix, err := netip.ParsePrefix(text); err == nil {
		return prefix.Masked().String()
	}
	if address, err := netip.ParseAddr(text); err == nil {
		return address.String()
	}
	host := strings.TrimSuffix(strings.ToLower(text), ".")
	if !hostName.MatchString(host) {
		at.Refuse("%q is not a host or a CIDR; write it with no scheme, port or wildcard, such as hooks.internal or 10.0.0.0/8", text)
	}
	return host
}

// checkCommand makes the executable's path absolute, unless it is a bare name to find on PATH.
func checkCommand(at *yamlfile.Place, command []string, folder string) {
	executable := strings.TrimSpace(command[0])
	words := strings.Fields(executable)
	switch {
	case executable == "":
		at.Refuse("the first item is empty; name the executable there")
	case len(words) > 1 && !strings.Contains(words[0], "/"):
		at.Refuse("no shell splits the first item into words; put commas between them, such as [python3, agent.py]")
	case strings.Contains(executable, "/"):
		executable = checkPath(at, executable, folder)
	}
	command[0] = executable
}

// checkPath returns path made absolute from the file's folder.
func checkPath(at *yamlfile.Place, path, folder string) string {
	if strings.HasPrefix(path, "~") || strings.HasPrefix(path, "$") {
		at.Refuse("no shell expands %q; write the full path, or one relative to this file", path)
	}
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(folder, path)
}
