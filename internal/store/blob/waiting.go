package blob

import (
	"context"
	"strconv"
	"strings"

	"github.com/houston/houston/internal/domain/ids"
	"github.com/houston/houston/internal/store/layout"
	"github.com/houston/houston/pkg/events"
)

// What waits for an event to name it has subjects of several tokens, which "*" as an owner does not match.

// The parts of an upload, each of which has a subject.
const (
	// UploadContent has the chunks.
	UploadContent = "content"
	// UploadRecord names them once they are all there.
	UploadRecord = "record"
	// UploadUsed says that a mission has its own copy, or that the upload failed.
	UploadUsed = "used"
)

// NoScope is the [Upload.Scope] of one that was not made with a scoped token.
const NoScope = "-"

// Upload names a file that waits to be attached. In a filter, any field may be "*".
type Upload struct {
	// Agent has no partition.
	Agent events.Agent
	// Scope is a scope's key, or [NoScope].
	Scope, UserID string
	// ID is from [ids.Ordered], and so tells its age.
	ID string
}

// UploadsOf is the filter for all of an agent's.
func UploadsOf(agent events.Agent) Upload {
	return Upload{Agent: events.Agent{Org: agent.Org, ID: agent.ID}, Scope: "*", UserID: "*", ID: "*"}
}

// Owner is that of a part's messages.
func (u Upload) Owner(part string) string {
	return strings.Join([]string{"upload", u.Scope, u.UserID, u.ID, part}, ".")
}

// Subject is that of a part, or with "*" of all.
func (u Upload) Subject(part string) string { return Subject(u.Agent, u.Owner(part)) }

// StoredUpload is what the store has of an upload, which may be still arriving.
type StoredUpload struct {
	Chunks int
	Used   bool
}

// Uploads finds those that match a filter.
func (s Store) Uploads(ctx context.Context, filter Upload) (map[Upload]StoredUpload, error) {
	counts, err := s.Chunks.Counts(ctx, filter.Subject("*"))
	uploads := map[Upload]StoredUpload{}
	for subject, count := range counts {
		agent, owner := parseSubject(subject)
		upload := Upload{Agent: agent, Scope: owner[1], UserID: owner[2], ID: owner[3]}
		stored := uploads[upload]
		if stored.Used = stored.Used || owner[4] == UploadUsed; owner[4] == UploadContent {
			stored.Chunks = int(count)
		}
		uploads[upload] = stored
	}
	return uploads, err
}

// Arrival is a new mission whose attachments are stored before its first event. A message on its
// subject keeps them from being freed as those of a mission that is gone.
type Arrival struct {
	Agent     events.Agent
	MissionID string
}

// Subject holds that message.
func (a Arrival) Subject() string {
	return Subject(a.Agent, "arriving."+strconv.Itoa(a.Agent.Partition)+"."+a.MissionID)
}

// Arrivals lists those of an agent, whose organization and id may be "*".
func (s Store) Arrivals(ctx context.Context, of events.Agent) (arrivals []Arrival, _ error) {
	subjects, err := s.Chunks.Subjects(ctx, Subject(of, "arriving.*.*"))
	for _, subject := range subjects {
		agent, owner := parseSubject(subject)
		if partition, err := strconv.Atoi(owner[1]); err == nil && ids.Valid(owner[2], ids.Long) {
			agent.Partition = partition
			arrivals = append(arrivals, Arrival{Agent: agent, MissionID: owner[2]})
		}
	}
	return arrivals, err
}

// parseSubject gives the tokens of the owner. It does not know the agent's partition.
func parseSubject(subject string) (_ events.Agent, owner []string) {
	tokens := strings.Split(strings.TrimPrefix(subject, layout.BlobPrefix), ".")
	return events.Agent{Org: tokens[0], ID: tokens[1]}, tokens[2:]
}
