package console

import (
	"cmp"
	"encoding/json"
	"strconv"
	"strings"

	"github.com/a-h/templ"

	"github.com/houston/houston/internal/domain/refusal"
	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/services/gateway/internal/api/web"
	"github.com/houston/houston/services/gateway/internal/missions"
)

func (c *console) mountMission() {
	c.form(agentRoute+"/missions", c.startMission)
	c.framed(missionRoute, "", c.missionPage)
	c.stream(missionRoute+"/live", c.followMission)
	c.page(missionRoute+"/attachments/{sha256}/{name}", c.downloadAttachment)
	c.form(missionRoute+"/messages", c.sendMessage)
	c.form(missionRoute+"/signal", c.sendSignal)
	c.form(missionRoute+"/retry", c.retryMission)
	c.form(missionRoute+"/fork", c.forkMission)
	c.form(missionRoute+"/cancel", c.cancel)
	c.form(missionRoute+"/delete", c.deleteMission)
	c.form(missionRoute+"/resend", c.resend)
}

func (c *console) missionPage(s *shell) (templ.Component, error) {
	mission, err := c.Missions.Get(s.ctx, s.caller, s.agentID(), s.missionID())
	s.follow()
	return missionPage(s, missionPath(s.agent, mission.ID), &story{mission: mission, agents: s.agents, latestVersion: s.agent.Version}), err
}

func orgAbove(missionPath string) string {
	org, _, _ := strings.Cut(missionPath, "/agents/")
	return org
}

func agentAbove(missionPath string) string {
	agent, _, _ := strings.Cut(missionPath, "/missions/")
	return agent
}

// turnRequest is what the forms that start a turn have in common.
func turnRequest(v *visit) missions.Request {
	request := missions.Request{IdempotencyKey: v.r.Header.Get("Idempotency-Key")}
	request.Input, request.Mode, request.AgentVersion = v.form.Get("input"), v.form.Get("mode"), api.Version(v.form.Get("version"))
	return request
}

// drawnFor reads the number by which a form says what it was drawn for.
func drawnFor(v *visit, field string) (uint32, error) {
	number, err := strconv.ParseUint(v.form.Get(field), 10, 31)
	if err != nil || number == 0 {
		return 0, refusal.Invalid("this page is out of date: load it again")
	}
	return uint32(number), nil
}

func (c *console) startMission(v *visit) (answer, error) {
	request := turnRequest(v)
	request.Title = v.form.Get("title")
	started, err := c.Missions.Start(v.ctx, v.caller, v.agentID(), request)
	return answer{Location: v.agentPath() + "/missions/" + started.Mission.ID}, err
}

func (c *console) sendMessage(v *visit) (answer, error) {
	request := turnRequest(v)
	request.MissionID, request.KeepsPlanning = v.missionID(), request.Mode == ""
	request.WhenBusy, request.SparesOthers = api.WhenBusy(v.form.Get("whenBusy")), true
	_, err := c.Missions.Start(v.ctx, v.caller, v.agentID(), request)
	return answer{}, err
}

func (c *console) sendSignal(v *visit) (answer, error) {
	suspension, err := drawnFor(v, "wait")
	if err != nil {
		return answer{}, err
	}
	payload := json.RawMessage(cmp.Or(strings.TrimSpace(v.form.Get("payload")), "null"))
	if !json.Valid(payload) {
		return answer{}, refusal.Invalid(`write the value as JSON, such as {"amount": 120} or "yes" with its quotes, or leave it empty`)
	}
	signal := missions.Signal{Name: v.form.Get("name"), Payload: payload, IdempotencyKey: v.r.Header.Get("Idempotency-Key"), Ends: suspension}
	_, err = c.Missions.Signal(v.ctx, v.caller, v.agentID(), v.missionID(), signal)
	return answer{Notice: "The signal was sent."}, err
}

func (c *console) retryMission(v *visit) (_ answer, err error) {
	request := turnRequest(v)
	request.MissionID, request.Retry, request.WhenBusy = v.missionID(), true, api.Queue
	if request.FailedTurn, err = drawnFor(v, "turn"); err == nil {
		_, err = c.Missions.Start(v.ctx, v.caller, v.agentID(), request)
	}
	return answer{}, err
}

func (c *console) forkMission(v *visit) (answer, error) {
	turn, err := drawnFor(v, "turn")
	if err != nil {
		return answer{}, err
	}
	request := turnRequest(v)
	request.Fork, request.WhenBusy = &api.Origin{ID: v.missionID(), Turn: int(turn)}, api.Queue
	started, err := c.Missions.Start(v.ctx, v.caller, v.agentID(), request)
	return answer{Location: v.agentPath() + "/missions/" + started.Mission.ID, Notice: "The fork was started. Its source is unchanged."}, err
}

func (c *console) cancel(v *visit) (answer, error) {
	_, err := c.Missions.Cancel(v.ctx, v.caller, v.agentID(), v.missionID())
	return answer{}, err
}

func (c *console) deleteMission(v *visit) (answer, error) {
	return answer{Location: v.agentPath(), Notice: "The mission was deleted."}, c.Missions.Delete(v.ctx, v.caller, v.agentID(), v.missionID())
}

func (c *console) resend(v *visit) (answer, error) {
	turn, err := drawnFor(v, "turn")
	if err != nil {
		return answer{}, err
	}
	attempt, err := drawnFor(v, "attempt")
	if err == nil {
		err = c.Deliveries.ResendWebhook(v.ctx, v.caller, v.agentID(), v.missionID(), turn, attempt)
	}
	return answer{Notice: "The webhook is being sent again."}, err
}

func (c *console) downloadAttachment(v *visit) error {
	file, err := c.Files.OpenAttachment(v.ctx, v.caller, v.agentID(), v.missionID(), v.r.PathValue("name"), v.r.PathValue("sha256"))
	if err == nil {
		web.Attach(v.w, v.r, file.Path, file.Size, file.Send)
	}
	return err
}
