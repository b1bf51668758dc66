package index

import (
	"cmp"
	"crypto/sha256"
	"slices"

	"github.com/houston/houston/pkg/events"
)

// Push is one of a mission's push configs.
type Push struct {
	// Since is the position at which it was first set, which identifies it. Position is where it was last set.
	Since, Position uint64

	key string
}

// PushChore is an ending whose push notifications are to be opened, or a change of a config that their retries are to heed.
type PushChore struct {
	Position uint64
	// Config is the Since of the config that was replaced or deleted, or 0 for an ending.
	Config uint64
}

// pushKey stands for a config's id, since an index holds no text.
func pushKey(id string) string {
	hash := sha256.Sum256([]byte(id))
	return string(hash[:16])
}

// Push finds a push config by its id.
func (m Mission) Push(id string) (Push, bool) {
	key := pushKey(id)
	if i := slices.IndexFunc(m.Pushes, func(push Push) bool { return push.key == key }); i >= 0 {
		return m.Pushes[i], true
	}
	return Push{}, false
}

// followPushes is for each of a mission's events, once the rest of its row has it.
func (m *Mission) followPushes(record events.Record) {
	event := record.Event
	switch config := events.PushConfigOf(event); {
	case config != nil:
		earlier, replaces := m.Push(config.GetId())
		m.Pushes = slices.DeleteFunc(m.Pushes, func(push Push) bool { return push == earlier })
		if config.GetWebhook() != nil {
			m.Pushes = append(m.Pushes, Push{Since: cmp.Or(earlier.Since, record.Position), Position: record.Position, key: pushKey(config.GetId())})
		}
		if replaces {
			m.PushChores = append(m.PushChores, PushChore{Position: record.Position, Config: earlier.Since})
		}
	case len(m.Pushes) > 0 && slices.ContainsFunc(m.Turns, func(turn Turn) bool { return turn.End == record.Position && !turn.Suspended() }):
		m.PushChores = append(m.PushChores, PushChore{Position: record.Position})
	default:
		m.PushChores = slices.DeleteFunc(m.PushChores, func(chore PushChore) bool { return chore.Position == event.GetHandled().GetNotified() })
	}
}
