package gateway

var _ = addRows(
	inConsole(row{route: "GET " + missionPage + "/attachments/{sha256}/{name}", path: missionPage + "/attachments/00/a.txt", may: seers, ok: "404 File not found", hidden: noAgentPage}),
	inConsole(row{route: "POST " + missionPage + "/signal", body: "wait=1&name=paid", may: seers, ok: "409 no longer waits", hidden: noAgent}),
	inConsole(row{route: "POST " + missionPage + "/retry", body: "turn=1", may: seers, ok: "409 did not fail", hidden: noAgent}),
	inConsole(row{route: "POST " + missionPage + "/fork", body: "turn=1&input=go", may: seers, ok: "200 /missions/", hidden: noAgent}),
)
