package manager

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"veind/internal/access"
	"veind/internal/fleet/database"
	"veind/internal/fleet/rollout"
	"veind/internal/fleet/roster"
)

// PersonForm is a person's details as an operator types them.
type PersonForm struct {
	Name   string   `json:"name,omitempty"`
	Groups []string `json:"groups,omitempty"`
	// Doors is nil for no limit, and empty for no door.
	Doors    []string `json:"doors,omitzero"`
	Schedule string   `json:"schedule,omitempty"`
	// ValidFrom and ValidUntil are read by access.ParseDateAt, in the site's zone.
	ValidFrom  string `json:"valid_from,omitempty"`
	ValidUntil string `json:"valid_until,omitempty"`
	DuressHand string `json:"duress_hand,omitempty"`
	// Credentials is a change, so that a form need not hold what must stay secret.
	Credentials CredentialChange `json:"-"`
}

// Form returns the form that changes nothing.
func (p Person) Form() PersonForm {
	return PersonForm{p.Name, p.Groups, p.Doors, string(p.Schedule), string(p.ValidFrom), string(p.ValidUntil), p.DuressHand, CredentialChange{}}
}

// fill returns a person's details with those of a form, or an *access.FieldError.
func (s site) fill(p access.Person, form PersonForm) (access.Person, error) {
	old := p
	var doorsErr, fromErr, untilErr error
	p.Name, p.Groups = strings.Join(strings.Fields(form.Name), " "), names(form.Groups)
	p.Schedule, p.DuressHand = access.Schedule(strings.TrimSpace(form.Schedule)), strings.TrimSpace(form.DuressHand)
	p.Doors, doorsErr = s.doors(form.Doors, old.Doors)
	p.ValidFrom, fromErr = s.date(form.ValidFrom, old.ValidFrom)
	p.ValidUntil, untilErr = s.date(form.ValidUntil, old.ValidUntil)
	p, credentialsErr := s.applyCredentials(p, form.Credentials)
	return p, cmp.Or(credentialsErr, doorsErr, access.InField("valid_from", fromErr), access.InField("valid_until", untilErr), s.rules.CheckPerson(p))
}

// names drops blanks and repeats from a list, which stays nil only if it was.
func names(typed []string) []string {
	kept := typed[:0:0]
	for _, name := range typed {
		if name = strings.TrimSpace(name); name != "" && !containsFold(kept, name) {
			kept = append(kept, name)
		}
	}
	return kept
}

func containsFold(list []string, name string) bool {
	return slices.ContainsFunc(list, func(other string) bool { return strings.EqualFold(other, name) })
}

// doors refuses a door that is new to the list and not in the fleet.
func (s site) doors(typed, before []string) ([]string, error) {
	doors := names(typed)
	for _, door := range doors {
		if _, ok := s.state.Doors[door]; !ok && !containsFold(before, door) && !containsFold(s.state.DoorNames(), door) {
			return nil, access.Invalid("doors", "the fleet has no door %q", door)
		}
	}
	return doors, nil
}

// date gives a new time its offset if the site has no zone, since a door's own
// zone may differ from the operator's.
func (s site) date(text string, before access.Date) (access.Date, error) {
	date, err := access.ParseDateAt(text, s.now)
	if date != before && date.HasTime() && s.rules.Timezone == "" {
		date = access.ExactDate(date.Start(s.now.Location()).In(s.now.Location()))
	}
	return date, err
}

// changePerson saves what change makes of a stored person, and returns the result.
func (m *Manager) changePerson(ctx context.Context, id string, change func(site, *database.Person) error) (Person, error) {
	err := m.updateSite(ctx, func(tx *database.Tx, s site) error {
		p, err := tx.Person(id)
		if err != nil {
			return err
		}
		if err := change(s, &p); err != nil {
			return err
		}
		return tx.SavePerson(p)
	})
	if err != nil {
		return Person{}, err
	}
	return m.Person(ctx, id)
}

// AddPerson adds someone by hand. A roster that lacks them leaves them alone.
func (m *Manager) AddPerson(ctx context.Context, id string, form PersonForm) (Person, error) {
	id = strings.TrimSpace(id)
	if err := access.CheckName(id); err != nil {
		return Person{}, access.InField("id", err)
	}
	err := m.updateSite(ctx, func(tx *database.Tx, s site) error {
		if other, err := tx.Person(id); !errors.Is(err, database.ErrNotFound) {
			return cmp.Or(err, access.Invalid("id", "the ID %q is taken, by %s (%s)", id, cmp.Or(other.Name, id), s.standing(other)))
		}
		details, err := s.fill(access.Person{}, form)
		if err != nil {
			return err
		}
		return tx.SavePerson(database.Person{ID: id, Person: details, Listed: true})
	})
	if err != nil {
		return Person{}, err
	}
	return m.Person(ctx, id)
}

