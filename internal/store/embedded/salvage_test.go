package embedded_test

import (
	"bytes"
	"encoding/binary"
	"os"
	"slices"
	"testing"

	"github.com/houston/houston/internal/domain/ids"
	"github.com/houston/houston/internal/store/embedded"
	"github.com/houston/houston/internal/store/stream"
	"github.com/houston/houston/internal/testkit/natstest"
)

func TestDamageCostsOnlyTheRecordsThatItTouches(t *testing.T) {
	t.Parallel()
	cluster := natstest.Start(t, 1)
	log := cluster.Log()
	for range 5 {
		subject := "houston.delivery." + ids.New(ids.Short)
		if _, err := log.Deliveries.Append(t.Context(), stream.Write{Subject: subject, Guard: subject, OperationID: ids.New(ids.Long), Data: []byte("A-SENTENCE")}); err != nil {
			t.Fatal(err)
		}
	}
	block, err := os.ReadFile(natstest.FilesWith(t, "A-SENTENCE", cluster.Dirs()[0])[0])
	if err != nil {
		t.Fatal(err)
	}
	size := int(binary.LittleEndian.Uint32(block) &^ (1 << 31))
	without := func(from, to int) []byte { return slices.Concat(block[:from*size], block[to*size:]) }
	expect := func(what any, damaged []byte, mayBeCutOff bool, want []byte, wantLost uint64) {
		t.Helper()
		if kept, lost := embedded.Salvage(damaged, "HOUSTON_DELIVERIES-1", mayBeCutOff); !bytes.Equal(kept, want) || lost != wantLost {
			t.Errorf("%v: kept %d bytes and lost %d, want %d and %d", what, len(kept), lost, len(want), wantLost)
		}
	}
	flip := func(at, bit int) []byte {
		damaged := slices.Clone(block)
		damaged[at] ^= 1 << bit
		return damaged
	}
	expect("no damage", block, false, block, 0)
	for _, record := range []int{0, 2, 4} {
		for bit := range 32 {
			expect([]int{record, bit}, flip(record*size+bit/8, bit%8), true, block, 0)
		}
		headersLength := 22 + int(binary.LittleEndian.Uint16(block[20:]))
		for at := 4; at < size; at++ {
			if at != headersLength { // No checksum covers it.
				expect([]int{record, at}, flip(record*size+at, at%8), false, without(record, record+1), 1)
			}
		}
	}
	zeroed := slices.Clone(block)
	clear(zeroed[size+40 : 2*size+40])
	expect("zeros across two records", zeroed, true, without(1, 3), 1)
	expect("half a write", block[:len(block)-9], true, block[:len(block)-9], 0)
	expect("an older block cut short", block[:len(block)-9], false, without(4, 5), 1)
	// The head of the third record, with the fourth as its data.
	nested := slices.Concat(block[:2*size+22], block[3*size:4*size])
	binary.LittleEndian.PutUint32(nested[2*size:], uint32(3*size))
	expect("half a write that holds a record", nested, true, nested, 0)
}
