package e2e

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/houston/houston/e2e/harness"
	"github.com/houston/houston/pkg/api"
)

// storage reads what NATS holds, with no help from houston.
type storage struct {
	t  testing.TB
	js jetstream.JetStream
}

func openStorage(t testing.TB, url string) storage {
	t.Helper()
	conn, err := nats.Connect(url, nats.Timeout(harness.Patience))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(conn.Close)
	js, err := jetstream.New(conn, jetstream.WithDefaultTimeout(harness.Patience))
	if err != nil {
		t.Fatal(err)
	}
	return storage{t, js}
}

func (s storage) check(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s storage) streams() (all []*jetstream.StreamInfo) {
	listed := s.js.ListStreams(s.t.Context())
	for info := range listed.Info() {
		all = append(all, info)
	}
	s.check(listed.Err())
	return all
}

// messages gives the subject of each message in every stream, and all of the message as text.
func (s storage) messages(yield func(subject string, whole []byte) bool) {
	for _, info := range s.streams() {
		stream, err := s.js.Stream(s.t.Context(), info.Config.Name)
		s.check(err)
		for position := uint64(0); ; {
			message, err := stream.GetMsg(s.t.Context(), position+1, jetstream.WithGetMsgSubject(">"))
			if errors.Is(err, jetstream.ErrMsgNotFound) {
				break
			}
			s.check(err)
			if position = message.Sequence; !yield(message.Subject, fmt.Appendf(nil, "%s %v %s\n", message.Subject, message.Header, message.Data)) {
				return
			}
		}
	}
}

// dump is the configuration and every message of every stream.
func (s storage) dump() (all []byte) {
	for _, info := range s.streams() {
		all = append(all, harness.JSON(info.Config)...)
	}
	for _, whole := range s.messages {
		all = append(all, whole...)
	}
	return all
}

// holding counts, by subject, the messages of all streams that have a text anywhere in them.
func (s storage) holding(text string) map[string]int {
	found := map[string]int{}
	for subject, whole := range s.messages {
		if bytes.Contains(whole, []byte(text)) {
			found[subject]++
		}
	}
	return found
}

// requireIn shows that a later absence means something: a subject that ends in each way holds the text.
func (s storage) requireIn(text string, endings ...string) {
	s.t.Helper()
	subjects := slices.Collect(maps.Keys(s.holding(text)))
	for _, ending := range endings {
		if !slices.ContainsFunc(subjects, func(subject string) bool { return strings.HasSuffix(subject, ending) }) {
			s.t.Fatalf("%q is on no subject *%s, only on %s", text, ending, subjects)
		}
	}
}

// awaitOnly waits until a text is left only on subjects that end in one of the given ways.
func (s storage) awaitOnly(text string, endings ...string) {
	s.t.Helper()
	var left map[string]int
	defer func() {
		if len(left) > 0 {
			s.t.Logf("%q is still on %v", text, left)
		}
	}()
	harness.Eventually(s.t, text+" is freed", func() bool {
		left = s.holding(text)
		maps.DeleteFunc(left, func(subject string, _ int) bool {
			return slices.ContainsFunc(endings, func(ending string) bool { return strings.HasSuffix(subject, ending) })
		})
		return len(left) == 0
	})
}

// awaitErasers waits until all that was erased has been freed, and so all harm is done.
func (s storage) awaitErasers() {
	s.t.Helper()
	harness.Eventually(s.t, "the erasers are idle", func() bool {
		return !slices.ContainsFunc([][2]string{{"HOUSTON_CONTROL", "erasers"}, {"HOUSTON_LOG_0", "expirers"}, {"HOUSTON_LOG_0", "erasers"}}, func(names [2]string) bool {
			queue, err := s.js.Consumer(s.t.Context(), names[0], names[1])
			return err != nil || queue.CachedInfo().NumPending > 0 || queue.CachedInfo().NumAckPending > 0
		})
	})
}

func (s storage) size() (messages, size uint64) {
	for _, info := range s.streams() {
		messages, size = messages+info.State.Msgs, size+info.State.Bytes
	}
	return messages, size
}

// filesOf ends the subject of the files that a mission with no named scope writes, in a kind of workspace.
func filesOf(kind string, mission api.Mission) string {
	if kind == api.WorkspaceShared {
		return ".scope-shared"
	}
	return ".scope-" + mission.ConversationID
}

func deleteMission(c *harness.Client, mission api.Mission) harness.Response {
	return c.Do(http.MethodDelete, harness.Path(mission), "", "Authorization", "Bearer "+c.AccountToken)
}

// requireListed checks that an agent has exactly these missions, newest first.
func requireListed(c *harness.Client, agent string, want ...api.Mission) {
	c.T.Helper()
	got := missionList(c, agent, "").Missions
	if !slices.EqualFunc(got, want, func(a, b api.Mission) bool { return a.ID == b.ID && a.Result == b.Result }) {
		c.T.Errorf("%s lists %.500s, want %.500s", c.URL, harness.JSON(got), harness.JSON(want))
	}
}
