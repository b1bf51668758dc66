package media

import (
	"crypto/sha256"
	"slices"
	"sync"
	"time"
)

// recent spares a decoder for each later turn of a conversation, and for each part of a PDF that a model reads.
var recent = &answers{room: 64 << 20, life: 10 * time.Minute}

// answers keeps what decoders made of some files, by the files' hashes. Nothing tells it of an erasure, so none stays for long.
type answers struct {
	// room is in bytes, and life counts from an answer's last use.
	room int
	life time.Duration

	mu sync.Mutex
	// kept has the last used at its end.
	kept []*kept
}

type kept struct {
	hash   [sha256.Size]byte
	answer decoded
	expiry *time.Timer
}

// size has a floor, which bounds how many are kept.
func (k *kept) size() int { return max(len(k.answer.Image.Data)+len(k.answer.Document.Text), 64<<10) }

func (a *answers) find(hash [sha256.Size]byte) (decoded, bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	i := slices.IndexFunc(a.kept, func(k *kept) bool { return k.hash == hash })
	if i < 0 {
		return decoded{}, false
	}
	found := a.kept[i]
	found.expiry.Reset(a.life)
	a.kept = append(slices.Delete(a.kept, i, i+1), found)
	return found.answer, true
}

func (a *answers) keep(hash [sha256.Size]byte, answer decoded) {
	a.mu.Lock()
	defer a.mu.Unlock()
	added := &kept{hash: hash, answer: answer}
	added.expiry = time.AfterFunc(a.life, func() {
		a.mu.Lock()
		defer a.mu.Unlock()
		a.kept = slices.DeleteFunc(a.kept, func(k *kept) bool { return k == added })
	})
	a.kept = append(a.kept, added)
	used := 0
	for _, k := range a.kept {
		used += k.size()
	}
	for used > a.room {
		a.kept[0].expiry.Stop()
		used, a.kept = used-a.kept[0].size(), slices.Delete(a.kept, 0, 1)
	}
}
