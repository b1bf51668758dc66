package embedded

import (
	"errors"
	"os"
	"syscall"

	"github.com/houston/houston/internal/store/stream"
)

func Salvage(content []byte, block string, mayBeCutOff bool) ([]byte, uint64) {
	return salvage(content, checksummer(block), mayBeCutOff)
}

// LastBlock is the file to which a stream is written.
func (s *Server) LastBlock(stream string) *os.File {
	found, _ := s.current.Load().stream(stream)
	found.files.mutex.RLock()
	defer found.files.mutex.RUnlock()
	return *field[*os.File](found.files.last().value, "mfd")
}

// FailAfterWriting does what follows a sync that fails once the message is in the file.
func (s *Server) FailAfterWriting(name string, message stream.Guarded) {
	to, _ := s.current.Load().stream(name)
	defer to.lock()()
	batch, size := admit(to, []stream.Guarded{message})
	f, synced := to.files, end{}
	f.mutex.Lock()
	defer f.mutex.Unlock()
	if err := errors.Join(f.openBlock(size, &synced), f.buffer(&batch[0]), checkAndFlushLastBlock(f.pointer), f.giveUp(syscall.EIO, synced)); err != nil {
		panic(err)
	}
}

// Head keeps its hold on a stream, as a read does that the server's stop overtakes.
func (s *Server) Head(stream string) func() (answered bool) {
	found, _ := s.current.Load().stream(stream)
	return func() bool { _, answered := found.lastOn("no.message"); return answered }
}

func (s *Server) StopKeepers() { s.stopKeepers() }

const OneGo = oneGo

var NotedLosses = notedLosses
