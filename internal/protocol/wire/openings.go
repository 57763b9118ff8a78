package wire

import (
	"slices"

	"veind/internal/access"
)

// Narrow is Merge for a door that may open nothing yet. It returns the list with
// all that other shuts, and apart from it the entries of other that would have
// opened something: reinstatements of people and cards, and ends of a lockdown.
func (r Revocations) Narrow(other Revocations, door string) (narrowed, openings Revocations) {
	narrowed = r.Merge(other)
	people := r.Erasures()
	for i, entry := range narrowed.People {
		before := people.Of(entry.Person)
		if before.Erased < entry.Erased && entry.Erased < entry.Changed {
			// An erasure that the door has missed revoked the person, and it deletes the limits given at the door.
			before.Revoked, before.Changed = true, max(before.Changed, entry.Erased)
		}
		if before.Revoked && !entry.Revoked && before.Changed < entry.Changed {
			openings.People = append(openings.People, entry)
			narrowed.People[i].Revoked, narrowed.People[i].Changed = true, before.Changed
		}
	}
	cards := map[access.Card]CardRevocation{}
	for _, entry := range r.Cards {
		cards[entry.Card] = entry
	}
	for i, entry := range narrowed.Cards {
		if before := cards[entry.Card]; before.Revoked && !entry.Revoked {
			openings.Cards = append(openings.Cards, entry)
			narrowed.Cards[i] = before
		}
	}
	if before, after := r.LockdownAt(door), narrowed.LockdownAt(door); before.On && !after.On {
		openings.Lockdowns = []LockdownOrder{after}
		narrowed.Lockdowns = slices.DeleteFunc(narrowed.Lockdowns, func(o LockdownOrder) bool { return !o.On && (o.Door == "" || o.Door == door) })
		narrowed = narrowed.Merge(Revocations{Lockdowns: []LockdownOrder{before}})
	}
	return narrowed, openings
}

// OpenedBy returns the reinstatements and ends of lockdowns that were made up to a version.
func (r Revocations) OpenedBy(version uint64) Revocations {
	return Revocations{
		People:    slices.DeleteFunc(slices.Clone(r.People), func(e Revocation) bool { return e.Revoked || e.Changed > version }),
		Cards:     slices.DeleteFunc(slices.Clone(r.Cards), func(e CardRevocation) bool { return e.Revoked || e.Changed > version }),
		Lockdowns: slices.DeleteFunc(slices.Clone(r.Lockdowns), func(e LockdownOrder) bool { return e.On || e.Changed > version }),
	}
}

// Entries counts the list's entries of every kind.
func (r Revocations) Entries() int {
	return len(r.People) + len(r.Hands) + len(r.Cards) + len(r.Lockdowns) + len(r.Retired)
}
