package model

import "cmp"

const (
	// maxResult is how many bytes of one result the model reads: about 12,000 tokens.
	maxResult = 48 << 10
	minResult = 512
)

// window is how many tokens the model can read and write. What the server tells outranks what an
// earlier call showed, and the operator's setting can only lower either.
func (l *loop) window() int {
	c := l.connection
	if found := cmp.Or(l.told, l.transcript.window); found > 0 {
		return min(found, cmp.Or(c.ContextWindow, found))
	}
	return cmp.Or(c.ContextWindow, kinds[c.Kind].contextWindow)
}

// room is how many bytes of each result of the last reply the model reads. One takes up to a
// fifth of the window, and all together half as much again.
func (l *loop) room() int {
	one := l.window() / 5 * bytesPerToken
	return max(min(one, one*3/2/len(l.transcript.calls), maxResult), minResult)
}
