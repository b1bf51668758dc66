package a2a

import (
	"errors"

	"github.com/houston/houston/internal/domain/refusal"
	"github.com/houston/houston/services/gateway/internal/budget"
	"github.com/houston/houston/services/gateway/internal/missions"
)

// listedHistory is how many bytes of messages a page takes before its further tasks get none.
const listedHistory = 4 << 20

func (x exchange) recent() (page missions.RecentPage, err error) {
	query := x.list.query
	if query.Status == neverReached {
		_, err = x.directory.Agent(x.ctx, x.caller, x.agent)
		return page, err
	}
	if query.ConversationID != "" {
		if query.ConversationID, err = x.missions.ConversationOf(x.ctx, x.caller, x.agent, query.ConversationID); err != nil {
			return page, err
		}
	}
	return x.missions.Recent(x.ctx, x.caller, x.agent, query)
}

func (x exchange) listTasks() error {
	page, err := x.recent()
	if err != nil {
		return err
	}
	list, room := taskList{Tasks: []task{}, NextPageToken: page.NextCursor, PageSize: x.list.query.Limit, TotalSize: page.Total}, listedHistory
	for _, mission := range page.Missions {
		shown, err := x.show(mission)
		if err == nil && room > 0 {
			var size int
			size, err = x.addHistory(budget.Prepaid(x.ctx), &shown, mission)
			room -= size
		}
		if errors.Is(err, refusal.ErrMissionNotFound) {
			continue // It was erased just now.
		} else if err != nil {
			return err
		}
		if !x.list.artifacts {
			shown.Artifacts = nil
		} else if shown.Artifacts == nil {
			shown.Artifacts = []artifact{}
		}
		list.Tasks = append(list.Tasks, shown)
	}
	x.reply.result(list)
	return nil
}
