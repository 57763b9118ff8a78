package store

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"maps"
	"reflect"
	"slices"
	"strings"

	"veind/internal/access"
	"veind/internal/protocol/release"
	"veind/model"
)

// Why a person or the rules cannot be changed.
var (
	ErrRemoved = errors.New("this person is removed")
	ErrManaged = errors.New("the fleet's release decides this, and a door can only add limits: change it there and push a new release")
)

// Change returns a person's new details, given those they have. A nil Change keeps them.
type Change func(access.Person) access.Person

// Enrol saves a hand and puts it in service, in place of the person's hand
// with the same label, and makes the change in the same step.
func (s *Store) Enrol(hand model.Hand, change Change) error {
	if err := s.lock(); err != nil {
		return err
	}
	defer s.unlock()
	v, d := s.edit(), s.denylist.now()
	p, rules, err := s.plan(v, hand.Person, change)
	if err != nil {
		return err
	}
	p.drop(func(e enrolment) bool {
		return p.Settings != v.gallery.Settings() || strings.EqualFold(e.hand.Label, hand.Label)
	})
	e := enrolment{ID: rand.Text(), Time: s.options.Now(), Revocations: d.List.Version, Replaces: v.served(hand.Person, hand.Label).released, hand: hand}
	p.Settings, p.Enrolments = v.gallery.Settings(), append(p.Enrolments, e)
	switch {
	case len(p.Enrolments) > maxHandsEach:
		return fmt.Errorf("a person can have at most %d hands: replace or remove one", maxHandsEach)
	case v.gallery.Len() >= model.MaxHands:
		return fmt.Errorf("the door is full, at %d hands: remove someone first", model.MaxHands)
	}
	if err := v.gallery.Check(hand); err != nil {
		return err
	}
	// The very same pictures may be enrolled again after their removal.
	s.denylist.change(func(d *denylist) {
		if key := handKey(release.Ref(hand)); d.RemovedHands[key] {
			delete(d.RemovedHands, key)
			d.ChangeKey = nil
		}
	})
	defer s.sweepOrWake()
	if err := s.save(v, p, rules); err != nil {
		return err
	}
	err = v.serve(e)
	s.swap(v)
	s.learned.apply(v.gallery)
	if s.eraseLearned() != nil {
		s.wake.Send()
	}
	return err
}

// SetDetails changes a person's details.
func (s *Store) SetDetails(id string, change Change) error {
	if err := s.lock(); err != nil {
		return err
	}
	defer s.unlock()
	v := s.edit()
	p, rules, err := s.planDetails(v, id, change)
	if err != nil {
		return err
	}
	defer s.sweepOrWake()
	if err := s.save(v, p, rules); err != nil {
		return err
	}
	s.swap(v)
	return nil
}

// planDetails is plan for a change that brings no hand.
func (s *Store) planDetails(v *service, id string, change Change) (record, *access.Rules, error) {
	if err := v.lost(id); err != nil {
		return record{}, nil, fmt.Errorf("this person's file cannot be read (%w): enrol them again, or restore a backup", err)
	}
	p, rules, err := s.plan(v, id, change)
	if old := v.people[id]; err == nil && v.managed && len(p.details().Groups) > 0 && !slices.Equal(p.Details.Groups, old.details().Groups) {
		err = ErrManaged
	}
	return p, rules, err
}

// CheckChange says why Enrol would refuse this person or this change.
func (s *Store) CheckChange(id string, change Change) error {
	_, _, err := s.plan(s.service.Load(), id, change)
	return err
}

