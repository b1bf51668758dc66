package missions

import (
	"cmp"
	"context"
	"net/http"

	"google.golang.org/protobuf/proto"

	"github.com/houston/houston/internal/domain/directory"
	"github.com/houston/houston/internal/domain/refusal"
	"github.com/houston/houston/internal/domain/view"
	"github.com/houston/houston/pkg/events/eventsv1"
)

var (
	errTriedNothing = refusal.New(http.StatusConflict, "", "this rehearsal changed nothing, so it shows how much the answers differ by chance")
	errTriedMore    = refusal.New(http.StatusConflict, "", "this rehearsal changed more than the instructions, so it cannot be saved from here: make the same change in the agent's settings")
	errTrialStale   = refusal.New(http.StatusConflict, "", "the agent was changed after this rehearsal began, so it cannot be saved: adjust and try again")
)

// Trial is what a rehearsal tried. It never changes.
type Trial struct {
	// Base is the version that was the latest as it began. Its settings are resolved, as the Candidate's are.
	Base      directory.Version
	Candidate *eventsv1.Settings
	// UserID is who began it.
	UserID string

	// stored are the Base's settings as the agent had them.
	stored *eventsv1.Settings
}

// Trial finds that of a rehearsal.
func (r *Rehearsals) Trial(ctx context.Context, caller directory.Caller, agentID, id string) (Trial, error) {
	agent, agentErr := r.agent(ctx, caller, agentID)
	found, err := r.find(ctx, caller, agentID, id)
	if err := cmp.Or(agentErr, err); err != nil {
		return Trial{}, err
	}
	entry, err := r.s.read.At(ctx, found.twin, found.rows[0].First)
	if err != nil {
		return Trial{}, err
	}
	trial := Trial{Candidate: entry.Event.GetQueued().GetScript().GetSettings(), UserID: entry.Event.GetActor().GetUserId()}
	if trial.Base, err = r.s.directory.VersionAt(ctx, agent, view.Carried(entry.Event).GetCreatedAt().AsTime()); err != nil {
		return Trial{}, err
	}
	agent.Settings, trial.stored = trial.Base.Settings, trial.Base.Settings
	// A provider that has been withdrawn since is an error, and still gives the settings.
	if trial.Base.Settings, err = r.s.directory.Resolve(ctx, agent, "", ""); trial.Base.Settings == nil {
		return Trial{}, err
	}
	return trial, nil
}

// Unsavable says why an agent that has these settings cannot take the trial's instructions. Any change since
// the Base counts: saving would undo it, or make a version that nobody has tried.
func (t Trial) Unsavable(present *eventsv1.Settings) error {
	instructed := proto.CloneOf(t.Base.Settings)
	instructed.Instructions = t.Candidate.GetInstructions()
	switch {
	case directory.SameBehaviour(t.Base.Settings, t.Candidate):
		return errTriedNothing
	case !directory.SameBehaviour(instructed, t.Candidate):
		return errTriedMore
	case !t.Saved(present) && !directory.SameBehaviour(t.stored, present):
		return errTrialStale
	}
	return nil
}

// Saved reports whether these settings have the trial's instructions.
func (t Trial) Saved(present *eventsv1.Settings) bool {
	return present.GetInstructions() == t.Candidate.GetInstructions()
}

// Save gives the agent the instructions that a rehearsal tried. Repeated, it changes nothing.
func (r *Rehearsals) Save(ctx context.Context, caller directory.Caller, agentID, id string) (directory.Agent, error) {
	trial, err := r.Trial(ctx, caller, agentID, id)
	if err != nil {
		return directory.Agent{}, err
	}
	var refused error
	agent, err := r.s.ChangeAgent(ctx, caller, agentID, func(d *directory.Definition) {
		if refused = trial.Unsavable(d.Settings); refused == nil {
			d.Settings.Instructions = trial.Candidate.GetInstructions()
		}
	}, false)
	return agent, cmp.Or(err, refused)
}
