package cli

import (
	"fmt"
	"os"
	"strings"
	"unsafe"

	"github.com/houston/houston/internal/cli/server"
	"github.com/houston/houston/internal/text/plaintext"
)

// maskCommandLine overwrites the credentials of --nats where `ps` and /proc show them to every
// process, a confined program among them. os.Args is that very memory, so it gets a copy first.
func maskCommandLine() {
	for i, arg := range os.Args {
		value, joined := strings.CutPrefix(arg, "--nats=")
		if end := strings.LastIndex(value, "@"); end > 0 && (joined || i > 0 && os.Args[i-1] == "--nats") {
			os.Args[i] = strings.Clone(arg)
			copy(unsafe.Slice(unsafe.StringData(value), end), strings.Repeat("*", end)) //nolint:gosec // The kernel gave this memory, and it is writable.
		}
	}
}

// readSecretFiles sets NAME to the content of the file that NAME_FILE names, which is how Docker
// and Kubernetes hand over secrets.
func readSecretFiles() (read server.SecretFiles, err error) {
	for _, name := range []string{"HOUSTON_SECRET_KEY", "HOUSTON_NATS", "ANTHROPIC_API_KEY", "OPENAI_API_KEY"} {
		path := os.Getenv(name + "_FILE")
		if path == "" {
			continue
		}
		if os.Getenv(name) != "" {
			return nil, fmt.Errorf("set either %s or %[1]s_FILE", name)
		}
		content, err := plaintext.ReadFile(path)
		if err != nil {
			return nil, fmt.Errorf("%s_FILE: %w", name, err)
		}
		value := strings.TrimSpace(string(content))
		if value == "" || os.Setenv(name, value) != nil {
			return nil, fmt.Errorf("%s_FILE: %s is empty, or is not text: save it as UTF-8", name, path)
		}
		read = append(read, path)
		// A houston process that this one starts must not find both.
		if err := os.Unsetenv(name + "_FILE"); err != nil {
			return nil, err
		}
	}
	return read, nil
}
