package store

import (
	"iter"
	"maps"
	"slices"
	"strings"
	"time"

	"veind/internal/access"
	"veind/model"
)

// Entry is all that the store knows of a person.
type Entry struct {
	ID string
	// Details hold the hashes of PINs.
	Details access.Person
	// Managed says that the fleet's release lists the person.
	Managed bool
	// Removed is by this door, and Revoked by the fleet.
	Removed, Revoked bool
	// Hands are those in service, and Local those enrolled here that no release has settled.
	Hands, Local []model.Hand
}

// People yields everyone who has a hand, details, a removal or a lost file, by ID.
func (s *Store) People() iter.Seq[Entry] {
	v, d := s.service.Load(), s.denylist.now()
	return func(yield func(Entry) bool) {
		hands := v.gallery.Hands()
		for _, id := range sortedSet(v.ids(d)) {
			if !yield(v.entry(id, hands, d)) {
				return
			}
		}
	}
}

// Named returns the first ID of someone with a name, in any letter case, or "".
func (s *Store) Named(name string) (first string) {
	v := s.service.Load()
	try := func(id, has string) {
		if strings.EqualFold(has, name) && (first == "" || id < first) {
			first = id
		}
	}
	for id, entry := range v.policy.Rules().People {
		try(id, entry.Name)
	}
	for id, p := range v.people {
		try(id, p.details().Name)
	}
	return first
}

// IDs returns those of People, in no order and some twice, which is far quicker.
func (s *Store) IDs() []string { return s.service.Load().ids(s.denylist.now()) }

func (v *service) ids(d *denylist) []string {
	ids := slices.AppendSeq(d.barred(), maps.Keys(v.people))
	ids = slices.AppendSeq(ids, maps.Keys(v.policy.Rules().People))
	for name := range v.unreadable {
		if id := d.Files[name].Person; id != "" {
			ids = append(ids, id)
		}
	}
	return slices.AppendSeq(ids, maps.Keys(v.hands))
}

// Person returns the entry of an ID, and whether People would hold it.
func (s *Store) Person(id string) (Entry, bool) {
	v, d := s.service.Load(), s.denylist.now()
	entry := v.entry(id, v.gallery.Hands(), d)
	_, enrolled := v.people[id]
	_, listed := v.policy.Rules().People[id]
	return entry, enrolled || listed || d.bars(id) || len(entry.Hands) > 0 || v.lost(id) != nil
}

func (v *service) entry(id string, hands []model.Hand, d *denylist) Entry {
	p := v.people[id]
	details, listed := v.person(id, d)
	return Entry{
		ID: id, Details: details, Managed: listed && v.managed,
		Removed: d.Removed[id], Revoked: d.inForce.Revoked(id), Hands: handsOf(hands, id), Local: p.hands(),
	}
}

// details returns what holds for a person who was given these details at the
// door, and whether the rules list them.
func (v *service) details(given *access.Person, id string) (access.Person, bool) {
	if v.managed {
		return v.policy.Narrowed(id, given)
	}
	return v.policy.Person(id, given)
}

// Rules returns the rules in force, or nil. Do not change them.
func (s *Store) Rules() *access.Rules { return s.service.Load().rules }

// Zone returns the time zone in which the rules are read.
func (s *Store) Zone() *time.Location { return s.service.Load().policy.Zone() }
