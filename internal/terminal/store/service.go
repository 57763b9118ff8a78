package store

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"veind/internal/access"
	"veind/internal/protocol/release"
	"veind/internal/protocol/wire"
	"veind/model"
)

// local is what was given at the door.
type local struct {
	people      map[string]record
	unreadable  map[string]error // by file name
	ownRules    *access.Rules
	rulesDamage error // why ownRules could not be read
	// stale holds the IDs whose files have yet to catch up with people.
	stale map[string]bool
}

// service is what is in service. Only its gallery ever changes in place.
type service struct {
	local
	serial  uint64 // rises with each swap
	version uint64 // of the release, or 0
	gallery *model.Gallery
	hands   map[string][]servedHand  // those of the gallery, by person
	cards   map[access.Card][]string // who was given each at the door, withdrawn or not
	// inConfigModel has the people of the config's model, erased or not, while that is served.
	inConfigModel map[string]bool
	localHands    int

	rules   *access.Rules // the fleet's if managed, and else ownRules
	managed bool
	policy  *access.Policy

	releaseDamage error            // why no release can be served, though one was installed
	faults        []error          // what is wrong short of that
	unfinished    error            // why maintenance failed
	erased        wire.Revocations // the fleet's list when it last succeeded
}

// servedHand is a hand in the gallery.
type servedHand struct {
	wire.HandRef
	// madeAt is the version of the fleet's list when its release or enrolment was made.
	madeAt uint64
	// released is the fingerprint of the model's hand with this label, if there
	// is one. It differs from the hand's own if an enrolment has replaced that.
	released string
}

func (l local) clone() local {
	l.people, l.unreadable, l.stale = cloneMap(l.people), cloneMap(l.unreadable), cloneMap(l.stale)
	return l
}

// put replaces a person's record. An empty one deletes it.
func (l local) put(p record) {
	l.people[p.ID] = p
	if p.empty() {
		delete(l.people, p.ID)
	}
}

// amend is put for a record that may have lost something, which maintenance then saves.
func (l local) amend(p record) {
	if p.differs(l.people[p.ID]) {
		l.put(p)
		l.stale[p.ID] = true
	}
}

// lost says why a person's file could not be read, or is nil.
func (l local) lost(id string) error {
	if len(l.unreadable) == 0 {
		return nil
	}
	return l.unreadable[personFile(id)]
}

// edit returns a copy of what is in service, to be changed and given to swap.
func (s *Store) edit() *service {
	v := *s.service.Load()
	v.local, v.hands = v.clone(), maps.Clone(v.hands)
	return &v
}

func (s *Store) swap(next *service) {
	next.serial = s.service.Load().serial + 1
	s.putInService(next)
	s.notify()
}

func (v *service) counted() *service {
	v.indexCards()
	v.localHands = 0
	for _, p := range v.people {
		v.localHands += len(p.Enrolments)
	}
	return v
}

// served returns the person's hand with a label in any letter case, which is zero if there is none.
func (v *service) served(person, label string) servedHand {
	for _, hand := range v.hands[person] {
		if strings.EqualFold(hand.Hand, label) {
			return hand
		}
	}
	return servedHand{}
}

// serve puts an enrolment in the gallery, in place of the hand with its label.
func (v *service) serve(e enrolment) error {
	person, old := e.hand.Person, v.served(e.hand.Person, e.hand.Label)
	if err := v.gallery.Put(e.hand); err != nil {
		return err
	}
	if old.Person != "" && old.Hand != e.hand.Label {
		v.gallery.RemoveHand(old.Person, old.Hand)
	}
	others := slices.DeleteFunc(slices.Clone(v.hands[person]), func(hand servedHand) bool { return hand == old })
	v.hands[person] = append(others, servedHand{release.Ref(e.hand), e.Revocations, old.released})
	return nil
}

// enrolmentsOf returns every enrolment of one hand that the door could serve:
// the model's, and the one made at the door.
func (v *service) enrolmentsOf(person, label string) (hands []wire.HandRef) {
	if released := v.served(person, label).released; released != "" {
		hands = append(hands, wire.HandRef{Person: person, Hand: label, Fingerprint: released})
	}
	for _, e := range v.people[person].Enrolments {
		if strings.EqualFold(e.hand.Label, label) {
			hands = append(hands, release.Ref(e.hand))
		}
	}
	return hands
}

// rulesFault says why the rules that should be in force are not, or is nil.
func (v *service) rulesFault() error {
	if v.managed {
		return nil
	}
	return v.rulesDamage
}

func (v *service) unreadableFault(d *denylist) error {
	if len(v.unreadable) == 0 {
		return nil
	}
	const mostNamed = 5
	names := slices.Sorted(maps.Keys(v.unreadable))
	var people []string
	for _, name := range names[:min(len(names), mostNamed)] {
		people = append(people, fmt.Sprintf("%q", cmp.Or(d.Files[name].Person, name)))
	}
	return fmt.Errorf("%d of the people enrolled here cannot be read, and are refused, among them %s (%w): restore a backup, remove them, or enrol them again with their limits",
		len(names), strings.Join(people, ", "), v.unreadable[names[0]])
}

// handsOf finds a person's hands among those that Gallery.Hands gave.
func handsOf(sorted []model.Hand, person string) []model.Hand {
	first, _ := slices.BinarySearchFunc(sorted, person, func(hand model.Hand, person string) int { return cmp.Compare(hand.Person, person) })
	last := first
	for last < len(sorted) && sorted[last].Person == person {
		last++
	}
	return sorted[first:last]
}
