package console

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"fmt"
	"io/fs"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/houston/houston/internal/domain/refusal"
)

//go:embed static
var static embed.FS

// stylesheet is all of static/styles in one answer. The first two lead, since the others build on them.
var stylesheet = sync.OnceValue(func() (all []byte) {
	leading := []string{"static/styles/base.css", "static/styles/layout.css"}
	names, _ := fs.Glob(static, "static/styles/*.css") // The pattern is valid.
	for _, name := range slices.Concat(leading, slices.DeleteFunc(names, func(name string) bool { return slices.Contains(leading, name) })) {
		sheet, _ := static.ReadFile(name) // It is embedded.
		all = append(all, sheet...)
	}
	return all
})

func serveStatic(w http.ResponseWriter, r *http.Request) (err error) {
	name, content := r.PathValue("file"), stylesheet()
	if name != "console.css" {
		if content, err = static.ReadFile("static/" + name); err != nil {
			return refusal.New(http.StatusNotFound, "", "not found")
		}
	}
	hash := sha256.Sum256(content)
	w.Header().Set("ETag", fmt.Sprintf(`"%x"`, hash[:8]))
	w.Header().Set("Cache-Control", "no-cache")
	http.ServeContent(w, r, name, time.Time{}, bytes.NewReader(content))
	return nil
}
