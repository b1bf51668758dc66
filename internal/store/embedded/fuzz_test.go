package embedded

import (
	"bytes"
	"slices"
	"testing"
)

// recordOf is a message as NATS lays it out in a block, with no headers.
func recordOf(position uint64, data []byte) []byte {
	const subject = "houston.log"
	record := little.AppendUint32(nil, uint32(headSize+len(subject)+len(data)+sumSize))
	record = little.AppendUint64(little.AppendUint64(record, position), position*uint64(2*oneGo))
	record = append(append(little.AppendUint16(record, uint16(len(subject))), subject...), data...)
	sum := checksummer("block")
	sum.Write(record[4:20])
	sum.Write(record[headSize:])
	return sum.Sum(record)
}

// Damage to one stretch of a block leaves nothing unsound, and is never silent. It costs no record outside
// it, unless it gives one another length that could be true.
func FuzzSalvage(f *testing.F) {
	f.Add([]byte("one|two|three"), uint16(0), []byte{0xff})
	f.Add([]byte("one|two|three"), uint16(50), []byte("over two records, and the head of the second"))
	f.Add([]byte("one||three"), uint16(44), make([]byte, 12))
	f.Add([]byte("one|two"), uint16(3), []byte("00"))
	f.Fuzz(func(t *testing.T, joined []byte, at uint16, damage []byte) {
		var records [][]byte
		for i, data := range bytes.Split(joined, []byte("|")) {
			records = append(records, recordOf(uint64(i+1), data))
		}
		content := slices.Concat(records...)
		copy(content[int(at)%len(content):], damage)
		// NATS's checksum leaves out the subject's length, so nothing can tell if only that is wrong.
		for start, i := 0, 0; i < len(records); start, i = start+len(records[i]), i+1 {
			copy(content[start+20:], records[i][20:headSize])
		}
		kept, lost := salvage(slices.Clone(content), checksummer("block"), false)
		rest, offset, missing, misled := kept, 0, 0, false
		for i, record := range records {
			intact, found := bytes.HasPrefix(content[offset:], record), false
			if rest, found = bytes.CutPrefix(rest, record); intact && !found && !misled {
				t.Fatalf("record %d is sound, and was dropped", i+1)
			} else if stated := int(little.Uint32(content[offset:]) &^ headersBit); !found {
				missing, misled = missing+1, misled || (stated > len(record) && stated <= maxRecord)
			}
			offset += len(record)
		}
		if len(rest) > 0 || lost > uint64(missing) || (missing > 1 && lost == 0) {
			t.Fatalf("%d records are missing and %d are said to be, and %d bytes are no record", missing, lost, len(rest))
		}
	})
}
