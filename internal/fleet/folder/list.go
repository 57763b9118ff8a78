package folder

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"veind/internal/access"
	"veind/internal/protocol/wire"
)

// ErrListFull refuses a revocation that would make the list too long to send.
var ErrListFull = errors.New("the revocation list has no room for this, so nothing was changed: take the people or cards out of the roster, and push a release")

// Standing returns a person's entry in the revocation list, which is zero if there is none.
func (s *State) Standing(person string) wire.Revocation {
	i, ok := slices.BinarySearchFunc(s.Revocations.People, person, func(r wire.Revocation, person string) int {
		return cmp.Compare(r.Person, person)
	})
	if !ok {
		return wire.Revocation{}
	}
	return s.Revocations.People[i]
}

// Erased reports whether a person was erased, and has not been reinstated since.
func (s *State) Erased(person string) bool {
	entry := s.Standing(person)
	return entry.Revoked && entry.Erased >= entry.Changed
}

// LockedDown reports whether the fleet has ordered a lockdown at a door.
func (s *State) LockedDown(door string) bool { return s.Revocations.LockdownAt(door).On }

// nextList raises the list's version, and returns it.
func (s *State) nextList() uint64 {
	s.Revocations.Version, s.Revocations.Announcement = s.after(s.Revocations.Version), s.Announcement.Serial
	return s.Revocations.Version
}

// nextOrder is nextList for an order that shuts or opens. To open, a door may
// need its release first, so downloads are then spread no longer.
func (s *State) nextOrder(shuts bool) uint64 {
	if !shuts && s.Announcement.SpreadSeconds > 0 {
		s.Announcement.SpreadSeconds = 0
		s.Renew()
	}
	return s.nextList()
}

// amend adds entries to the list, unless that makes it too long to send.
func (s *State) amend(entries wire.Revocations) error {
	const reserve = 128 << 10 // bytes, so that a list full of people still has room for lockdowns
	s.Revocations = s.Revocations.Merge(entries)
	message, err := s.Keys.Signer().Sign("", s.Revocations)
	tooLarge := err != nil && wire.AsRefusal(err).Reason == wire.TooLarge
	if len(entries.People)+len(entries.Cards) > 0 && (tooLarge || len(message) > wire.MaxSigned-reserve) {
		return ErrListFull
	}
	return err
}

// Revoke shuts people out, and with erase also orders their templates deleted.
func (s *State) Revoke(people []string, erase bool) error {
	version := s.nextList()
	var entries []wire.Revocation
	for _, person := range people {
		if err := access.CheckName(person); err != nil {
			return err
		}
		entry := wire.Revocation{Person: person, Revoked: true, Changed: version}
		if erase || s.Erased(person) {
			entry.Erased = version
		}
		entries = append(entries, entry)
	}
	return s.amend(wire.Revocations{People: entries})
}

// Reinstate undoes Revoke, though not an erasure.
func (s *State) Reinstate(people []string) error {
	version := s.nextOrder(false)
	var entries []wire.Revocation
	for _, person := range people {
		if s.Standing(person).Person == "" {
			return fmt.Errorf("%q was never revoked in this fleet; a removal made at a door is undone at that door", person)
		}
		entries = append(entries, wire.Revocation{Person: person, Changed: version})
	}
	return s.amend(wire.Revocations{People: entries})
}

// SetCardsRevoked shuts cards out, or undoes that.
func (s *State) SetCardsRevoked(cards []access.Card, revoked bool) error {
	version := s.nextOrder(revoked)
	var entries []wire.CardRevocation
	for _, card := range cards {
		if !revoked && !slices.ContainsFunc(s.Revocations.Cards, func(e wire.CardRevocation) bool { return e.Card == card }) {
			return access.Invalid("card", "card %d was never revoked in this fleet", card)
		}
		entries = append(entries, wire.CardRevocation{Card: card, Revoked: revoked, Changed: version})
	}
	return s.amend(wire.Revocations{Cards: entries})
}

// RemoveHand orders every enrolment so far of one hand deleted.
func (s *State) RemoveHand(person, label string) error {
	if label != "" {
		if err := access.CheckName(label); err != nil {
			return err
		}
	}
	removal := wire.HandRemoval{Person: person, Hand: label, Changed: s.nextList()}
	return errors.Join(access.CheckName(person), s.amend(wire.Revocations{Hands: []wire.HandRemoval{removal}}))
}

// Lockdown starts or ends a lockdown at some doors, or with none at every door,
// also those that join later.
func (s *State) Lockdown(doors []string, on bool, by string) error {
	version := s.nextOrder(on)
	if len(doors) == 0 {
		doors = []string{""}
	}
	orders := make([]wire.LockdownOrder, len(doors))
	for i, door := range doors {
		orders[i] = wire.LockdownOrder{Door: door, On: on, Changed: version, By: by}
	}
	return s.amend(wire.Revocations{Lockdowns: orders})
}

// Retire orders whoever holds a door's present key to refuse everyone.
func (s *State) Retire(door string) error {
	registration, ok := s.Doors[door]
	if !ok {
		return fmt.Errorf("%w %q", ErrUnknownDoor, door)
	}
	if !slices.Contains(s.Revocations.Retired, registration.keyName()) {
		s.nextList()
		s.Revocations = s.Revocations.Merge(wire.Revocations{Retired: []string{registration.keyName()}})
	}
	return nil
}
