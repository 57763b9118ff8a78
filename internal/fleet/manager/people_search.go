package manager

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"veind/internal/access"
	"veind/internal/fleet/database"
)

// Standing is where a person stands with the site.
type Standing string

// The standings.
const (
	// Active people are in the rules, and not revoked. Their limits may still keep them out.
	Active Standing = "active"
	// Dismissed people are revoked.
	Dismissed Standing = "dismissed"
	// Erased people are revoked, and their hands deleted.
	Erased Standing = "erased"
	// Left are those whom a roster removed, and visitors whose visit is over.
	Left Standing = "left"
)

// Person is someone whom the site knows, as they stand now. It holds no PIN's hash.
type Person struct {
	database.Person
	Standing Standing `json:"standing"`
	// FromRoster says that imports keep their details.
	FromRoster bool `json:"from_roster"`
	// Hands are the labels of their hands.
	Hands        []string `json:"hands"`
	PINSet       bool     `json:"pin_set"`
	DuressPINSet bool     `json:"duress_pin_set"`
	// RevokedCards are those of their cards that open nothing.
	RevokedCards []access.Card `json:"revoked_cards,omitempty"`
	// Denied is empty if the rules let them in at some door now, and else says why not.
	Denied access.Reason `json:"denied,omitempty"`

	revoked bool
}

// HasCredential reports whether they have a hand, or a card that is not revoked.
func (p Person) HasCredential() bool { return len(p.Hands) > 0 || len(p.Cards) > len(p.RevokedCards) }

// HasOnlyCards reports whether they lack a hand and a PIN, one of which a door asks for by default.
func (p Person) HasOnlyCards() bool { return p.HasCredential() && len(p.Hands) == 0 && !p.PINSet }

// PeopleQuery chooses a page of people. The zero PeopleQuery is the first of all.
type PeopleQuery struct {
	// Search holds words that must all be in the name or the ID.
	Search   string
	Group    string
	Standing Standing
	// Visitors, if set, chooses visitors or the others.
	Visitors *bool
	// Limit is as in database.Page.
	Offset, Limit int
}

// PeoplePage is a page of people in order of name, and how many the query matches in all.
type PeoplePage struct {
	People []Person `json:"people"`
	Total  int      `json:"total"`
}

func (s site) standing(p database.Person) Standing {
	switch {
	case !p.Listed:
		return Left
	case s.state.Erased(p.ID):
		return Erased
	case s.state.Standing(p.ID).Revoked:
		return Dismissed
	}
	return Active
}

// filter selects the people with a standing.
func (s site) filter(standing Standing) database.PeopleFilter {
	dismissed, erased := []string{}, []string{}
	for _, entry := range s.state.Revocations.People {
		if s.state.Erased(entry.Person) {
			erased = append(erased, entry.Person)
		} else if entry.Revoked {
			dismissed = append(dismissed, entry.Person)
		}
	}
	return map[Standing]database.PeopleFilter{
		Active:    {Listed: new(true), Except: slices.Concat(dismissed, erased)},
		Dismissed: {Listed: new(true), Only: dismissed},
		Erased:    {Listed: new(true), Only: erased},
		Left:      {Listed: new(false)},
	}[standing]
}

func (s site) selection(q PeopleQuery) database.PeopleFilter {
	filter := s.filter(q.Standing)
	filter.Search, filter.Group, filter.Visitor = q.Search, q.Group, q.Visitors
	return filter
}

// EachPerson is People for all the pages, from one snapshot.
func (m *Manager) EachPerson(ctx context.Context, q PeopleQuery, use func(Person)) error {
	return m.viewSite(ctx, func(tx *database.Tx, s site) error {
		var page []database.Person
		flush := func() error {
			people, err := s.describe(page...)
			for _, p := range people {
				use(p)
			}
			page = page[:0]
			return err
		}
		err := tx.EachPerson(s.selection(q), func(p database.Person) error {
			if page = append(page, p); len(page) == database.MaxLimit {
				return flush()
			}
			return nil
		})
		if err != nil {
			return err
		}
		return flush()
	})
}

// People searches the people.
func (m *Manager) People(ctx context.Context, q PeopleQuery) (page PeoplePage, err error) {
	limit, err := database.PageSize(q.Limit)
	switch {
	case err != nil:
		return page, err
	case q.Offset < 0:
		return page, access.Invalid("offset", "an offset cannot be negative")
	case !slices.Contains([]Standing{"", Active, Dismissed, Erased, Left}, q.Standing):
		return page, access.Invalid("standing", "%q is none of active, dismissed, erased and left", q.Standing)
	}
	err = m.viewSite(ctx, func(tx *database.Tx, s site) error {
		stored, total, err := tx.FindPeople(s.selection(q), q.Offset, limit)
		if err != nil {
			return err
		}
		page.Total = total
		page.People, err = s.describe(stored...)
		return err
	})
	return page, err
}

