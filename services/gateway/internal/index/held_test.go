package index

import (
	"fmt"
	"strings"
	"testing"

	"google.golang.org/protobuf/encoding/protojson"

	"github.com/houston/houston/internal/domain/ids"
	"github.com/houston/houston/internal/store/stream"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/events/eventsv1"
)

// talk is the log of one conversation, whose missions each have one turn.
type talk struct {
	t   *testing.T
	log []stream.Message
}

var talked = &eventsv1.Mission{ConversationId: someMission, ScopeKey: someMission}

func (c *talk) add(lane uint32, event *eventsv1.Event) uint64 {
	event.Number = uint64(len(c.log) + 1)
	data, err := protojson.Marshal(event)
	must(c.t, err)
	c.log = append(c.log, stream.Message{Subject: someAgent.LaneSubject(lane, events.KindOf(event).Class), Position: event.GetNumber(), Data: data})
	return event.GetNumber()
}

func (c *talk) queue(id string, woken *eventsv1.Woken) uint64 {
	return c.add(0, &eventsv1.Event{MissionId: id, Body: &eventsv1.Event_Queued{Queued: &eventsv1.Queued{Mission: talked, Woken: woken}}})
}

func (c *talk) begin(id string, entry uint64) uint64 {
	return c.add(0, &eventsv1.Event{MissionId: id, Turn: 1, Body: &eventsv1.Event_Started{Started: &eventsv1.Started{Mission: talked, Lane: 1, Entry: entry}}})
}

func (c *talk) leg(id string, entry uint64, status eventsv1.Status) {
	ended := &eventsv1.Ended{Mission: talked, Status: status, Start: c.begin(id, entry)}
	c.add(1, &eventsv1.Event{MissionId: id, Turn: 1, Body: &eventsv1.Event_Ended{Ended: ended}})
}

func (c *talk) erase(id string) {
	c.add(0, &eventsv1.Event{Body: &eventsv1.Event_Erased{Erased: &eventsv1.Erased{MissionId: id}}})
}

// A gateway that was down finds no trace of the wake and the ending of a mission that was erased meanwhile.
func TestAMissedEndingDoesNotFreeTheConversationOfALaterTurn(t *testing.T) {
	c, gone, later := &talk{t: t}, ids.New(ids.Long), ids.New(ids.Long)
	c.leg(gone, 0, eventsv1.Status_STATUS_SUSPENDED)
	c.leg(later, 0, eventsv1.Status_STATUS_SUSPENDED)
	c.erase(gone)
	c.queue(later, nil)
	if got := tablesWithRows(t, c.log...); !strings.Contains(got, "held") || !strings.Contains(got, "suspended") {
		t.Errorf("the tables with rows are %q", got)
	}
}

// A leg that is left open gets an ending from a gateway, but only if the log has none for it.
func TestALostSuspensionLeavesItsOwnLegOpenAndNotTheNext(t *testing.T) {
	c, id := &talk{t: t}, ids.New(ids.Long)
	first := c.begin(id, 0)
	c.leg(id, c.queue(id, &eventsv1.Woken{}), eventsv1.Status_STATUS_COMPLETED)
	if _, open := rowsOf(t, openScratch(t), c.log, skim, 1)[fmt.Sprintf("open %q", looseKey(someAgent, first))]; !open {
		t.Error("the first leg took the ending of the second")
	}
}

func TestTheCostOfAConversationGrowsWithItsMissions(t *testing.T) {
	for name, write := range map[string]func(c *talk, missions []string){
		"each sleeps once": func(c *talk, missions []string) {
			c.queue(ids.New(ids.Long), nil)
			for _, id := range missions {
				c.leg(id, 0, eventsv1.Status_STATUS_SUSPENDED)
				c.leg(id, c.queue(id, &eventsv1.Woken{}), eventsv1.Status_STATUS_COMPLETED)
			}
		},
		"all are queued and deleted while one sleeps": func(c *talk, missions []string) {
			c.leg(ids.New(ids.Long), 0, eventsv1.Status_STATUS_SUSPENDED)
			for _, id := range missions {
				c.queue(id, nil)
			}
			for _, id := range missions {
				c.erase(id)
			}
		},
	} {
		allocations := func(count int) float64 {
			c, db, missions := &talk{t: t}, openScratch(t), make([]string, count)
			for i := range missions {
				missions[i] = ids.New(ids.Long)
			}
			write(c, missions)
			return testing.AllocsPerRun(1, func() { rowsOf(t, db, c.log, skim, 20) })
		}
		if few, many := allocations(50), allocations(400); many > 16*few {
			t.Errorf("%s: 8 times the missions take %.0f times the allocations", name, many/few)
		}
	}
}
