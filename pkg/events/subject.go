package events

import (
	"slices"
	"strconv"
	"strings"
)

// Agent names one agent's log.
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

// Subject is where the agent's events of one class are stored. A "*" as Org or ID matches all.
func (a Agent) Subject(class Class) string {
	return SubjectPrefix + strconv.Itoa(a.Partition) + "." + a.Org + "." + a.ID + "." + string(class)
}

// Guard is the wildcard over the agent's whole log, on whose head every append is conditional.
// A replicated stream compares the guards of writes in flight as text, so a write that spelled
// it another way would slip past the lock: build it nowhere else.
func (a Agent) Guard() string { return a.Subject("*") }

// ParseSubject is the inverse of [Agent.Subject].
func ParseSubject(subject string) (Agent, Class, bool) {
	rest, ok := strings.CutPrefix(subject, SubjectPrefix)
	tokens := strings.Split(rest, ".")
	if !ok || len(tokens) != 4 {
		return Agent{}, "", false
	}
	partition, err := strconv.Atoi(tokens[0])
	return Agent{Partition: partition, Org: tokens[1], ID: tokens[2]}, Class(tokens[3]), err == nil
}
