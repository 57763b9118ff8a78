package wire

import (
	"slices"
	"strings"
)

// Revocations is all that a site has shut out: people, single hands, cards and
// whole doors. A reinstatement or the end of a lockdown is an entry too, so a list
// that merely lacks an entry opens nothing.
type Revocations struct {
	// Version rises with each change, though not by one.
	Version uint64 `json:"version"`
	// Announcement is the serial of the announcement that stood when the list was
	// made. A door obeys the list's openings only once it has caught up with that.
	Announcement uint64 `json:"announcement,omitempty"`

	People    []Revocation     `json:"people"`
	Hands     []HandRemoval    `json:"hands,omitempty"`
	Cards     []CardRevocation `json:"cards,omitempty"`
	Lockdowns []LockdownOrder  `json:"lockdowns,omitempty"`
	// Retired names, as KeyName does, the keys of doors that were removed or
	// replaced. A door that finds its own refuses everyone.
	Retired []string `json:"retired,omitempty"`
}

// Revocation says whether one person is revoked.
type Revocation struct {
	Person string `json:"person"`
	// Revoked is false for someone who was reinstated.
	Revoked bool `json:"revoked"`
	// Changed is the version of the list that last changed this entry. Of two
	// entries for a person, the one changed later holds.
	Changed uint64 `json:"changed"`
	// Erased is the version of the list that last ordered the person's
	// templates erased, and 0 if none did.
	Erased uint64 `json:"erased,omitempty"`
}

// Purpose implements Content.
func (Revocations) Purpose() string { return "revocations" }

// HandRemoval erases every enrolment of one hand that was made before it.
type HandRemoval struct {
	Person string `json:"person"`
	// Hand is the label, in any letter case.
	Hand string `json:"hand"`
	// Changed is the version of the list that ordered the removal.
	Changed uint64 `json:"changed"`
}

// LockdownOrder starts or ends a lockdown.
type LockdownOrder struct {
	// Door is empty in an order to every door, also those that join later.
	Door string `json:"door,omitempty"`
	On   bool   `json:"on"`
	// Changed is the version of the list that gave the order.
	Changed uint64 `json:"changed"`
	// By is the user who gave it, for the journal.
	By string `json:"by,omitempty"`
}

// Replaces reports whether o holds rather than other. The later order does, and
// of two in one version the one that shuts.
func (o LockdownOrder) Replaces(other LockdownOrder) bool {
	return o.Changed > other.Changed || o.Changed == other.Changed && o.On && !other.On
}

// LockdownAt returns the order that holds at a door, which is zero if there is none.
func (r Revocations) LockdownAt(door string) LockdownOrder {
	var holds LockdownOrder
	for _, order := range r.Lockdowns {
		if (order.Door == "" || order.Door == door) && order.Replaces(holds) {
			holds = order
		}
	}
	return holds
}

// Merge returns a sorted list with all that either list knows. Of two entries
// about the same thing the later holds, and of two in one version the one that shuts.
func (r Revocations) Merge(other Revocations) Revocations {
	return Revocations{
		Version: max(r.Version, other.Version), Announcement: max(r.Announcement, other.Announcement),
		People: mergeEntries(r.People, other.People, func(e Revocation) string { return e.Person }, func(a, b Revocation) Revocation {
			erased := max(a.Erased, b.Erased)
			if b.Changed > a.Changed || b.Changed == a.Changed && b.Revoked {
				a = b
			}
			a.Erased = erased
			return a
		}),
		Hands: mergeEntries(r.Hands, other.Hands, func(e HandRemoval) string { return e.Person + "\x00" + e.Hand }, func(a, b HandRemoval) HandRemoval {
			a.Changed = max(a.Changed, b.Changed)
			return a
		}),
		Cards: mergeEntries(r.Cards, other.Cards, func(e CardRevocation) string { return e.Card.String() }, func(a, b CardRevocation) CardRevocation {
			if b.Changed > a.Changed || b.Changed == a.Changed && b.Revoked {
				return b
			}
			return a
		}),
		Lockdowns: mergeEntries(r.Lockdowns, other.Lockdowns, func(e LockdownOrder) string { return e.Door }, func(a, b LockdownOrder) LockdownOrder {
			if b.Replaces(a) {
				return b
			}
			return a
		}),
		Retired: slices.Compact(slices.Sorted(slices.Values(slices.Concat(r.Retired, other.Retired)))),
	}
}

// mergeEntries sorts entries by key, and combines those that share one.
func mergeEntries[E any](a, b []E, key func(E) string, combine func(E, E) E) (merged []E) {
	all := slices.Concat(a, b)
	slices.SortFunc(all, func(a, b E) int { return strings.Compare(key(a), key(b)) })
	for _, entry := range all {
		if last := len(merged) - 1; last >= 0 && key(merged[last]) == key(entry) {
			merged[last] = combine(merged[last], entry)
		} else {
			merged = append(merged, entry)
		}
	}
	return merged
}

// Erases reports whether the entry erases a person's hands from a release or
// enrolment that was made when the list had the version madeAt. What was made
// after an erasure stays, once the person is reinstated.
func (r Revocation) Erases(madeAt uint64) bool {
	return r.Erased > madeAt || r.Revoked && r.Erased > 0 && r.Erased >= r.Changed
}

// Erases is Revocation.Erases for one of the person's hands.
func (r HandRemoval) Erases(hand string, madeAt uint64) bool {
	return r.Changed > madeAt && strings.EqualFold(r.Hand, hand)
}

// Erasures is a list's entries by person, for asking about many hands.
type Erasures struct {
	people map[string]Revocation
	hands  map[string][]HandRemoval
}

// Erasures indexes the list.
func (r Revocations) Erasures() Erasures {
	e := Erasures{map[string]Revocation{}, map[string][]HandRemoval{}}
	for _, entry := range r.People {
		e.people[entry.Person] = entry
	}
	for _, entry := range r.Hands {
		e.hands[entry.Person] = append(e.hands[entry.Person], entry)
	}
	return e
}

// Of returns a person's entry, which is zero if there is none.
func (e Erasures) Of(person string) Revocation { return e.people[person] }

// Revoked reports whether a person is revoked.
func (e Erasures) Revoked(person string) bool { return e.people[person].Revoked }

// Covers reports whether any entry erases the hand. See Revocation.Erases for madeAt.
func (e Erasures) Covers(person, hand string, madeAt uint64) bool {
	return e.people[person].Erases(madeAt) || slices.ContainsFunc(e.hands[person], func(r HandRemoval) bool { return r.Erases(hand, madeAt) })
}
