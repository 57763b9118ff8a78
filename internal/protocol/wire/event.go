package wire

import (
	"time"

	"veind/internal/access"
)

// EventType says what an Event is about.
type EventType string

// Event is one line of a door's journal and one message on its event topic.
// It never holds an image, a template, a PIN or an unaccepted candidate's name.
type Event struct {
	// Epoch and Seq identify the event; the journal sets them. Within an epoch
	// Seq rises by one and is never used twice. It carries on from one epoch to
	// the next where it can, so an epoch need not start at 1.
	Epoch string    `json:"epoch"`
	Seq   uint64    `json:"seq"`
	Time  time.Time `json:"time"`
	Type  EventType `json:"type"`

	// Credential is what was presented, such as "hand" or "card+pin".
	Credential access.Method `json:"credential,omitempty"`
	// Card is given only for a card that nobody holds, since a number is enough to copy a card.
	Card access.Card `json:"card,omitempty"`

	Result  string `json:"result,omitempty"`
	Person  string `json:"person,omitempty"`  // stable ID
	Name    string `json:"name,omitempty"`    // the person's name at the time
	Hand    string `json:"hand,omitempty"`    // label of the hand
	Reason  string `json:"reason,omitempty"`  // a fixed word, for programs
	By      string `json:"by,omitempty"`      // the user or key that gave the command
	Detail  string `json:"detail,omitempty"`  // free text, for people
	Before  string `json:"before,omitempty"`  // what a change replaced, in the words of Detail
	Version uint64 `json:"version,omitempty"` // of a release or a list of removals
	Count   uint64 `json:"count,omitempty"`

	// OldName is the name that a change replaced.
	OldName string `json:"old_name,omitempty"`

	// Area and Direction say where a grant led, at a door that has an area.
	Area      string `json:"area,omitempty"`
	Direction string `json:"direction,omitempty"`

	// ClockUntrusted marks a Time that was read before the clock was set.
	ClockUntrusted bool `json:"clock_untrusted,omitempty"`
}

// EventIdentify is the decision on what one person presented. Its Result is
// Granted or Denied.
const EventIdentify EventType = "identify"

// Results of EventIdentify.
const (
	Granted = "granted"
	Denied  = "denied"
)

// Events of the journal and the networked lock.
const (
	// EventsLost says that the journal lacks, or may lack, some events.
	EventsLost EventType = "events_lost"
	// EventUnlockUnsent says that a networked lock was not told to open.
	EventUnlockUnsent EventType = "unlock_unsent"
	// EventLockReport gives, as its Result, the LockState that a networked
	// lock reported.
	EventLockReport EventType = "lock_report"
)
