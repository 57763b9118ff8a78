package agent

import (
	"context"
	"encoding/json"
	"errors"
	"slices"

	"veind/internal/protocol/wire"
	"veind/internal/terminal/journal"
)

// pageBytes is how much of hands or events goes into one reply. Encoded, it
// stays under the 1 MB that NATS allows by default.
const pageBytes = 256 << 10

func (s *session) enrol(ctx context.Context, c wire.Command) (wire.Reply, error) {
	return wire.Reply{}, s.Technician.Enrol(ctx, c.Enrolment, byFleet(c.By), func(prompt string) {
		if prompt != "" { // a reply without one is the last
			s.reply(ctx, c, wire.Reply{Prompt: prompt}, nil)
		}
	})
}

// collect returns a page of the hands enrolled here, encrypted for the manager.
func (s *session) collect(_ context.Context, c wire.Command) (wire.Reply, error) {
	page, more, err := s.Store.LocalHands(int(c.Skip), pageBytes)
	if err != nil {
		return wire.Reply{}, err
	}
	if !c.WithLimits && slices.ContainsFunc(page, wire.LocalHand.Limited) {
		return wire.Reply{}, errors.New("a hand enrolled here has limits, which this manager would lose: upgrade it")
	}
	plain, err := json.Marshal(page)
	if err != nil {
		return wire.Reply{}, err
	}
	sealed, err := wire.Seal(plain, c.Recipient)
	if err != nil {
		return wire.Reply{}, err
	}
	if len(page) > 0 {
		s.raise(wire.Event{Type: wire.EventCollected, By: byFleet(c.By), Count: uint64(len(page))})
	}
	return wire.Reply{Sealed: sealed, More: more}, nil
}

func (s *session) readPolicy(_ context.Context, c wire.Command) (wire.Reply, error) {
	policy, err := s.Store.Policy()
	if err != nil {
		return wire.Reply{}, err
	}
	sealed, err := policy.Seal(c.Recipient)
	return wire.Reply{Sealed: sealed}, err
}

// readJournal returns a page of events.
func (s *session) readJournal(ctx context.Context, c wire.Command) (wire.Reply, error) {
	var query journal.Query
	if s.journalHolds(ctx, c.After) {
		query.After = c.After.Seq
	}
	var reply wire.Reply
	size := 0
	for record, err := range s.Journal.Read(ctx, query) {
		if err != nil {
			return wire.Reply{}, err
		}
		if size >= pageBytes {
			reply.More = true
			break
		}
		reply.Events, size = append(reply.Events, record.JSON), size+len(record.JSON)
	}
	return reply, nil
}

// journalHolds is false once the event has aged out, and on a new board, whose
// numbers mean other events.
func (s *session) journalHolds(ctx context.Context, at wire.Position) bool {
	if at.Seq == 0 {
		return false
	}
	for record, readErr := range s.Journal.Read(ctx, journal.Query{After: at.Seq - 1}) {
		event, err := record.Event()
		return errors.Join(readErr, err) == nil && event.Seq == at.Seq && event.Epoch == at.Epoch
	}
	return false
}

func (s *session) findCopies(_ context.Context, c wire.Command) (wire.Reply, error) {
	copies := s.Store.Copies(c.People...)
	if s.updater.HoldsPart() {
		copies = append(copies, "perhaps a release that is partly downloaded")
	}
	slices.Sort(copies)
	return wire.Reply{Copies: slices.Compact(copies)}, nil
}
