package embedded

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"hash"
	"time"

	"github.com/minio/highwayhash"
)

// A record is a length (4 bytes), a position (8), a time (8), the subject's length (2), the subject,
// the headers' length (4) if it has any, the headers, the data and a checksum. The checksum covers
// none of the three lengths, so a record whose first is wrong can be restored.
const (
	headSize, sumSize = 22, 8
	headersBit        = 1 << 31
	freedBits         = 3 << 62
	// farPosition is beyond any real one, and spares most stray bytes a checksum.
	farPosition = 1 << 48
	sectorSize  = 512
	// maxRecord is above any that this server stores, since it has the stock max_payload.
	maxRecord = 2 << 20
	// oneGo is more than lies between the messages of one sync.
	oneGo = time.Second
)

var little = binary.LittleEndian

func checksummer(name string) hash.Hash64 {
	key := sha256.Sum256([]byte(name))
	sum, _ := highwayhash.New64(key[:]) // It fails only for other sizes of key.
	return sum
}

// salvager reads one block, which it may not trust.
type salvager struct {
	content []byte
	sum     hash.Hash64
	// last is the position of the latest sound message.
	last uint64
}

// salvage returns a block without its damaged records, as if NATS had compacted them away, and how
// many messages that cost at least. It returns the same bytes if all is sound. If a write may have
// been cut off, damage at the end stays: only those who got acknowledgements can tell if it is a loss.
func salvage(content []byte, sum hash.Hash64, mayBeCutOff bool) (kept []byte, lost uint64) {
	s := salvager{content: content, sum: sum}
	copied := 0
	for at := 0; at < len(content); {
		if end := s.statedEnd(at); s.sound(at, end, s.hasHeaders(at)) {
			s.pass(at)
			at = end
			continue
		}
		end, length := s.measure(at)
		if length == 0 && mayBeCutOff && (end == len(content) || s.neverSynced(at, end)) {
			break
		}
		if kept = append(kept, content[copied:at]...); length != 0 {
			kept, copied = little.AppendUint32(kept, length), at+4
			s.pass(at)
		} else if copied = end; !s.wasFreed(at, end) {
			lost++
		}
		at = end
	}
	if copied == 0 {
		return content, 0
	}
	return append(kept, content[copied:]...), lost
}

// measure finds where the damage that begins at an offset ends. If only the record's length was
// wrong, it also gives the right one.
func (s *salvager) measure(at int) (end int, length uint32) {
	for end = at + 1; !s.resumes(end); {
		end++
	}
	// A file that a user stored may look like records, so a head that makes sense is believed.
	switch stated, position := s.statedEnd(at), s.position(at); {
	case s.sound(at, end, true):
		return end, uint32(end-at) | headersBit
	case s.sound(at, end, false):
		return end, uint32(end - at)
	case stated-at > maxRecord:
	case stated > at && s.resumes(stated):
		return stated, 0
	case stated > len(s.content) && (position == s.last+1 || (s.last == 0 && position < farPosition)):
		return len(s.content), 0
	}
	return end, 0
}

// neverSynced reports whether damage looks like the work of a power cut, which may keep any pages of
// the last write and leave zeros for the others. What follows was then all stored in one go.
func (s *salvager) neverSynced(at, end int) bool {
	blank := false
	for edge := at - at%sectorSize + sectorSize; edge <= end && !blank; edge += sectorSize {
		blank = len(bytes.Trim(s.content[max(at, edge-sectorSize):edge], "\x00")) == 0
	}
	for at = end; blank && at < len(s.content); at++ {
		if s.resumes(at) {
			if s.storedAt(at).Sub(s.storedAt(end)).Abs() > oneGo {
				return false
			}
			at = s.statedEnd(at) - 1
		}
	}
	return blank
}

// resumes reports whether the block ends at an offset, or goes on in order.
func (s *salvager) resumes(at int) bool {
	return at == len(s.content) || (s.position(at) > s.last && s.position(at)&^freedBits < farPosition && s.sound(at, s.statedEnd(at), s.hasHeaders(at)))
}

func (s *salvager) sound(at, end int, hasHeaders bool) bool {
	if end > len(s.content) || end-at < headSize+sumSize {
		return false
	}
	body, subject := s.content[at+headSize:end-sumSize], int(little.Uint16(s.content[at+20:]))
	data := subject
	if hasHeaders {
		data += 4
	}
	if data > len(body) || (hasHeaders && int(little.Uint32(body[subject:])) > len(body)-data) {
		return false
	}
	s.sum.Reset()
	s.sum.Write(s.content[at+4 : at+20])
	s.sum.Write(body[:subject])
	s.sum.Write(body[data:])
	return bytes.Equal(s.sum.Sum(nil), s.content[end-sumSize:end])
}

func (s *salvager) pass(at int) {
	if position := s.position(at); position&freedBits == 0 {
		s.last = position
	}
}

// wasFreed knows a tombstone or an erased message by two signs, since either may be the damage.
func (s *salvager) wasFreed(at, end int) bool {
	return s.statedEnd(at) == end && s.position(at)&freedBits != 0 && little.Uint16(s.head(at)[20:]) == 0
}

var noHead [headSize]byte

func (s *salvager) head(at int) []byte {
	if len(s.content)-at < headSize {
		return noHead[:]
	}
	return s.content[at:]
}

func (s *salvager) statedEnd(at int) int   { return at + int(little.Uint32(s.head(at))&^headersBit) }
func (s *salvager) hasHeaders(at int) bool { return little.Uint32(s.head(at))&headersBit != 0 }
func (s *salvager) position(at int) uint64 { return little.Uint64(s.head(at)[4:]) }

func (s *salvager) storedAt(at int) time.Time {
	return time.Unix(0, int64(little.Uint64(s.head(at)[12:])))
}

// beginsSoundly is false of a block that a power cut left with nothing.
func beginsSoundly(content []byte, sum hash.Hash64) bool {
	s := salvager{content: content, sum: sum}
	return s.sound(0, s.statedEnd(0), s.hasHeaders(0))
}
