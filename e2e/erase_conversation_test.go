package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/houston/houston/e2e/harness"
	"github.com/houston/houston/internal/testkit/mockmodel"
	"github.com/houston/houston/pkg/api"
)

// parrot answers with all that the user said, also when it is asked for a summary. After the word
// "long" it reports that its context is full.
func parrot(t *testing.T) *mockmodel.Server {
	return mockmodel.Start(t, func(r *mockmodel.Request, a *mockmodel.Answer) {
		var heard []string
		for _, message := range r.Messages {
			if message.Role == "user" {
				heard = append(heard, message.Text)
			}
		}
		if r.Input() == "long" {
			a.Usage.Context = 9900
		}
		a.Thinking("Hm.")
		a.Text(strings.Join(heard, " "))
	})
}

// chat is a conversation in which each message is a mission.
type chat struct {
	*harness.Client
	first api.Mission
}

func newChat(c *harness.Client, format string) chat {
	return chat{c, c.Finish(c.Start(loopAgent(c, format), "one"))}
}

func (c chat) send(text string) api.Mission {
	message := fmt.Sprintf(`{"kind": "message", "role": "user", "messageId": %q, "contextId": %q, "parts": [{"kind": "text", "text": %[1]q}]}`, text, c.first.ConversationID)
	reply := c.Do(http.MethodPost, "/a2a/"+c.PersonalOrg+"/"+c.first.AgentSlug,
		`{"jsonrpc": "2.0", "id": 1, "method": "message/send", "params": {"configuration": {"blocking": false}, "message": `+message+`}}`)
	return api.Mission{AgentSlug: c.first.AgentSlug, ID: harness.Decode[struct{ Result struct{ ID string } }](reply, http.StatusOK).Result.ID}
}

func (c chat) hears(mission api.Mission, want string) api.Mission {
	c.T.Helper()
	if mission = c.Finish(mission); mission.Result != want {
		c.T.Errorf("the model heard %q (%s), want %q", mission.Result, mission.Error, want)
	}
	return mission
}

func (c chat) say(text, want string) api.Mission {
	c.T.Helper()
	return c.hears(c.send(text), want)
}

func (c chat) delete(missions ...api.Mission) {
	c.T.Helper()
	for _, mission := range missions {
		if got := deleteMission(c.Client, mission); got.Status != http.StatusNoContent {
			c.T.Fatalf("got %d %s", got.Status, got.Body)
		}
	}
}

func TestConversationForgetsADeletedMission(t *testing.T) {
	t.Parallel()
	server := harness.Serve(t, loopConfig(parrot(t), loopCRM(t)))
	loopEachFormat(t, server, func(t *testing.T, client *harness.Client, format string) {
		c := newChat(client, format)
		two := c.say("two", "one two")
		c.delete(c.say("three", "one two three"))
		four, five := c.say("four", "one two four"), c.say("five", "one two four five")
		c.say("six", "one two four five six")
		c.delete(five)
		c.say("seven", "one two four six seven")
		c.delete(four, two)
		openStorage(t, server.NATSURL()).awaitOnly(two.ID, ".erased")
		c.say("eight", "one six seven eight")
		c.delete(c.first)
		c.say("nine", "six seven eight nine")
	})
}

func TestConversationOutlastsADeleteAtAnyMoment(t *testing.T) {
	t.Parallel()
	d := harness.Deploy(t, 1, loopConfig(parrot(t), loopCRM(t)))
	runner, stored := d.Runner(), openStorage(t, d.NATS.URLs())
	c := newChat(d.Gateway().Client, mockmodel.Chat)
	two, three := c.say("two", "one two"), c.say("three", "one two three")

	// The command is stored before the delete, and read after the freeing.
	runner.Stop()
	queued := c.send("four")
	c.delete(two)
	stored.awaitOnly(two.ID, ".erased")
	d.Runner()
	c.hears(queued, "one three four")

	// Nothing is freed yet, and the index is a new one.
	stored.pauseErasers()
	c.delete(three)
	c.Client = d.Gateway().Client
	c.say("five", "one four five")
}

func TestConversationOutlastsTheMissionThatSummarizedIt(t *testing.T) {
	t.Parallel()
	c := newChat(harness.Serve(t, loopConfig(parrot(t), loopCRM(t))).Client, mockmodel.Chat)
	c.say("long", "one long")
	summarized := c.Finish(c.send("PRIVATE"))
	c.Finish(c.send("later"))
	c.delete(summarized)
	got := c.Finish(c.send("last")).Result
	if summarized.Result == "one long PRIVATE" || !strings.Contains(got, "one long") || !strings.Contains(got, "later") || strings.Contains(got, "PRIVATE") {
		t.Errorf("the model heard %q, and then %q", summarized.Result, got)
	}
}