// Person returns one person, or an error that wraps database.ErrNotFound.
func (m *Manager) Person(ctx context.Context, id string) (person Person, err error) {
	err = m.viewSite(ctx, func(tx *database.Tx, s site) error {
		stored, err := tx.Person(id)
		if err != nil {
			return err
		}
		described, err := s.describe(stored)
		if err == nil {
			person = described[0]
		}
		return err
	})
	return person, err
}

func (s site) describe(stored ...database.Person) ([]Person, error) {
	policy, policyErr := s.policy(stored...)
	hands, handsErr := s.hands()
	if err := errors.Join(policyErr, handsErr); err != nil {
		return nil, err
	}
	distinct := s.distinctDoors()
	people := make([]Person, len(stored))
	for i, p := range stored {
		doors := distinct
		if len(p.Doors) > 0 {
			doors = p.Doors
		}
		people[i] = Person{
			Person: p, Standing: s.standing(p), FromRoster: p.Imported != nil, Hands: append([]string{}, hands[p.ID]...),
			Denied: s.deniedEverywhere(policy, p.ID, doors), revoked: s.state.Standing(p.ID).Revoked,
			PINSet: p.PIN != "", DuressPINSet: p.DuressPIN != "",
		}
		people[i].PIN, people[i].DuressPIN = "", ""
		for _, card := range p.Cards {
			if s.state.Revocations.CardRevoked(card) {
				people[i].RevokedCards = append(people[i].RevokedCards, card)
			}
		}
	}
	return people, nil
}

// policy returns the rules as they bear on some people.
func (s site) policy(people ...database.Person) (*access.Policy, error) {
	rules := *s.rules
	rules.People = map[string]access.Person{}
	for _, p := range people {
		if p.Listed {
			rules.People[p.ID] = p.Person
		}
	}
	return access.NewPolicy(&rules, "")
}

func (s site) decide(policy *access.Policy, id, door string) access.Decision {
	return policy.AtDoor(door).Decide(
		access.Request{Person: id, Time: s.now, ClockTrusted: true},
		access.State{Lockdown: s.state.Revocations.LockdownAt(door).On, Removed: s.state.Standing(id).Revoked},
	)
}

// distinctDoors returns one door of each set that the groups and lockdowns treat
// alike, so that a page of people need not try a thousand doors for each.
func (s site) distinctDoors() []string {
	groupsAt := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(s.rules.Groups)) {
		for _, door := range s.rules.Groups[name].Doors {
			groupsAt[strings.ToLower(door)] += name + "\n"
		}
	}
	type treatment struct {
		groups   string
		lockdown bool
	}
	one := map[treatment]string{}
	for _, door := range s.state.DoorNames() {
		one[treatment{groupsAt[strings.ToLower(door)], s.state.Revocations.LockdownAt(door).On}] = door
	}
	return slices.Sorted(maps.Values(one))
}

// deniedEverywhere returns "" if one of the doors admits the person, and else the most telling reason.
func (s site) deniedEverywhere(policy *access.Policy, id string, doors []string) access.Reason {
	if len(doors) == 0 {
		return s.decide(policy, id, "").Reason
	}
	reason := access.WrongDoor
	for _, door := range doors {
		switch decision := s.decide(policy, id, door); {
		case decision.Allowed:
			return ""
		case decision.Reason != access.WrongDoor:
			reason = decision.Reason
		}
	}
	return reason
}

// DoorAccess is whether a person may use one door.
type DoorAccess struct {
	Door    string        `json:"door"`
	Allowed bool          `json:"allowed"`
	Reason  access.Reason `json:"reason,omitempty"`
}

// Access says what each door, once it has caught up, decides for a person now.
func (m *Manager) Access(ctx context.Context, id string) (doors []DoorAccess, err error) {
	err = m.viewSite(ctx, func(tx *database.Tx, s site) error {
		stored, err := tx.Person(id)
		if err != nil {
			return err
		}
		policy, err := s.policy(stored)
		if err != nil {
			return err
		}
		doors = make([]DoorAccess, len(s.state.Doors))
		for i, door := range s.state.DoorNames() {
			decision := s.decide(policy, id, door)
			doors[i] = DoorAccess{door, decision.Allowed, decision.Reason}
		}
		return nil
	})
	return doors, err
}
