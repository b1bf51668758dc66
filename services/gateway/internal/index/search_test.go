package index

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"testing"
	"time"

	"go.etcd.io/bbolt"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/types/known/timestamppb"
	"pgregory.net/rapid"

	"github.com/houston/houston/internal/domain/ids"
	"github.com/houston/houston/internal/store/stream"
	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/events/eventsv1"
)

// Times are drawn in any order, as gateways' clocks may give them.
func TestASearchFindsWhatReadingEveryMissionWould(t *testing.T) {
	db, org := openScratch(t), ids.New(ids.Short)
	agents := []events.Agent{{Org: org, ID: ids.New(ids.Short)}, {Org: org, ID: ids.New(ids.Short)}}
	rapid.Check(t, func(t *rapid.T) {
		digit := func(name string) string { return rapid.SampledFrom([]string{"", "1", "2"}).Draw(t, name) }
		at := func() time.Time { return time.UnixMilli(rapid.Int64Range(1, 9).Draw(t, "time")) }
		wanted, scope, before := api.Metadata{}, digit("scope"), rapid.Uint64Range(2, 60).Draw(t, "before")
		for _, key := range []string{"a", "b"} {
			if value := digit(key); value != "" {
				wanted[key] = value
			}
		}
		criteria := Criteria{Scope: events.NamedScope(scope), Terms: TermsOf(wanted, "", ""), After: at().Add(-4 * time.Millisecond), Before: at().Add(4 * time.Millisecond)}
		var log []stream.Message
		var want []string
		for i := range rapid.Uint64Range(1, 50).Draw(t, "missions") {
			id, created := ids.New(ids.Long), at()
			mission := &eventsv1.Mission{CreatedAt: timestamppb.New(created), Scope: digit("in"), Metadata: api.Metadata{"a": digit("has a"), "b": digit("has b")}}
			data, _ := protojson.Marshal(&eventsv1.Event{Number: 1, MissionId: id, Body: &eventsv1.Event_Queued{Queued: &eventsv1.Queued{Mission: mission}}})
			log = append(log, stream.Message{Subject: rapid.SampledFrom(agents).Draw(t, "agent").Subject(events.ClassQueue), Position: i + 1, Data: data})
			matches := i+1 < before && (scope == "" || scope == mission.GetScope()) && created.After(criteria.After) && created.Before(criteria.Before)
			for key, value := range wanted {
				matches = matches && mission.GetMetadata()[key] == value
			}
			if matches {
				want = slices.Insert(want, 0, id)
			}
		}
		x := &Index{alarmed: make(chan struct{})}
		x.file.Store(newFile(db))
		err := errors.Join(db.Update(func(tx *bbolt.Tx) error { _, err := createTables(tx, 0); return err }), x.apply(0, log, skim))
		limit := rapid.IntRange(1, 20).Draw(t, "limit")
		found, searchErr := x.Search(t.Context(), agents, criteria, before, limit)
		var got []string
		for _, mission := range found {
			got = append(got, mission.ID)
		}
		err = errors.Join(err, searchErr, db.Update(func(tx *bbolt.Tx) error { return tx.DeleteBucket(partitionKey(0)) }))
		if want = want[:min(limit, len(want))]; err != nil || !slices.Equal(got, want) {
			t.Fatalf("got %v, %v, want %v", got, err, want)
		}
	})
}

func TestASearchGoesOnPastOneSnapshotsSteps(t *testing.T) {
	db := openScratch(t)
	var log []stream.Message
	for i := range uint64(searchSteps + 10) {
		data := fmt.Appendf(nil, `{"number": "1", "missionId": "%032x", "turn": 1, "started": {"lane": 1, "mission": {"title": "ticket n%d"}}}`, i, i)
		log = append(log, stream.Message{Subject: someAgent.Subject(events.ClassCommand), Position: i + 1, Data: data})
	}
	x := &Index{alarmed: make(chan struct{})}
	x.file.Store(newFile(db))
	err := db.Update(func(tx *bbolt.Tx) error { _, err := createTables(tx, 0); return err })
	for batch := range slices.Chunk(log, 500) {
		err = errors.Join(err, x.apply(0, batch, skim))
	}
	// The walk stops between these two.
	for _, i := range []uint64{9, 10} {
		found, searchErr := x.Search(t.Context(), []events.Agent{someAgent}, Criteria{Words: []string{fmt.Sprint("n", i), "ticket"}}, math.MaxUint64, 100)
		if err != nil || searchErr != nil || len(found) > 5 || !slices.ContainsFunc(found, func(m Mission) bool { return m.First == i+1 }) {
			t.Errorf("n%d: found %v, %v, %v", i, found, err, searchErr)
		}
	}
}
