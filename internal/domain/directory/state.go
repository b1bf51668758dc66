package directory

import (
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/houston/houston/internal/domain/pools"
	"github.com/houston/houston/internal/gen/controlv1"
	"github.com/houston/houston/internal/store/stream"
)

const (
	subjectPrefix = "houston.control."
	offerSubject  = subjectPrefix + "offer"
)

// state is what the control stream adds up to. Its methods do no I/O and read no clock.
// A record is replaced and never changed, so it may be read after the lock is released.
type state struct {
	users  map[string]*controlv1.User
	orgs   map[string]*controlv1.Org
	agents map[string]map[string]rankedAgent // By organization, then id.
	offer  *controlv1.Offer
	// versions are by organization, then agent, oldest first, and have no settings.
	versions map[string]map[string][]Version
	// schedules are by organization, then agent, oldest first. A change replaces the agent's whole list.
	schedules map[string]map[string][]*controlv1.Schedule
	operator  string

	holders map[string]string     // The user who holds each hash.
	pools   map[string]pools.Pool // The pool that each worker token's hash opens.
	removed map[agentKey]bool     // An empty id stands for the whole organization.
	// spent has the ids of deleted schedules and revoked keys that a repeated request would otherwise create again.
	spent   map[string]bool
	created int
}

type agentKey struct{ org, id string }

// rankedAgent keeps the order of creation, which the clocks of several gateways cannot.
type rankedAgent struct {
	*controlv1.Agent
	rank int
}

func newState() *state {
	return &state{
		users:   map[string]*controlv1.User{},
		orgs:    map[string]*controlv1.Org{},
		agents:  map[string]map[string]rankedAgent{},
		holders: map[string]string{},
		pools:   map[string]pools.Pool{},
		removed: map[agentKey]bool{},

		versions:  map[string]map[string][]Version{},
		schedules: map[string]map[string][]*controlv1.Schedule{},
		spent:     map[string]bool{},
	}
}

// subjectOf gives each entity one subject, so that its history can be purged.
func subjectOf(event *controlv1.Event) string {
	removal := event.GetRemoval()
	switch {
	case removal.GetUserId() != "":
		return subjectPrefix + "user." + removal.GetUserId()
	case removal.GetAgentId() != "":
		return subjectPrefix + "agent." + removal.GetOrgId() + "." + removal.GetAgentId()
	case removal != nil:
		return subjectPrefix + "org." + removal.GetOrgId()
	case event.GetUser() != nil:
		return subjectPrefix + "user." + event.GetUser().GetId()
	case event.GetOrg() != nil:
		return subjectPrefix + "org." + event.GetOrg().GetId()
	case len(event.GetAgents()) > 0:
		return subjectPrefix + "agent." + event.GetAgents()[0].GetOrgId() + "." + event.GetAgents()[0].GetId()
	case event.GetSchedule() != nil:
		return scheduleSubject(event.GetSchedule().GetOrgId(), event.GetSchedule().GetAgentId(), event.GetSchedule().GetId())
	case len(offersIn(event)) > 0:
		return offerSubject
	}
	return ""
}

func scheduleSubject(org, agent, id string) string {
	return subjectPrefix + "schedule." + org + "." + agent + "." + id
}

func (s *state) apply(event *controlv1.Event, stamp stream.Stamp) {
	if removal := event.GetRemoval(); removal != nil {
		s.remove(removal)
	}
	if user := event.GetUser(); user != nil {
		s.putUser(user)
	}
	if org := event.GetOrg(); org != nil {
		s.putOrg(org)
	}
	for _, agent := range event.GetAgents() {
		s.noteVersion(agent, event, stamp)
		s.putAgent(agent)
	}
	if schedule := event.GetSchedule(); schedule != nil {
		s.putSchedule(schedule)
	}
	if offers := offersIn(event); len(offers) > 0 {
		s.offer = sumOf(offers)
	}
}

