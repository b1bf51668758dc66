package gateway

import (
	"github.com/houston/houston/services/gateway/internal/testkit/gatewaytest"
)

var _ = addRows(
	inConsole(row{route: "GET " + orgPage + "/inbox", prepare: (*scene).awaitApproval, may: seers, ok: "200 {mission}", refused: "200 Nothing waits"}),
	inConsole(row{route: "GET " + orgPage + "/inbox", path: orgPage + "/inbox?agent={agent}", prepare: (*scene).awaitApproval, may: seers, ok: "200 {mission}", hidden: noAgentPage}),
	inConsole(row{route: "GET " + orgPage + "/inbox/live", prepare: (*scene).awaitApproval, may: seers, ok: "200 {mission}", refused: "200 Nothing waits"}),
	inConsole(row{route: "POST " + missionPage + "/answer", body: "asked=call&shown=call&verdict=decline", prepare: (*scene).awaitApproval, may: seers, ok: "200 Declined", hidden: noAgent}),
	inConsole(row{route: "POST " + missionPage + "/answer", body: "asked=call&verdict=dismiss", prepare: (*scene).awaitApproval, may: seers, ok: "200 Dismissed", hidden: noAgent}),
)

// awaitApproval makes the scene's mission one that waits for the approval of "call".
func (s *scene) awaitApproval() {
	s.startMission()
	inTeam := *s.core
	inTeam.Owner = s.manager
	agent := gatewaytest.Agent{Agent: must(s.directory.Agent(s.t.Context(), s.manager, s.agent)).Log}.Via(&inTeam)
	agent.Resume(s.mission).Complete("may I?", gatewaytest.Approval("call"))
}
