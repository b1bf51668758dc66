package gateway

import (
	"net/http"

	"github.com/rs/cors"

	"github.com/houston/houston/internal/config"
	"github.com/houston/houston/internal/domain/directory"
	"github.com/houston/houston/internal/domain/pools"
	"github.com/houston/houston/internal/store"
	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/services/gateway/internal/api/a2a"
	"github.com/houston/houston/services/gateway/internal/api/console"
	"github.com/houston/houston/services/gateway/internal/api/manage"
	"github.com/houston/houston/services/gateway/internal/api/mcp"
	"github.com/houston/houston/services/gateway/internal/api/rest"
	"github.com/houston/houston/services/gateway/internal/api/web"
	"github.com/houston/houston/services/gateway/internal/api/workerapi"
	"github.com/houston/houston/services/gateway/internal/attachments"
	"github.com/houston/houston/services/gateway/internal/feed"
	"github.com/houston/houston/services/gateway/internal/files"
	"github.com/houston/houston/services/gateway/internal/follow"
	"github.com/houston/houston/services/gateway/internal/history"
	"github.com/houston/houston/services/gateway/internal/inbox"
	"github.com/houston/houston/services/gateway/internal/index"
	"github.com/houston/houston/services/gateway/internal/missions"
	"github.com/houston/houston/services/gateway/internal/redeliver"
	"github.com/houston/houston/services/gateway/internal/schedules"
	"github.com/houston/houston/services/gateway/internal/spending"
	"github.com/houston/houston/services/gateway/internal/survey"
	"github.com/houston/houston/services/gateway/internal/throttle"
	"github.com/houston/houston/services/gateway/internal/workers"
)

// parts are what the surfaces and the probes are built on.
type parts struct {
	log       *store.Log
	index     *index.Index
	directory *directory.Directory
	missions  *missions.Service
	schedules *schedules.Service
	streams   *follow.Service
	desk      *inbox.Desk
	workers   *workers.Service
	spending  *spending.Service
	roster    *pools.Roster
	config    *config.File
	publicURL string
	dataDir   string
}

func routes(p parts) *web.Router {
	router := web.NewRouter(p.directory)
	router.Throttle = throttle.New(p.config.Limits)
	router.Handle("GET /readyz", web.Open, web.JSON(http.StatusOK, p.ready))
	rest.MountUsage(router, p.spending)
	workspaces, deliveries := files.New(p.log, p.index, p.directory, p.desk), redeliver.NewDesk(p.directory, p.log)
	past := history.New(p.log, p.index, p.directory)
	rest.Mount(router, p.directory, p.missions, p.streams, workspaces, p.schedules, feed.New(p.log, p.index, p.directory, p.streams, p.spending), past, attachments.New(p.log, p.directory))
	rehearsals := missions.NewRehearsals(p.missions)
	rest.MountRehearsals(router, rehearsals)
	a2a.Mount(router, p.directory, p.missions, p.streams, past, p.publicURL)
	mcp.Mount(router, p.directory, p.missions, p.publicURL)
	manage.Mount(router, p.directory, deliveries, p.missions, p.roster)
	workerapi.Mount(router, p.workers)
	console.Mount(router, console.Options{
		Directory: p.directory, Missions: p.missions, Streams: p.streams, Files: workspaces,
		Survey: survey.New(p.log, p.index, p.directory), Deliveries: deliveries, Schedules: p.schedules, Spending: p.spending,
		Rehearsals: rehearsals, Workers: p.roster, PublicURL: p.publicURL,
	})
	return router
}

func (p parts) ready(http.ResponseWriter, *http.Request, directory.Caller) (map[string]string, error) {
	return map[string]string{"status": "ready"}, p.check()
}

// preflightSeconds is the longest that Chromium keeps a preflight's answer.
const preflightSeconds = 7200

// allowOrigins lets the pages of some origins call the API. They send a key, and never a cookie.
func allowOrigins(origins []string, handler http.Handler) http.Handler {
	if len(origins) == 0 {
		return handler // The library would take none for all.
	}
	return cors.New(cors.Options{
		AllowedOrigins: origins,
		AllowedMethods: []string{http.MethodGet, http.MethodHead, http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete},
		// Each protocol's clients add headers of their own, and the origin is trusted already.
		AllowedHeaders: []string{"*"},
		ExposedHeaders: []string{"Retry-After", "Content-Disposition", "WWW-Authenticate", api.HeaderIgnored},
		MaxAge:         preflightSeconds,
	}).Handler(handler)
}