// ChangePerson replaces a person's details. It fails with database.ErrStale
// unless revision is that of the Person from which the form was filled.
func (m *Manager) ChangePerson(ctx context.Context, id string, revision int64, form PersonForm) (Person, error) {
	return m.changePerson(ctx, id, func(s site, p *database.Person) (err error) {
		p.Revision = revision
		if p.Person, err = s.fill(p.Person, form); err == nil && p.Visit != nil {
			err = checkVisit(p.Person)
		}
		return err
	})
}

// RecordConsent notes that a person has agreed to the use of their hand.
func (m *Manager) RecordConsent(ctx context.Context, id, note string) (Person, error) {
	note, err := optionalText("note", note)
	if err != nil {
		return Person{}, err
	}
	return m.changePerson(ctx, id, func(s site, p *database.Person) error {
		p.Consent = s.consent(ctx, note)
		return nil
	})
}

func (s site) consent(ctx context.Context, note string) *database.Consent {
	return &database.Consent{Time: s.now.UTC().Truncate(time.Second), By: database.ActorOf(ctx).Name, Note: note}
}

func optionalText(field, text string) (string, error) {
	if text = strings.Join(strings.Fields(text), " "); text == "" {
		return "", nil
	}
	return text, access.InField(field, access.CheckName(text))
}

// WithdrawConsent erases a person's hands, as Erase does, and keeps their details.
func (m *Manager) WithdrawConsent(ctx context.Context, id string) (rollout.Goal, error) {
	if _, err := m.Person(ctx, id); err != nil {
		return nil, err
	}
	return m.eraseThen(ctx, []string{id}, func(tx *database.Tx, _ site) error {
		p, err := tx.Person(id)
		if err != nil {
			return err
		}
		p.Consent = nil
		return tx.SavePerson(p)
	})
}

// eraseThen makes a change once an erasure is on record, even if the doors have yet to hear of it.
func (m *Manager) eraseThen(ctx context.Context, people []string, change func(*database.Tx, site) error) (rollout.Goal, error) {
	goal, err := m.Erase(ctx, people...)
	return goal, errors.Join(err, m.updateSite(context.WithoutCancel(ctx), func(tx *database.Tx, s site) error {
		if slices.ContainsFunc(people, func(id string) bool { return !s.state.Erased(id) }) {
			return nil
		}
		return change(tx, s)
	}))
}

// checkRemoval fails for an ID that the site lacks, and with a *roster.MassRemovalError unless confirmed.
func (m *Manager) checkRemoval(ctx context.Context, confirmed bool, people []string) error {
	return m.viewSite(ctx, func(tx *database.Tx, s site) error {
		var losing []string
		for _, id := range slices.Compact(slices.Sorted(slices.Values(people))) {
			p, err := tx.Person(id)
			if err != nil {
				return err
			}
			if s.standing(p) == Active {
				losing = append(losing, id)
			}
		}
		active, err := tx.CountPeople(s.filter(Active))
		if err != nil || confirmed {
			return err
		}
		return roster.CheckRemoval(losing, active)
	})
}

// Dismiss is Revoke for people whom the site has. Many at once need confirming.
func (m *Manager) Dismiss(ctx context.Context, confirmed bool, people ...string) (rollout.Goal, error) {
	if err := m.checkRemoval(ctx, confirmed, people); err != nil {
		return nil, err
	}
	return m.Revoke(ctx, people...)
}

// ErasePeople is Erase for people whom the site has, and deletes their details
// too. Events and the audit trail keep their names for the retention period.
func (m *Manager) ErasePeople(ctx context.Context, confirmed bool, people ...string) (rollout.Goal, error) {
	if err := m.checkRemoval(ctx, confirmed, people); err != nil {
		return nil, err
	}
	goal, err := m.eraseThen(ctx, people, func(tx *database.Tx, _ site) (err error) {
		for _, id := range people {
			err = errors.Join(err, tx.DeletePerson(id))
		}
		return err
	})
	return goal, errors.Join(err, m.db.Scrub(ctx))
}

// Readmit undoes a dismissal, an erasure or a roster's removal. The goal is nil
// if the person was not revoked, for then the next release lets them in.
func (m *Manager) Readmit(ctx context.Context, id string) (rollout.Goal, error) {
	p, err := m.changePerson(ctx, id, func(_ site, p *database.Person) error {
		p.Listed = p.Listed || p.Visit == nil // a visitor needs a new visit
		return nil
	})
	if err != nil || !p.revoked {
		return nil, err
	}
	return m.Reinstate(ctx, id)
}
