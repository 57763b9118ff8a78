// Package fault keeps track of which parts of a door are failing. Each part's
// latest error goes in; an event comes out when it fails and when it recovers.
package fault

import (
	"maps"
	"sync"

	"veind/internal/wire"
)

// Register is safe for concurrent use, and blocks only if raise does.
type Register struct {
	raise func(wire.Event)

	mu     sync.Mutex
	causes map[string]string
}

// NewRegister returns a register with no faults.
func NewRegister(raise func(wire.Event)) *Register {
	return &Register{raise: raise, causes: map[string]string{}}
}

// Set notes a part's error, or nil if it works. A part that goes on failing
// raises no more events, whatever its errors say, so it cannot fill the journal.
func (r *Register) Set(part string, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	_, failing := r.causes[part]
	switch {
	case err != nil:
		if r.causes[part] = err.Error(); !failing {
			r.raise(wire.Event{Type: wire.EventFault, Reason: part, Result: wire.Raised, Detail: err.Error()})
		}
	case failing:
		delete(r.causes, part)
		r.raise(wire.Event{Type: wire.EventFault, Reason: part, Result: wire.Cleared})
	}
}

// Causes returns the latest error of each failing part.
func (r *Register) Causes() map[string]string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return maps.Clone(r.causes)
}
