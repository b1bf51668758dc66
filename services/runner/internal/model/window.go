package model

import "slices"

const (
	// maxResult is how many bytes of one result the model reads: about 12,000 tokens.
	maxResult = 48 << 10
	minResult = 512
)

// window is how many tokens the model can read and write. It is the least of what the server tells,
// what an earlier call showed and what the operator set.
func (l *loop) window() int {
	c := l.connection
	known := slices.DeleteFunc([]int{l.told, l.transcript.window, c.ContextWindow}, func(tokens int) bool { return tokens == 0 })
	if len(known) == 0 {
		return kinds[c.Kind].contextWindow
	}
	return slices.Min(known)
}

// room is how many bytes of each result of the last reply the model reads. One takes up to a
// fifth of the window, and all together half as much again.
func (l *loop) room() int {
	one := l.window() / 5 * bytesPerToken
	return max(min(one, one*3/2/len(l.transcript.calls), maxResult), minResult)
}
