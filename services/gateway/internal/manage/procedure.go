package manage

import (
	"context"

	"github.com/houston/houston/internal/directory"
	"github.com/houston/houston/services/gateway/internal/web"
)

// Procedure serves another package's procedure as part of the management API: behind the same
// gate, with the same codecs and errors.
func Procedure[Request, Reply any](router *web.Router, name string, call func(context.Context, directory.Caller, *Request) (*Reply, error)) {
	handle(router, name, call)
}
