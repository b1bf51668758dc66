package embedded

import "os"

func Salvage(content []byte, block string, mayBeCutOff bool) ([]byte, uint64) {
	return salvage(content, checksummer(block), mayBeCutOff)
}

// LastBlock is the file to which a stream is written.
func (s *Server) LastBlock(stream string) *os.File {
	found, _ := s.current.Load().stream(stream)
	found.files.mutex.RLock()
	defer found.files.mutex.RUnlock()
	return *field[*os.File](found.files.lastBlock.Elem(), "mfd")
}

func (s *Server) StopKeepers() { s.stopKeepers() }
