package main

import (
	"bytes"
	"fmt"
)

var legend = map[string]struct{ label, colour string }{
	ours:        {"houston", "#0072b2"},
	replicated:  {"houston, 3 replicas", "#56b4e9"},
	peerRestate: {"Restate", "#e69f00"},
	onGranian:   {"Restate on Granian", "#d55e00"},
	peerDBOS:    {"DBOS", "#cc79a7"},
	floor:       {"bare appends", "#999999"},
}

// plot draws missions a second as bars, in a group for each number of clients.
func plot(medians results, names []string, clients []int) []byte {
	const width, height, top, bottom, bar = 760, 340, 70, 305, 31
	highest := 0.0
	for _, byClients := range medians {
		for _, s := range byClients {
			highest = max(highest, s.PerSecond)
		}
	}
	var svg bytes.Buffer
	draw := func(format string, args ...any) { fmt.Fprintf(&svg, format+"\n", args...) }
	draw(`<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 %d %d" font-family="sans-serif" font-size="13" fill="#222">`, width, height)
	draw(`<rect width="100%%" height="100%%" fill="#fff"/><text x="16" y="22" font-weight="bold">Five-step missions a second, fsync on</text>`)
	x := 16
	for _, name := range names {
		draw(`<rect x="%d" y="34" width="11" height="11" fill="%s"/><text x="%d" y="44">%s</text>`, x, legend[name].colour, x+16, legend[name].label)
		x += 36 + 7*len(legend[name].label)
	}
	for group, count := range clients {
		centre := (2*group + 1) * width / (2 * len(clients))
		for i, name := range names {
			rate := medians[name][count].PerSecond
			left, tall := centre+bar*i-bar*len(names)/2, int(rate/highest*(bottom-top))
			draw(`<rect x="%d" y="%d" width="%d" height="%d" fill="%s"/>`, left, bottom-tall, bar-2, tall, legend[name].colour)
			draw(`<text x="%d" y="%d" font-size="11" text-anchor="middle">%.0f</text>`, left+bar/2-1, bottom-tall-4, rate)
		}
		draw(`<text x="%d" y="%d" text-anchor="middle">%d at once</text>`, centre, bottom+20, count)
	}
	draw(`</svg>`)
	return svg.Bytes()
}
