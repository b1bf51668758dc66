// Package console is the app in the browser. Like the APIs it only translates: the packages in
// [Options] act, and package directory decides who may.
//
// The server renders all HTML. A page is a GET, a form is a POST that static/console.js sends and
// that answers in JSON, and what changes by itself comes as fragments on one stream (see live.go).
package console

import (
	"net/http"

	"github.com/houston/houston/internal/domain/directory"
	"github.com/houston/houston/internal/domain/pools"
	"github.com/houston/houston/services/gateway/internal/api/web"
	"github.com/houston/houston/services/gateway/internal/files"
	"github.com/houston/houston/services/gateway/internal/follow"
	"github.com/houston/houston/services/gateway/internal/missions"
	"github.com/houston/houston/services/gateway/internal/redeliver"
	"github.com/houston/houston/services/gateway/internal/schedules"
	"github.com/houston/houston/services/gateway/internal/spending"
	"github.com/houston/houston/services/gateway/internal/survey"
)

const (
	root       = "/console/"
	signInPath = root + "sign-in"

	orgRoute     = root + "orgs/{org}"
	agentRoute   = orgRoute + "/agents/{agent}"
	missionRoute = agentRoute + "/missions/{mission}"
)

// Options are what the console shows and acts on. PublicURL is empty unless browsers come through a proxy.
type Options struct {
	Directory  *directory.Directory
	Missions   *missions.Service
	Streams    *follow.Service
	Files      *files.Service
	Survey     *survey.Service
	Deliveries redeliver.Desk
	Schedules  *schedules.Service
	Spending   *spending.Service
	Rehearsals *missions.Rehearsals
	Workers    *pools.Roster
	PublicURL  string
}

type console struct {
	Options
	router  *web.Router
	origins *http.CrossOriginProtection
}

// Mount adds the routes.
func Mount(router *web.Router, options Options) {
	c := &console{options, router, http.NewCrossOriginProtection()}
	_ = c.origins.AddTrustedOrigin(c.PublicURL) // Fails if there is none, and then the Host header serves.

	router.Lost = serveLost
	c.open("GET /{$}", page, func(w http.ResponseWriter, r *http.Request) error { return redirect(w, r, root) })
	c.open("GET "+root+"static/{file}", page, serveStatic)
	c.open("GET "+signInPath, page, c.signInPage)
	c.open("POST "+signInPath, script, c.signIn)
	c.form(root+"sign-out", c.signOut)
	c.page(root+"{$}", func(v *visit) error { return redirect(v.w, v.r, v.org()) })
	c.stream(orgRoute+"/frame/live", c.followFrame)
	c.framed(agentRoute+"/api", "", c.accessPage)

	c.mountInbox()
	c.mountList()
	c.mountMission()
	c.mountAgents()
	c.mountDefinition()
	c.mountFiles()
	c.mountUsage()
	c.mountSettings()
}

func orgPath(orgID string) string { return root + "orgs/" + orgID }

func agentPath(agent directory.Agent) string {
	return orgPath(agent.Log.Org) + "/agents/" + agent.Log.ID
}

func missionPath(agent directory.Agent, missionID string) string {
	return agentPath(agent) + "/missions/" + missionID
}

func redirect(w http.ResponseWriter, r *http.Request, path string) error {
	http.Redirect(w, r, path, http.StatusSeeOther)
	return nil
}