// plan returns a person's record with the change made, and the door's own
// rules if their entry there must change too.
func (s *Store) plan(v *service, id string, change Change) (record, *access.Rules, error) {
	d := s.denylist.now()
	if err := cmp.Or(access.CheckName(id), d.damage, s.key.Load().writable(), v.rulesFault()); err != nil {
		return record{}, nil, err
	}
	if d.bars(id) {
		return record{}, nil, ErrRemoved
	}
	p := v.people[id].withoutErased(d, false)
	if p.empty() {
		p = record{ID: id, Settings: v.gallery.Settings(), Revocations: d.List.Version}
	}
	p.Format = format
	held, listed := v.details(p.Details, id)
	if change == nil {
		return p, nil, nil
	}
	wanted := change(held)
	if reflect.DeepEqual(wanted, held) {
		return p, nil, nil
	}
	if err := v.policy.Rules().CheckPerson(wanted); err != nil {
		return p, nil, err
	}
	if !listed {
		p.setDetails(wanted)
		return p, nil, nil
	}

	p.setDetails(changedLimits(p.details(), held, wanted, v.managed))
	effect, _ := v.details(p.Details, id)
	switch {
	case reflect.DeepEqual(effect, wanted):
		return p, nil, nil
	case !v.managed:
		rules := *v.ownRules
		rules.People = maps.Clone(rules.People)
		rules.People[id] = wanted
		return p, &rules, nil
	case !reflect.DeepEqual(effect, held) && reflect.DeepEqual(effect, wanted.OrLimitsOf(v.rules.People[id])):
		return p, nil, nil // a limit of the door's was cleared, which leaves the fleet's
	}
	return p, nil, ErrManaged
}

// changedLimits returns what a record keeps of someone whom the rules list:
// only the limits that were given at the door, earlier or by this change.
func changedLimits(earlier, before, after access.Person, withDoors bool) access.Person {
	limits := access.Person{
		Doors:      earlier.Doors,
		Schedule:   ifChanged(before.Schedule, after.Schedule, earlier.Schedule),
		ValidFrom:  ifChanged(before.ValidFrom, after.ValidFrom, earlier.ValidFrom),
		ValidUntil: ifChanged(before.ValidUntil, after.ValidUntil, earlier.ValidUntil),
		DuressHand: ifChanged(before.DuressHand, after.DuressHand, earlier.DuressHand),
	}
	if withDoors && !reflect.DeepEqual(before.Doors, after.Doors) {
		limits.Doors = after.Doors
	}
	return limits
}

func ifChanged[T comparable](before, after, otherwise T) T {
	if after != before {
		return after
	}
	return otherwise
}

// save commits a record and any new rules, and puts both in v.
func (s *Store) save(v *service, p record, rules *access.Rules) error {
	v.put(p)
	delete(v.unreadable, personFile(p.ID))
	return s.commit(func(b *batch) error {
		if rules != nil {
			if err := s.saveRules(b, v, rules); err != nil {
				return err
			}
		}
		return b.saveRecord(p)
	})
}

// sweepOrWake deletes the files that a commit replaced, or leaves that to Run.
func (s *Store) sweepOrWake() {
	if s.sweep() != nil {
		s.wake.Send()
	}
}

// SetRules replaces the door's own rules. With nil there are none.
func (s *Store) SetRules(rules *access.Rules) error {
	if err := s.lock(); err != nil {
		return err
	}
	defer s.unlock()
	if v := s.service.Load(); v.managed {
		return ErrManaged
	} else if len(v.stale) > 0 {
		// Details that the old rules took over must not come back from a stale file.
		if err := s.maintain(); err != nil {
			return err
		}
	}
	defer s.maintain() //nolint:errcheck // a failure shows in Status, and Run tries again
	v := s.edit()
	before := v.policy.Rules()
	if err := v.checkRulesCards(rules, s.denylist.now()); err != nil {
		return err
	}
	if err := s.commit(func(b *batch) error { return s.saveRules(b, v, rules) }); err != nil {
		return err
	}
	s.denylist.change(func(d *denylist) { d.followRules(before, v.policy.Rules(), v.people) })
	s.swap(v)
	return nil
}

// saveRules adds the door's own rules to a batch, and applies them to v.
func (s *Store) saveRules(b *batch, v *service, rules *access.Rules) error {
	v.ownRules, v.rulesDamage = rules, nil
	if err := v.setRules(s.options.Door, rules); err != nil {
		return err
	}
	return b.saveRules(rules)
}

func (b *batch) saveRules(rules *access.Rules) error {
	if rules == nil {
		b.remove(rulesFile)
		return nil
	}
	return b.seal(rulesFile, func(w io.Writer) error { return writeHeader(w, rules) })
}