// applyUnreadable takes away whatever an event on this subject might have taken away.
// The next readable event on the subject mends it.
func (s *state) applyUnreadable(subject string) {
	kind, id, _ := strings.Cut(strings.TrimPrefix(subject, subjectPrefix), ".")
	switch {
	case kind == "user" && s.users[id] != nil:
		user := proto.CloneOf(s.users[id])
		user.Credentials = nil
		s.putUser(user)
	case kind == "org" && s.orgs[id] != nil:
		org := proto.CloneOf(s.orgs[id])
		org.Limit = &controlv1.MessageLimit{Messages: 0, Per: "day"}
		org.WorkerTokens = nil
		if !org.GetPersonal() {
			org.Members = nil
		}
		s.putOrg(org)
	case kind == "agent":
		org, agent, _ := strings.Cut(id, ".")
		delete(s.agents[org], agent)
	case kind == "schedule":
		org, rest, _ := strings.Cut(id, ".")
		agent, id, _ := strings.Cut(rest, ".")
		if schedule := s.schedule(org, agent, id); schedule != nil {
			s.putSchedule(pausedFor(schedule, pausedForDamage))
		}
	case kind == "offer":
		s.offer = nil
	}
}

func (s *state) putUser(user *controlv1.User) {
	s.noteRevoked(user)
	s.dropUser(user.GetId())
	s.users[user.GetId()] = user
	for _, hash := range hashesOf(user) {
		s.holders[hash] = user.GetId()
	}
	if user.GetOperator() {
		s.operator = user.GetId()
	}
}

func (s *state) dropUser(id string) {
	for _, hash := range hashesOf(s.users[id]) {
		delete(s.holders, hash)
	}
	delete(s.users, id)
}

// putOrg also withdraws the assignments of those who are no longer members.
func (s *state) putOrg(org *controlv1.Org) {
	s.closePools(org.GetId())
	s.orgs[org.GetId()] = org
	for _, token := range org.GetWorkerTokens() {
		s.pools[token.GetSha256()] = pools.Pool{Org: org.GetId(), Name: token.GetPool()}
	}
	left := func(user string) bool { return org.GetMembers()[user] == "" }
	for _, agent := range s.agents[org.GetId()] {
		if slices.ContainsFunc(agent.GetAssignees(), left) {
			changed := proto.CloneOf(agent.Agent)
			changed.Assignees = slices.DeleteFunc(changed.Assignees, left)
			s.putAgent(changed)
		}
	}
}

func (s *state) closePools(orgID string) {
	for _, token := range s.orgs[orgID].GetWorkerTokens() {
		delete(s.pools, token.GetSha256())
	}
}

func (s *state) putAgent(agent *controlv1.Agent) {
	if s.agents[agent.GetOrgId()] == nil {
		s.agents[agent.GetOrgId()] = map[string]rankedAgent{}
	}
	ranked, exists := s.agents[agent.GetOrgId()][agent.GetId()]
	if !exists {
		s.created++
		ranked.rank = s.created
	}
	ranked.Agent = upgraded(agent)
	s.agents[agent.GetOrgId()][agent.GetId()] = ranked
}

func (s *state) putSchedule(schedule *controlv1.Schedule) {
	org, agent := schedule.GetOrgId(), schedule.GetAgentId()
	list := slices.Clone(s.schedules[org][agent])
	switch at := slices.Index(list, s.schedule(org, agent, schedule.GetId())); {
	case schedule.GetDeleted() && at >= 0:
		list = slices.Delete(list, at, at+1)
	case at >= 0:
		list[at] = schedule
	case !schedule.GetDeleted():
		list = append(list, schedule)
	}
	if schedule.GetDeleted() && len(schedule.GetRequestHash()) > 0 {
		s.spent[schedule.GetId()] = true
	}
	if s.schedules[org] == nil {
		s.schedules[org] = map[string][]*controlv1.Schedule{}
	}
	s.schedules[org][agent] = list
}

func (s *state) remove(removal *controlv1.Removal) {
	orgID, userID := removal.GetOrgId(), removal.GetUserId()
	s.removed[agentKey{orgID, removal.GetAgentId()}] = true
	if removal.GetAgentId() != "" {
		delete(s.agents[orgID], removal.GetAgentId())
		delete(s.versions[orgID], removal.GetAgentId())
		delete(s.schedules[orgID], removal.GetAgentId())
		return
	}
	s.closePools(orgID)
	delete(s.orgs, orgID)
	delete(s.agents, orgID)
	delete(s.versions, orgID)
	delete(s.schedules, orgID)
	if userID == "" {
		return
	}
	s.dropUser(userID)
	for _, org := range s.orgs {
		if org.GetMembers()[userID] != "" {
			changed := proto.CloneOf(org)
			delete(changed.Members, userID)
			s.putOrg(changed)
		}
	}
}
