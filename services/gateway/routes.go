package gateway

import (
	"net/http"

	"github.com/houston/houston/internal/config"
	"github.com/houston/houston/internal/domain/directory"
	"github.com/houston/houston/internal/eventlog"
	"github.com/houston/houston/services/gateway/internal/api/a2a"
	"github.com/houston/houston/services/gateway/internal/api/console"
	"github.com/houston/houston/services/gateway/internal/api/manage"
	"github.com/houston/houston/services/gateway/internal/api/mcp"
	"github.com/houston/houston/services/gateway/internal/api/rest"
	"github.com/houston/houston/services/gateway/internal/api/web"
	"github.com/houston/houston/services/gateway/internal/files"
	"github.com/houston/houston/services/gateway/internal/index"
	"github.com/houston/houston/services/gateway/internal/missions"
	"github.com/houston/houston/services/gateway/internal/redeliver"
	"github.com/houston/houston/services/gateway/internal/throttle"
)

// parts are what the surfaces and the probes are built on.
type parts struct {
	log       *eventlog.Log
	index     *index.Index
	directory *directory.Directory
	missions  *missions.Service
	config    *config.File
	publicURL string
	dataDir   string
}

func routes(p parts) *web.Router {
	router := web.NewRouter(p.directory)
	router.Throttle = throttle.New(p.config.Limits)
	router.Handle("GET /readyz", web.Open, p.ready)
	rest.Mount(router, p.directory, p.missions)
	files.Mount(router, p.missions)
	a2a.Mount(router, p.directory, p.missions, p.publicURL)
	mcp.Mount(router, p.directory, p.missions, p.publicURL)
	manage.Mount(router, p.directory, p.missions.StopTurn)
	redeliver.Mount(router, p.directory, p.log)
	console.Mount(router, p.directory, p.missions, redeliver.NewDesk(p.directory, p.log), p.publicURL)
	return router
}

func (p parts) ready(w http.ResponseWriter, _ *http.Request, _ directory.Caller) error {
	if err := p.check(); err != nil {
		return err
	}
	return web.WriteJSON(w, http.StatusOK, map[string]string{"status": "ready"})
}
