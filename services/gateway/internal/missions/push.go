package missions

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/houston/houston/internal/domain/deliveries"
	"github.com/houston/houston/internal/domain/directory"
	"github.com/houston/houston/internal/domain/ids"
	"github.com/houston/houston/internal/domain/refusal"
	"github.com/houston/houston/internal/store/stream"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/services/gateway/internal/inbox"
	"github.com/houston/houston/services/gateway/internal/index"
)

const (
	// maxPushes is how many push configs a mission may have at once.
	maxPushes = 10
	// maxPushNotes keeps a client that sets configs without end from growing the mission's row, which lists each.
	maxPushNotes = 5000
	// These are in bytes. The second is for the token, for the credentials, and for all the schemes together.
	maxPushID, maxPushSecret = 256, 8192
)

// ErrPushNotFound says that a mission has no such push config.
var ErrPushNotFound = refusal.New(http.StatusNotFound, "", "push notification config not found")

// Push is a push config: where an A2A client wants a mission's later endings.
type Push struct {
	// ID follows from the URL if it is empty, so that to set the same again adds no second.
	ID, URL string
	deliveries.PushSecret
	// Version is that of A2A.
	Version string
}

// checkPush tidies a config, if there is one.
func (s *Service) checkPush(ctx context.Context, p *Push) error {
	if p == nil {
		return nil
	}
	p.URL, p.Token, p.Credentials = strings.TrimSpace(p.URL), strings.TrimSpace(p.Token), strings.TrimSpace(p.Credentials)
	invalid := func(format string, args ...any) error {
		return refusal.Invalid("invalid push notification config: "+format, args...)
	}
	switch {
	case p.URL == "":
		return invalid("missing 'url'")
	case len(p.ID) > maxPushID:
		return invalid("'id' is over %d bytes", maxPushID)
	case max(len(p.Token), len(p.Credentials), len(strings.Join(p.Schemes, ""))) > maxPushSecret:
		return invalid("'token' and each part of 'authentication' may have %d bytes", maxPushSecret)
	case !httpguts.ValidHeaderFieldValue(p.Token + p.Credentials):
		return invalid("'token' and 'credentials' go in headers, and so can hold no line break or other control character")
	case p.Credentials != "" && (len(p.Schemes) == 0 || !httpguts.ValidHeaderFieldName(p.Schemes[0])):
		return invalid("'credentials' need a scheme of one word, such as Bearer")
	}
	if err := s.webhooks.Check(ctx, p.URL); err != nil {
		return invalid("'url': %v", err)
	}
	if p.ID == "" {
		hash := hmac.New(sha256.New, s.keys.Ring().HashKey("push")) // Keyed, since a URL may hold a secret.
		hash.Write([]byte(p.URL))
		p.ID = hex.EncodeToString(hash.Sum(nil)[:ids.Short/2])
	}
	return nil
}

func (s *Service) sealPush(p *Push, missionID string) *eventsv1.PushConfig {
	if p == nil {
		return nil
	}
	return &eventsv1.PushConfig{Id: p.ID, Version: p.Version, Webhook: s.keys.Ring().Webhook(p.URL, p.Encode(), missionID)}
}

// refusePush refuses a config, if there is one, that a mission has no room for.
func refusePush(row index.Mission, config *eventsv1.PushConfig) error {
	if config == nil || len(row.Pushes) < maxPushes {
		return nil
	} else if _, replaces := row.Push(config.GetId()); replaces {
		return nil
	}
	return refusal.Invalid("the task has %d push notification configs, which is the limit: delete one first", maxPushes)
}

// findPushed is for each use of a mission's configs. A scoped token may choose no webhook, and so none of these.
func (s *Service) findPushed(ctx context.Context, caller directory.Caller, agentID, missionID string) (events.Agent, index.Mission, error) {
	if caller.Scoped() {
		return events.Agent{}, index.Mission{}, refusal.ErrScopedToken
	}
	return s.read.Glimpse(ctx, caller, agentID, missionID)
}

