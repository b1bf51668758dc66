package model

import (
	"fmt"

	"github.com/houston/houston/pkg/runtimes"
)

var errTooLarge = fmt.Errorf("the model's output passed the limit of %d MiB", runtimes.MaxOutput>>20)

// output streams answers to the turn, within [runtimes.MaxOutput] over all steps and tries.
type output struct {
	turn runtimes.Turn
	size int
}

func (o *output) Text(piece string) error     { return o.stream(o.turn.Text, piece) }
func (o *output) Thinking(piece string) error { return o.stream(o.turn.Thinking, piece) }

func (o *output) Hold(size int) error {
	if o.size += size; o.size > runtimes.MaxOutput {
		return errTooLarge
	}
	return nil
}

func (o *output) stream(write func(string) error, piece string) error {
	if err := o.Hold(len(piece)); err != nil || piece == "" {
		return err
	}
	return write(piece)
}

// unshown counts an answer against the same bound, and streams nothing.
type unshown struct{ *output }

func (u unshown) Text(piece string) error     { return u.Hold(len(piece)) }
func (u unshown) Thinking(piece string) error { return u.Hold(len(piece)) }
