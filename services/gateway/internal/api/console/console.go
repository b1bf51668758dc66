// Package console is the app in the browser. Like the APIs it only translates: the packages in
// [Options] act, and package directory decides who may.
//
// The server renders all HTML. A page is a GET, a form is a POST that static/console.js sends and
// that answers in JSON, and what changes by itself comes as fragments on one stream (see live.go).
package console

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"fmt"
	"net/http"
	"time"

	"github.com/houston/houston/internal/domain/directory"
	"github.com/houston/houston/internal/domain/refusal"
	"github.com/houston/houston/services/gateway/internal/api/web"
	"github.com/houston/houston/services/gateway/internal/files"
	"github.com/houston/houston/services/gateway/internal/follow"
	"github.com/houston/houston/services/gateway/internal/missions"
	"github.com/houston/houston/services/gateway/internal/redeliver"
	"github.com/houston/houston/services/gateway/internal/survey"
)

const (
	root       = "/console/"
	signInPath = root + "sign-in"
)

// Options are what the console shows and acts on. PublicURL is empty unless browsers come through a proxy.
type Options struct {
	Directory  *directory.Directory
	Missions   *missions.Service
	Streams    *follow.Service
	Files      *files.Service
	Survey     *survey.Service
	Deliveries redeliver.Desk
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

	c.open("GET /{$}", page, func(w http.ResponseWriter, r *http.Request) error { return redirect(w, r, root) })
	c.open("GET "+root+"static/{file}", page, serveStatic)
	c.open("GET "+signInPath, page, c.signInPage)
	c.open("POST "+signInPath, script, c.signIn)
	c.form(root+"sign-out", c.signOut)
	c.page(root+"{$}", func(v *visit) error { return redirect(v.w, v.r, v.org()) })
	c.form(root+"orgs", c.createOrg)

	const org = root + "orgs/{org}"
	c.framed(org, "Missions", c.listPage)
	c.stream(org+"/live", c.followOrg)
	c.framed(org+"/settings", "Settings", c.settingsPage)
	c.form(org+"/keys", c.createKey)
	c.form(org+"/keys/{id}/revoke", c.revokeKey)
	c.form(org+"/members", c.addMember)
	c.form(org+"/members/{user}/role", c.setRole)
	c.form(org+"/members/{user}/remove", c.removeMember)

	const agent = org + "/agents/{agent}"
	c.framed(org+"/agents", "Agents", c.agentsPage)
	c.framed(org+"/agents/new", "Agents", c.newAgentPage)
	c.form(org+"/agents", c.createAgent)
	c.framed(agent, "", c.listPage)
	c.framed(agent+"/settings", "", c.agentSettingsPage)
	c.form(agent+"/settings", c.changeAgent)
	c.form(agent+"/assignments", c.assign)
	c.form(agent+"/pause", c.setPaused(true))
	c.form(agent+"/resume", c.setPaused(false))
	c.form(agent+"/remove", c.removeAgent)
	c.framed(agent+"/api", "", c.accessPage)
	c.framed(agent+"/files", "", c.filesPage)
	c.page(agent+"/files/{path...}", c.download)

	const mission = agent + "/missions/{mission}"
	c.form(agent+"/missions", c.startTurn)
	c.framed(mission, "", c.missionPage)
	c.stream(mission+"/live", c.followMission)
	c.form(mission+"/messages", c.startTurn)
	c.form(mission+"/cancel", c.cancel)
	c.form(mission+"/delete", c.deleteMission)
	c.form(mission+"/resend", c.resend)
	c.page(mission+"/files/{path...}", c.download)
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

//go:embed static
var static embed.FS

func serveStatic(w http.ResponseWriter, r *http.Request) error {
	name := "static/" + r.PathValue("file")
	content, err := static.ReadFile(name)
	if err != nil {
		return refusal.New(http.StatusNotFound, "", "not found")
	}
	hash := sha256.Sum256(content)
	w.Header().Set("ETag", fmt.Sprintf(`"%x"`, hash[:8]))
	w.Header().Set("Cache-Control", "no-cache")
	http.ServeContent(w, r, name, time.Time{}, bytes.NewReader(content))
	return nil
}
