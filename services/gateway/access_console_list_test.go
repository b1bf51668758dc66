package gateway

const selectionRoute = "POST " + orgPage + "/selection"

var _ = addRows(
	inConsole(row{route: "GET " + orgPage, path: orgPage + "?q={mission}", may: seers, ok: "200 /missions/{mission}", refused: "200 No agents yet"}),
	inConsole(row{route: "GET " + orgPage + "/live", path: orgPage + "/live?q={mission}", may: seers, ok: "200 /missions/{mission}", refused: "200 No missions match"}),
	inConsole(row{route: selectionRoute, body: "act=retry&mission={agent}+{mission}+failed+1", may: seers, ok: "409 did not fail", hidden: noAgent}),
	inConsole(row{route: selectionRoute, body: "act=cancel&mission={agent}+{mission}+running+1", prepare: (*scene).startMission, may: seers, ok: "200 Canceled 1 mission", hidden: noAgent}),
	inConsole(row{route: selectionRoute, body: "act=delete&mission={agent}+{mission}+canceled+1", may: managers, ok: "200 Deleted 1 mission", refused: notOwner, hidden: noAgent}),
)
