package roster

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"reflect"
	"slices"
	"time"

	"veind/internal/access"
	"veind/model"
)

// Why a person or the rules cannot be changed.
var (
	ErrRemoved = errors.New("this person is removed")
	ErrManaged = errors.New("the fleet's release decides this: change it there and push a new release")
)

// Entry is all that the roster knows of a person.
type Entry struct {
	ID      string
	Details access.Person
	// Managed says that the details are those of the fleet's release.
	Managed bool
	// Removed is by this door, and Revoked by the fleet.
	Removed, Revoked bool
	// Hands are those in service, and Local those enrolled here that no release holds yet.
	Hands, Local []model.Hand
}

// People returns everyone who has a hand, details or a removal, by ID.
func (r *Roster) People() []Entry {
	s, g := r.service.Load(), r.guard.now()
	hands := s.gallery.Hands()
	ids := slices.Collect(maps.Keys(s.people))
	ids = slices.AppendSeq(ids, maps.Keys(s.policy.Rules().People))
	ids = slices.AppendSeq(ids, maps.Keys(g.Removed))
	for id, entry := range g.Fleet {
		if entry.Revoked {
			ids = append(ids, id)
		}
	}
	for _, hand := range hands {
		ids = append(ids, hand.Person)
	}
	slices.Sort(ids)
	ids = slices.Compact(ids)
	entries := make([]Entry, len(ids))
	for i, id := range ids {
		entries[i] = s.entry(id, hands, g)
	}
	return entries
}

// Person returns the entry of an ID, and whether People would hold it.
func (r *Roster) Person(id string) (Entry, bool) {
	s := r.service.Load()
	entry := s.entry(id, s.gallery.Hands(), r.guard.now())
	_, enrolled := s.people[id]
	_, listed := s.policy.Rules().People[id]
	return entry, enrolled || listed || entry.Removed || entry.Revoked || len(entry.Hands) > 0
}

func (s *service) entry(id string, hands []model.Hand, g *guard) Entry {
	entry := Entry{ID: id, Removed: g.Removed[id], Revoked: g.Fleet[id].Revoked, Hands: handsOf(hands, id), Local: s.people[id].hands}
	entry.Details, entry.Managed = s.details(id)
	return entry
}

func (s *service) details(id string) (details access.Person, managed bool) {
	details, listed := s.policy.Person(id, s.people[id].Details)
	return details, listed && s.fleetRules
}

// Enrol saves a hand and puts it in service, in place of the person's hand
// with the same label. Details, if not nil, are set in the same step.
func (r *Roster) Enrol(hand model.Hand, details *access.Person) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	s := r.edit()
	p, err := r.prepare(s, hand.Person, details)
	if err != nil {
		return err
	}
	if p.Settings != s.gallery.Settings() {
		p.Settings, p.hands = s.gallery.Settings(), nil
	}
	p.hands = append(slices.DeleteFunc(slices.Clone(p.hands), func(old model.Hand) bool { return old.Label == hand.Label }), hand)
	switch {
	case len(p.hands) > maxHandsEach:
		return fmt.Errorf("a person can have at most %d hands: refresh one with --replace", maxHandsEach)
	case s.gallery.Len() >= model.MaxHands:
		return fmt.Errorf("the door is full, at %d hands: remove someone first", model.MaxHands)
	}
	if err := s.gallery.Check(hand); err != nil {
		return err
	}
	if err := r.save(s, p, details); err != nil {
		return err
	}
	defer r.announce()
	return s.gallery.Put(hand)
}

// SetDetails gives a person new details.
func (r *Roster) SetDetails(id string, details access.Person) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	s := r.edit()
	p, err := r.prepare(s, id, &details)
	if err != nil {
		return err
	}
	return r.save(s, p, &details)
}

// CheckChange says why Enrol or SetDetails would refuse this person or these details.
func (r *Roster) CheckChange(id string, details *access.Person) error {
	return r.service.Load().checkChange(id, details, r.guard.now())
}

func (s *service) checkChange(id string, details *access.Person, g *guard) error {
	if err := access.CheckName(id); err != nil {
		return err
	}
	held, managed := s.details(id)
	switch {
	case g.damage != nil || s.ownDamage != nil:
		return refusal(s, g)
	case g.bars(id):
		return ErrRemoved
	case details == nil || reflect.DeepEqual(*details, held):
		return nil
	case managed:
		return ErrManaged
	}
	return s.policy.Rules().CheckPerson(*details)
}

// prepare returns the record to change.
func (r *Roster) prepare(s *service, id string, details *access.Person) (record, error) {
	g := r.guard.now()
	if err := s.checkChange(id, details, g); err != nil {
		return record{}, err
	}
	p, ok := s.people[id]
	if !ok || g.erases(id, p.Revocations) {
		p = record{ID: id, Settings: s.gallery.Settings(), Revocations: g.FleetVersion, Release: s.version}
	}
	return p, r.guard.flush()
}

// save writes a record with new details, and puts both in service. Details
// that the door's own rules list are changed there, and first, so that a power
// cut cannot leave a new hand with wider permissions than were asked for.
func (r *Roster) save(s *service, p record, details *access.Person) error {
	held, listed := s.policy.Person(p.ID, p.Details)
	switch {
	case details == nil, listed && reflect.DeepEqual(*details, held):
	case listed:
		rules := *s.ownRules
		rules.People = maps.Clone(rules.People)
		rules.People[p.ID] = *details
		if err := r.setRules(&rules); err != nil {
			return err
		}
		s, p.Details = r.edit(), duressOnly(details)
	case reflect.DeepEqual(*details, access.Person{}):
		p.Details = nil
	default:
		p.Details = details
	}
	if err := r.store.saveRecord(p); err != nil {
		return err
	}
	if s.people[p.ID] = p; p.empty() {
		delete(s.people, p.ID)
	}
	delete(s.unreadable, personFile(p.ID))
	r.swap(s)
	return nil
}

// Rules returns the rules in force, or nil. Do not change them.
func (r *Roster) Rules() *access.Rules { return r.service.Load().rules }

// Zone returns the time zone in which the rules are read.
func (r *Roster) Zone() *time.Location { return r.service.Load().policy.Zone() }

// SetRules replaces the door's own rules. With nil there are none.
func (r *Roster) SetRules(rules *access.Rules) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	s := r.service.Load()
	if s.fleetRules && s.ownDamage == nil {
		return ErrManaged
	}
	if err := errors.Join(r.store.damage, r.guard.flush()); err != nil {
		return err
	}
	// Details that the old rules took over must not come back from a stale file.
	if len(s.stale) > 0 {
		if err := r.tidy(); err != nil {
			return err
		}
	}
	if err := r.setRules(rules); err != nil {
		return err
	}
	if s.ownDamage != nil {
		return r.reload()
	}
	_ = r.tidy() // a failure shows in Status, and Run tries again
	return nil
}

func (r *Roster) setRules(rules *access.Rules) error {
	s := r.edit()
	s.ownRules = rules
	if err := s.setRules(r.options.Door, rules); err != nil {
		return err
	}
	if err := r.store.saveRules(rules); err != nil {
		return err
	}
	r.swap(s)
	return nil
}

func (s *store) saveRules(rules *access.Rules) error {
	if rules == nil {
		return s.remove(rulesFile)
	}
	return s.seal(rulesFile, func(w io.Writer) error { return writeHeader(w, rules) })
}