// SetPush adds or replaces a push config, and returns it once no more attempts begin with what it replaces.
func (s *Service) SetPush(ctx context.Context, caller directory.Caller, agentID, missionID string, push Push) (Push, error) {
	agent, _, err := s.findPushed(ctx, caller, agentID, missionID)
	if err == nil {
		err = s.checkPush(ctx, &push)
	}
	if err != nil {
		return Push{}, err
	}
	config := s.sealPush(&push, missionID)
	return push, s.changePushes(ctx, caller, agent, missionID, config, func(row index.Mission) error {
		if len(row.Notes) >= maxPushNotes {
			return refusal.Invalid("the task has had %d signals, notifications and changes of configs: a config can now only come with a message", maxPushNotes)
		} else if err := refusePush(row, config); err != nil {
			return err
		}
		return s.log.Admit(0)
	})
}

// DeletePush returns once no more attempts begin for a config, also if there was none.
func (s *Service) DeletePush(ctx context.Context, caller directory.Caller, agentID, missionID, id string) error {
	agent, _, err := s.findPushed(ctx, caller, agentID, missionID)
	if err != nil {
		return err
	}
	err = s.changePushes(ctx, caller, agent, missionID, &eventsv1.PushConfig{Id: id}, func(row index.Mission) error {
		if _, found := row.Push(id); !found {
			return ErrPushNotFound
		}
		return nil
	})
	if errors.Is(err, ErrPushNotFound) {
		return nil
	}
	return err
}

func (s *Service) changePushes(ctx context.Context, caller directory.Caller, agent events.Agent, missionID string, config *eventsv1.PushConfig, refuse func(index.Mission) error) error {
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	var row index.Mission
	change, refused := s.desk.Write(ctx, agent, inbox.Request{Decide: func(r *inbox.Round) (err error) {
		if row, err = r.Row(missionID); err != nil {
			return err
		} else if row.ID == "" {
			return refusal.ErrMissionNotFound
		} else if err := refuse(row); err != nil {
			return err
		}
		return r.Note(events.Note{MissionID: missionID, Actor: caller.Actor(), Note: &eventsv1.Event{Body: &eventsv1.Event_PushSet{PushSet: config}}})
	}})
	var owed []index.PushChore
	if errors.Is(refused, ErrPushNotFound) {
		owed = row.PushChores // This may repeat a delete that was cut short.
	} else if refused == nil {
		earlier, _ := row.Push(config.GetId())
		owed = []index.PushChore{{Position: change.Position, Config: earlier.Since}}
	}
	for _, chore := range owed { // A gateway does these anyway, but only after the reply.
		if chore.Config == 0 {
			continue
		} else if err := deliveries.MarkChange(ctx, s.log, agent, missionID, chore.Config, chore.Position); err != nil {
			return fmt.Errorf("%w: %s", stream.ErrOutcomeUnknown, err.Error())
		}
	}
	return refused
}

// Pushes returns a mission's push configs, the last to be set last. None has its credentials, and only the
// caller's own have their tokens.
func (s *Service) Pushes(ctx context.Context, caller directory.Caller, agentID, missionID string) (pushes []Push, err error) {
	agent, row, err := s.findPushed(ctx, caller, agentID, missionID)
	if err != nil {
		return nil, err
	}
	for _, push := range row.Pushes {
		event, err := s.read.Outline(ctx, agent, push.Position)
		if err != nil {
			return nil, err
		}
		config := events.PushConfigOf(event)
		url, secret, err := s.keys.Reveal(ctx, config.GetWebhook(), missionID)
		if err != nil {
			return nil, err
		}
		shown := Push{ID: config.GetId(), URL: url, PushSecret: deliveries.DecodePushSecret(secret), Version: config.GetVersion()}
		if shown.Credentials = ""; event.GetActor().GetUserId() != caller.UserID {
			shown.Token = ""
		}
		pushes = append(pushes, shown)
	}
	return pushes, nil
}
