package supervise

import (
	"errors"
	"io"
	"os"
	"syscall"
	"time"
)

// The pipes to a supervisor, by its file descriptors.
const (
	stdin = iota
	stdout
	stderr
	lifeline
	reports
	pipeCount
)

// pipeCapacity is the most that a pipe can hold: Linux's default for fs.pipe-max-size.
const pipeCapacity = 1 << 20

// pipeEnds is one side's end of each pipe.
type pipeEnds [pipeCount]*os.File

func openPipes() (ours, theirs *pipeEnds, err error) {
	ours, theirs = new(pipeEnds), new(pipeEnds)
	for i := range pipeCount {
		if ours[i], theirs[i], err = os.Pipe(); err != nil {
			ours.close()
			theirs.close()
			return nil, nil, err
		}
		if i == stdin || i == lifeline {
			ours[i], theirs[i] = theirs[i], ours[i]
		}
	}
	return ours, theirs, nil
}

func (p *pipeEnds) close() {
	for _, end := range p {
		end.Close()
	}
}

// finishOutput stops copyOutput from waiting on a pipe that an escaped process holds open.
func (p *pipeEnds) finishOutput() {
	deadline := time.Now().Add(50 * time.Millisecond)
	_ = p[stdout].SetReadDeadline(deadline) // An open pipe always takes one.
	_ = p[stderr].SetReadDeadline(deadline)
}

// copyOutput copies until the pipe ends or finishOutput's time is up, and calls stop on an error.
func copyOutput(writer io.Writer, pipe *os.File, stop func(error)) error {
	_, err := io.Copy(writer, pipe)
	if errors.Is(err, os.ErrDeadlineExceeded) {
		err = copyRest(writer, pipe)
	}
	if err != nil {
		stop(err)
	}
	return err
}

// copyRest copies what the pipe holds now, so that a slow writer loses nothing to the deadline.
func copyRest(writer io.Writer, pipe *os.File) error {
	raw, err := pipe.SyscallConn()
	if err != nil {
		return err
	}
	rest, length := make([]byte, pipeCapacity), 0
	// The pipe does not block: an empty one gives an error and no bytes.
	if err := raw.Control(func(fd uintptr) { length, _ = syscall.Read(int(fd), rest) }); err != nil || length <= 0 {
		return err
	}
	_, err = writer.Write(rest[:length])
	return err
}
