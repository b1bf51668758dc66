package directory

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/houston/houston/internal/domain/refusal"
	"github.com/houston/houston/internal/gen/controlv1"
	"github.com/houston/houston/internal/store/stream"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/events/eventsv1"
)

// How many versions a page has: unless it is told, and at most.
const versionsPerPage, maxVersionsPerPage = 50, 1000

// Version is how an agent behaved from one change to the next. Its lists and settings are shared: do not change them.
type Version struct {
	Number    int
	CreatedAt time.Time
	// Email is the user's, if they have one and still exist.
	UserID, CredentialID, Email string
	// Changed names the settings that differ from the version before, and Restores the one that a rollback went back to.
	Changed  []string
	Restores int
	// Settings are as they were given, but for those that belong to no version. A list leaves them out.
	Settings *eventsv1.Settings

	// record is the first message that has the settings.
	record stream.Stamp
}

// behaviour copies the settings that belong to a version.
func behaviour(settings *eventsv1.Settings) *eventsv1.Settings {
	return scheduledAs(settings, nil)
}

// scheduledAs copies settings, with another's concurrency, whenBusy and workspace.
func scheduledAs(settings, other *eventsv1.Settings) *eventsv1.Settings {
	copied := &eventsv1.Settings{}
	proto.Merge(copied, settings)
	copied.Concurrency, copied.WhenBusy, copied.Workspace = other.GetConcurrency(), other.GetWhenBusy(), other.GetWorkspace()
	return copied
}

// SameBehaviour reports whether two settings would be one version.
func SameBehaviour(a, b *eventsv1.Settings) bool { return len(differences(a, b)) == 0 }

// differences names the parts of two agents' behaviour that differ.
func differences(a, b *eventsv1.Settings) (names []string) {
	before, after := behaviour(a).ProtoReflect(), behaviour(b).ProtoReflect()
	fields := before.Descriptor().Fields()
	for i := range fields.Len() {
		if field := fields.Get(i); !before.Get(field).Equal(after.Get(field)) {
			names = append(names, field.JSONName())
		}
	}
	return names
}

// numberOf is the version that an agent has once a record replaces its present one.
func (s *state) numberOf(record *controlv1.Agent) uint32 {
	present, exists := s.agents[record.GetOrgId()][record.GetId()]
	if exists && len(differences(present.GetSettings(), record.GetSettings())) == 0 {
		return present.GetVersion()
	}
	return uint32(s.lastNumber(logOf(record)) + 1)
}

func (s *state) lastNumber(agent events.Agent) int {
	if versions := s.versions[agent.Org][agent.ID]; len(versions) > 0 {
		return versions[len(versions)-1].Number
	}
	return 0
}

// noteVersion comes just before a record is put. It numbers one of format 1, which has no number.
func (s *state) noteVersion(record *controlv1.Agent, event *controlv1.Event, stamp stream.Stamp) {
	org, id := record.GetOrgId(), record.GetId()
	if record.GetVersion() == 0 {
		record.Version = s.numberOf(record)
	}
	if int(record.GetVersion()) <= s.lastNumber(logOf(record)) {
		return
	}
	stamp.OperationID = strings.Clone(stamp.OperationID) // A part of the message's header would keep all of that.
	version := Version{
		Number: int(record.GetVersion()), CreatedAt: event.GetTime().AsTime(), Restores: int(record.GetRestores()),
		UserID: event.GetActor().GetUserId(), CredentialID: event.GetActor().GetCredentialId(), record: stamp,
	}
	if present, exists := s.agents[org][id]; exists {
		version.Changed = differences(present.GetSettings(), record.GetSettings())
	}
	if s.versions[org] == nil {
		s.versions[org] = map[string][]Version{}
	}
	s.versions[org][id] = append(s.versions[org][id], version)
}

// versionsBefore are an agent's below a number, oldest first.
func (s *state) versionsBefore(agent events.Agent, number int) []Version {
	versions := s.versions[agent.Org][agent.ID]
	end, _ := slices.BinarySearchFunc(versions, number, func(version Version, number int) int { return version.Number - number })
	return versions[:end]
}

// Versions lists an agent's below a number, or from the latest for 0, newest first.
func (d *Directory) Versions(ctx context.Context, caller Caller, id string, before, limit int) (page []Version, err error) {
	if limit == 0 {
		limit = versionsPerPage
	}
	err = d.inspect(ctx, caller, func(s *state) error {
		agent, err := s.agent(caller, fold(id))
		if before == 0 {
			before = agent.Version + 1
		}
		versions := s.versionsBefore(agent.Log, before)
		for _, version := range slices.Backward(versions[max(len(versions)-min(limit, maxVersionsPerPage), 0):]) {
			version.Email = s.users[version.UserID].GetEmail()
			page = append(page, version)
		}
		return err
	})
	return page, err
}

// UnknownVersionError is a refusal of a number that names none of an agent's versions.
type UnknownVersionError struct{ error }

func (e UnknownVersionError) Unwrap() error { return e.error }

// NotFound is the refusal for a request that is about the version itself.
func (e UnknownVersionError) NotFound() error {
	return refusal.New(http.StatusNotFound, "", refusal.Of(e.error).Message)
}

func unknownVersion(format string, args ...any) error {
	return UnknownVersionError{refusal.Invalid(format, args...)}
}

// Version finds a version of an agent that the caller has found, with its settings. With 0, it is [Agent.Version].
func (d *Directory) Version(ctx context.Context, agent Agent, number int) (version Version, err error) {
	if number == 0 {
		number = agent.Version
	}
	err = d.check(ctx, func(s *state) error {
		present, exists := s.agents[agent.Log.Org][agent.Log.ID]
		versions := s.versionsBefore(agent.Log, number+1)
		switch {
		case !exists:
			return refusal.ErrAgentNotFound
		case len(versions) == 0 || versions[len(versions)-1].Number != number:
			return unknownVersion("the agent has no version %d: its latest is %d", number, present.GetVersion())
		}
		version = versions[len(versions)-1]
		if version.Email = s.users[version.UserID].GetEmail(); number == int(present.GetVersion()) {
			version.Settings = behaviour(present.GetSettings())
		}
		return nil
	})
	if err == nil && version.Settings == nil {
		version.Settings, err = d.archive.settings(ctx, d.log.Control, agent.Log, version)
	}
	return version, err
}

// VersionAt is [Directory.Version] for the one that was the latest at a time, or else the first.
func (d *Directory) VersionAt(ctx context.Context, agent Agent, at time.Time) (Version, error) {
	number := agent.Version
	err := d.check(ctx, func(s *state) error {
		for _, version := range slices.Backward(s.versions[agent.Log.Org][agent.Log.ID]) {
			if number = version.Number; !version.CreatedAt.After(at) {
				break
			}
		}
		return nil
	})
	if err != nil {
		return Version{}, err
	}
	return d.Version(ctx, agent, number)
}
