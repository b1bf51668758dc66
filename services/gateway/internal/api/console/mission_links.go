package console

import (
	"encoding/hex"
	"net/url"
	"slices"

	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/services/gateway/internal/survey"
)

// shownFiles is how many of its files a mission names.
const shownFiles = 20

// links says whether what a mission names is still there. Nothing is linked to before that is known.
type links struct {
	// parent is nil for a mission that has none.
	parent *survey.Kin
	// sourceStands and sourceGone are about the mission that this one was forked from.
	sourceStands, sourceGone bool
	// deletedFiles has each file that is shown, as of the command or ending at filesAsOf.
	deletedFiles map[string]bool
	filesAsOf    uint32
}

// writtenFiles gives those that are shown, and counts the rest.
func (s *story) writtenFiles() (shown []string, more int) {
	if s.mission.Files == nil {
		return nil, 0
	}
	files := slices.Concat(s.mission.Files.Created, s.mission.Files.Modified)
	return files[:min(len(files), shownFiles)], max(len(files)-shownFiles, 0)
}

func (c *console) checkLinks(v *visit, s *story, agent survey.Activity) (err error) {
	if origin := s.mission.ForkedFrom; origin != nil {
		if s.sourceStands, err = c.Survey.Has(agent, origin.ID); err != nil {
			return err
		}
		s.sourceGone = !s.sourceStands
	}
	// A mission's versions are kept while it is, so only its own turns delete any.
	if files, _ := s.writtenFiles(); len(files) > 0 && s.filesAsOf != s.moved {
		s.filesAsOf = s.moved
		s.deletedFiles, err = c.Files.DeletedOfMission(v.ctx, v.caller, v.agentID(), v.missionID(), files)
	}
	return err
}

// attached is a file that came with a message.
type attached struct {
	name, link string
	size       int64
}

// attachedOf links to each by its content, since a later message may send another of the same name.
func (s *story) attachedOf(attachments []*eventsv1.Attachment) (files []attached) {
	for _, file := range attachments {
		link := s.path + "/attachments/" + hex.EncodeToString(file.GetSha256()) + "/" + url.PathEscape(file.GetName())
		files = append(files, attached{file.GetName(), link, int64(file.GetContent().GetSize())})
	}
	return files
}

// listedBy is the organization's missions, filtered.
func listedBy(missionPath, filter, value string) string {
	return orgAbove(missionPath) + "?" + url.Values{filter: {value}}.Encode()
}
