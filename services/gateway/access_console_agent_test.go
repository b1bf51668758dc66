package gateway

const rehearsalPage = agentPage + "/rehearsals/{rehearsal}"

var _ = addRows(
	inConsole(row{route: "GET " + agentPage + "/queue", may: seers, ok: "200 Next in line", hidden: noAgentPage}),
	inConsole(row{route: "GET " + agentPage + "/queue/live", may: seers, ok: "200 Next in line", hidden: noAgent}),
	inConsole(row{route: "POST " + missionPage + "/withdraw", may: seers, ok: "200 Not withdrawn", hidden: noAgent}),

	inConsole(row{route: "GET " + agentPage + "/schedules", may: seers, ok: "200 No schedules yet", hidden: noAgentPage}),
	inConsole(row{route: "GET " + agentPage + "/schedules/live", may: seers, ok: "200 No schedules yet", hidden: noAgent}),
	inConsole(row{route: "GET " + agentPage + "/schedules/new", may: seers, ok: "200 Create schedule", hidden: noAgentPage}),
	inConsole(row{route: "POST " + agentPage + "/schedules/preview", body: "repeat=day&time=9:00", may: seers, ok: "200 Every day at 09:00", hidden: noAgent}),
	inConsole(row{route: "POST " + agentPage + "/schedules", body: "repeat=cron&cron=@yearly&input=go", may: seers, ok: "200 created", hidden: noAgent}),
	inConsole(row{route: "POST " + agentPage + "/schedules/{schedule}/pause", prepare: (*scene).addSchedule, may: managers, ok: "200 paused", refused: "403", hidden: noAgent}),
	inConsole(row{route: "POST " + agentPage + "/schedules/{schedule}/resume", prepare: (*scene).addSchedule, may: managers, ok: "200 resumed", refused: "403", hidden: noAgent}),
	inConsole(row{route: "POST " + agentPage + "/schedules/{schedule}/delete", prepare: (*scene).addSchedule, may: managers, ok: "200 deleted", refused: "403", hidden: noAgent}),

	inConsole(row{route: "GET " + agentPage + "/versions", may: seers, ok: "200 as it was created", hidden: noAgentPage}),
	inConsole(row{route: "POST " + agentPage + "/versions/restore", body: "number=1&latest=2", prepare: (*scene).instruct, may: managers, ok: "200 as version 3", refused: notManager, hidden: noAgent}),

	inConsole(row{route: "GET " + agentPage + "/scopes", may: seers, ok: "200 No named scopes yet", hidden: noAgentPage}),
	inConsole(row{route: "POST " + agentPage + "/scopes/erase", body: "scope=ann", prepare: (*scene).queueMission, may: managers, ok: "200 erased", refused: notOwner, hidden: noAgent}),

	inConsole(row{route: "GET " + agentPage + "/budget", may: seers, ok: "200 No budget", hidden: noAgentPage}),
	inConsole(row{route: "GET " + agentPage + "/budget/live", may: seers, ok: "200 No budget", hidden: noAgent}),
	inConsole(row{route: "POST " + agentPage + "/budget", body: "level=agent&usd=5&per=day", may: managers, ok: "200 saved", refused: notManager, hidden: noAgent}),
	inConsole(row{route: "POST " + agentPage + "/budget", body: "level=org&usd=5&per=day", may: operator, ok: "200 saved", refused: notOperator}),

	// The agent is on a program and has no rehearsal, which only its managers may learn here.
	inConsole(row{route: "GET " + agentPage + "/rehearsals", may: managers, ok: "200 None yet", refused: "403", hidden: noAgentPage}),
	inConsole(row{route: "GET " + agentPage + "/rehearsals/live", may: managers, ok: "200 None yet", refused: notOwner, hidden: noAgent}),
	inConsole(row{route: "POST " + agentPage + "/rehearsals", body: "last=1", may: managers, ok: "409 only an agent on a model", refused: notOwner, hidden: noAgent}),
	inConsole(row{route: "GET " + rehearsalPage, may: managers, ok: "404 Rehearsal not found", refused: "403", hidden: noAgentPage}),
	inConsole(row{route: "GET " + rehearsalPage + "/live", may: managers, ok: noRehearsal, refused: notOwner, hidden: noAgent}),
	inConsole(row{route: "POST " + rehearsalPage + "/save", may: managers, ok: noRehearsal, refused: notOwner, hidden: noAgent}),
	inConsole(row{route: "POST " + rehearsalPage + "/cancel", may: managers, ok: noRehearsal, refused: notOwner, hidden: noAgent}),
	inConsole(row{route: "POST " + rehearsalPage + "/delete", may: managers, ok: noRehearsal, refused: notOwner, hidden: noAgent}),
)
