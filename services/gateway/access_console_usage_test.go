package gateway

var _ = addRows(
	inConsole(row{route: "GET " + orgPage + "/usage", may: seers, ok: "200 by-agent", refused: "200 Nothing was used"}),
	inConsole(row{route: "GET " + orgPage + "/usage", path: orgPage + "/usage?agent={agent}", may: seers, ok: "200 by-agent", hidden: noAgentPage}),
	inConsole(row{route: "GET " + orgPage + "/usage/live", may: seers, ok: "200 Confidant", refused: "200 Nothing was used"}),
)
