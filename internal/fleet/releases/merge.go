package releases

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"veind/internal/access"
	"veind/internal/fleet/database"
	"veind/internal/protocol/release"
	"veind/model"
)

// merger adds the collected hands to a release, and their limits to its rules.
type merger struct {
	*Catalog
	next *release.Contents
	// arrivals are the hands that were added or held back.
	arrivals []Arrival
	// revision is that of the latest enrolment seen.
	revision int64
	// What the release's transaction must record.
	settled, replaced, applied []string
	narrowed                   map[string]bool
}

// merge leaves the model's filters as they are. Of the enrolments of one hand
// the newest counts, and it takes the place of the model's.
func (m *merger) merge(tx *database.Tx, all []enrolment) (err error) {
	erasures := m.state.Revocations.Erasures()
	all = slices.DeleteFunc(all, func(e enrolment) bool { return erasures.Covers(e.Person, e.Hand, e.listVersion) })
	newest := map[handKey]enrolment{}
	for _, e := range all {
		newest[keyOf(e.Person, e.Hand)] = e
		m.revision = max(m.revision, e.revision)
	}
	present := m.removeOlder(newest)
	for _, e := range all {
		key := keyOf(e.Person, e.Hand)
		switch {
		case newest[key].id != e.id:
			m.replaced = append(m.replaced, e.id)
		case !present[key]:
			if e.HeldBack, err = m.add(tx, e); err != nil {
				return err
			}
			m.arrivals = append(m.arrivals, e.Arrival)
		}
		if e.HeldBack == "" || e.settled {
			m.settle(e)
		}
	}
	return nil
}

// removeOlder takes out the hands that were enrolled again or lack their limits, and returns those whose newest enrolment is in.
func (m *merger) removeOlder(newest map[handKey]enrolment) (present map[handKey]bool) {
	present = map[handKey]bool{}
	gallery := m.next.Gallery
	for _, hand := range gallery.Hands() {
		key := keyOf(hand.Person, hand.Label)
		switch e, collected := newest[key]; {
		case !collected:
		case e.fingerprint == hand.Fingerprint() && e.Hand == hand.Label && !m.lacksLimits(e):
			present[key] = true
		case e.settings == gallery.Settings(): // or the model was trained anew, and only its own hand can match
			gallery.RemoveHand(hand.Person, hand.Label)
		}
	}
	return present
}

// lacksLimits reports whether a listed person's details cannot take an enrolment's limits.
func (m *merger) lacksLimits(e enrolment) bool {
	_, listed := m.next.Rules.People[e.Person]
	_, err := m.narrow(e)
	return listed && err != nil
}

// add puts a hand into the gallery, or says why it is held back.
func (m *merger) add(tx *database.Tx, e enrolment) (heldBack string, err error) {
	if _, err := m.narrow(e); err != nil {
		return err.Error(), nil //nolint:nilerr // it is the reason
	}
	if e.settings != m.next.Gallery.Settings() {
		return "the door's pipeline settings are not the model's", nil
	}
	encoded, err := m.readHand(tx, e)
	if err != nil || encoded == nil {
		return "a later enrolment replaced it, and was then dropped", err
	}
	var hand model.Hand
	if err := hand.UnmarshalBinary(encoded); err != nil {
		return "", err
	}
	if err := m.next.Gallery.Add(hand); err != nil {
		return err.Error(), nil //nolint:nilerr // it is the reason
	}
	return "", nil
}

// settle has the enrolment's door delete its copy, and its limits hold at every door.
func (m *merger) settle(e enrolment) {
	m.next.Settled = append(m.next.Settled, e.settledHand())
	if !e.settled {
		m.settled = append(m.settled, e.id)
	}
	if person, err := m.narrow(e); err == nil && !e.applied {
		m.next.Rules.People[e.Person], m.narrowed[e.Person] = person, true
		m.applied = append(m.applied, e.id)
	}
}

// narrow returns a person's details with the limits given at the door, or why both cannot hold.
func (m *merger) narrow(e enrolment) (access.Person, error) {
	rules, limits := m.next.Rules, e.limits
	p, listed := rules.People[e.Person]
	switch {
	case !listed:
		return p, errors.New("the roster has no row for it")
	case e.applied:
		return p, nil
	case conflicts(p.Schedule, limits.Schedule):
		return p, fmt.Errorf("it was enrolled with the schedule %q, and the roster has %q", limits.Schedule, p.Schedule)
	case conflicts(p.DuressHand, limits.DuressHand):
		return p, fmt.Errorf("it was enrolled with the duress hand %q, and the roster has %q", limits.DuressHand, p.DuressHand)
	}
	p.Schedule, p.DuressHand = cmp.Or(p.Schedule, limits.Schedule), cmp.Or(p.DuressHand, limits.DuressHand)
	zone, err := rules.Zone()
	if err != nil {
		return p, err
	}
	if limits.ValidFrom.Start(zone).After(p.ValidFrom.Start(zone)) {
		p.ValidFrom = limits.ValidFrom
	}
	if p.ValidUntil == "" || limits.ValidUntil != "" && limits.ValidUntil.End(zone).Before(p.ValidUntil.End(zone)) {
		p.ValidUntil = limits.ValidUntil
	}
	// A list of doors would let in someone who has none.
	if limits.Doors != nil && rules.HasDoors(p) {
		p.Doors = slices.DeleteFunc(slices.Clone(limits.Doors), func(door string) bool { return p.Doors != nil && !containsFold(p.Doors, door) })
	}
	if err := rules.CheckPerson(p); err != nil {
		return p, fmt.Errorf("the limits that it was enrolled with do not fit the roster: %w", err)
	}
	return p, nil
}

func conflicts[T ~string](a, b T) bool {
	return a != "" && b != "" && !strings.EqualFold(string(a), string(b))
}

func containsFold(names []string, name string) bool {
	return slices.ContainsFunc(names, func(other string) bool { return strings.EqualFold(other, name) })
}

// commit records the merge. From then on the limits are the fleet's, for an operator to change.
func (m *merger) commit(tx *database.Tx) error {
	for _, id := range slices.Sorted(maps.Keys(m.narrowed)) {
		person, err := tx.Person(id)
		if err != nil {
			return err
		}
		person.Person = m.next.Rules.People[id]
		if err := tx.SavePerson(person); err != nil {
			return err
		}
	}
	const chosen = " AND id IN (SELECT value FROM json_each(?))"
	return errors.Join(
		tx.Exec("UPDATE enrolments SET settled = 1 WHERE NOT settled"+chosen, database.JSON(m.settled)),
		tx.Exec("UPDATE enrolments SET limits_applied = 1 WHERE NOT limits_applied"+chosen, database.JSON(m.applied)),
		tx.Exec("UPDATE enrolments SET sealed = NULL WHERE sealed IS NOT NULL"+chosen, database.JSON(m.replaced)),
	)
}
