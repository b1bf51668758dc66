package events

import (
	"slices"
	"strconv"
	"strings"
)

// Agent names one agent's log: its inbox, and the lanes in which its turns run.
type Agent struct {
	Partition int
	Org       string
	ID        string
}

// Class is the last token of an event's subject. It decides who reads the event.
type Class string

// The classes of event.
const (
	// ClassCommand is read by runners and indexes.
	ClassCommand Class = "command"
	// ClassQueue is read by indexes.
	ClassQueue Class = "queue"
	// ClassProgress is read only by those who follow or replay a mission.
	ClassProgress Class = "progress"
	// ClassEnded is read by webhookers and indexes.
	ClassEnded Class = "ended"
	// ClassErased is read by indexes, and by the gateways that free what was erased.
	ClassErased Class = "erased"
)

// IndexedClasses are all but progress.
var IndexedClasses = []Class{ClassCommand, ClassQueue, ClassEnded, ClassErased}

// Indexed reports whether indexes read the class.
func (c Class) Indexed() bool { return slices.Contains(IndexedClasses, c) }

// SubjectPrefix begins the subjects of all agents' logs.
const SubjectPrefix = "houston.log."

// ClassSubject matches one class of event in a whole partition.
func ClassSubject(partition int, class Class) string {
	return Agent{Partition: partition, Org: "*", ID: "*"}.Subject(class)
}

// laneMark joins a lane's number to the organization's token, so that a pattern which names only an
// agent matches all of its log.
const laneMark = "~"

// Subject is where the inbox's events of one class are stored. A "*" as Org or ID matches all, and
// as Org it matches the lanes too.
func (a Agent) Subject(class Class) string { return a.LaneSubject(0, class) }

// LaneSubject is where a lane's events of one class are stored. Lane 0 is the inbox.
func (a Agent) LaneSubject(lane uint32, class Class) string {
	org := a.Org
	if lane != 0 {
		org += laneMark + strconv.FormatUint(uint64(lane), 10)
	}
	return SubjectPrefix + strconv.Itoa(a.Partition) + "." + org + "." + a.ID + "." + string(class)
}

// Guard is the inbox's [Agent.LaneGuard].
func (a Agent) Guard() string { return a.LaneGuard(0) }

// LaneGuard is the wildcard over a whole lane, on whose head every append is conditional.
// A replicated stream compares the guards of writes in flight as text, so a write that spelled
// it another way would slip past the lock: build it nowhere else.
func (a Agent) LaneGuard(lane uint32) string { return a.LaneSubject(lane, "*") }

// ParseSubject is [ParseLaneSubject] for a reader that does not care for the lane.
func ParseSubject(subject string) (Agent, Class, bool) {
	agent, _, class, ok := ParseLaneSubject(subject)
	return agent, class, ok
}

// ParseLaneSubject is the inverse of [Agent.LaneSubject].
func ParseLaneSubject(subject string) (_ Agent, lane uint32, _ Class, ok bool) {
	rest, ok := strings.CutPrefix(subject, SubjectPrefix)
	tokens := strings.Split(rest, ".")
	if !ok || len(tokens) != 4 {
		return Agent{}, 0, "", false
	}
	partition, err := strconv.Atoi(tokens[0])
	org, numbered, inLane := strings.Cut(tokens[1], laneMark)
	var number uint64
	if inLane && err == nil {
		number, err = strconv.ParseUint(numbered, 10, 32)
	}
	return Agent{Partition: partition, Org: org, ID: tokens[2]}, uint32(number), Class(tokens[3]), err == nil
}
