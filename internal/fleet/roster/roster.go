// Package roster brings a list of people, and the rules that come with it, into
// the site's database. It takes a sheet's rows or a rules file, and returns the
// differences as a Plan that can then be applied, and later undone.
package roster

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"veind/internal/access"
	"veind/internal/fleet/database"
	"veind/internal/fleet/sheet"
)

// Import is what is new. What is nil stays as it is.
type Import struct {
	// Rules replace the groups, schedules and holidays. They may list the people too, unless there are Rows.
	Rules *access.Rules
	Rows  []sheet.Row

	// restoring has the details to go back to, by ID.
	restoring map[string]*access.Person
}

// Plan is what an import would change. Each list of IDs is in order.
type Plan struct {
	Added   []string `json:"added"`
	Changed []Change `json:"changed"`
	// Removed are leavers, and imported people whom the roster lacks.
	Removed []string `json:"removed"`
	// Doorless stay listed, but lose every door or get an end that has passed.
	Doorless []string `json:"doorless"`
	// LeftAlone were added by hand, and are not in the roster.
	LeftAlone []string `json:"left_alone"`
	// RulesChanged is about all but the people.
	RulesChanged bool `json:"rules_changed"`
	// Before is how many people are listed now.
	Before int `json:"before"`
	// Names gives the name of each person above who has one.
	Names map[string]string `json:"names"`
	// Next is the rules once the plan is applied.
	Next *access.Rules `json:"-"`

	old      *access.Rules
	revision int64
	saves    []database.Person
	// previous is what a later restore brings back, as savedPerson's text, and restoring what this one does.
	previous  map[string]string
	restoring map[string]*access.Person
}

// Change says in words how one person would differ.
type Change struct {
	Person string   `json:"person"`
	What   []string `json:"what"`
}

// Compare works out what an import would change. It changes nothing.
func Compare(tx *database.Tx, in Import) (*Plan, error) {
	rows, err := in.rows()
	if err != nil {
		return nil, err
	}
	old, definitionsErr := tx.Definitions()
	revision, revisionErr := tx.AccessRevision()
	if err := errors.Join(definitionsErr, revisionErr); err != nil {
		return nil, err
	}
	next := *cmp.Or(in.Rules, old)
	next.People = make(map[string]access.Person, len(rows))
	next.Holidays = slices.Compact(slices.Sorted(slices.Values(next.Holidays)))
	p := &Plan{Next: &next, old: old, revision: revision, Names: map[string]string{}, previous: map[string]string{}, restoring: in.restoring}
	p.RulesChanged = digest(old) != digest(next)

	err = tx.People(func(person database.Person) (err error) {
		row, inRoster := rows[person.ID]
		delete(rows, person.ID)
		switch {
		case inRoster:
			err = p.takeRow(person, *row)
		case rows != nil && person.Imported != nil:
			p.unlist(person)
		default:
			p.keep(person, rows != nil)
		}
		p.count(person, inRoster)
		return err
	})
	if err != nil {
		return nil, err
	}
	for _, id := range slices.Sorted(maps.Keys(rows)) {
		if err := p.takeRow(database.Person{ID: id}, *rows[id]); err != nil {
			return nil, err
		}
	}
	slices.Sort(p.Added)
	return p, p.Next.Validate()
}

// rows returns the import's people by ID, or nil if it brings none.
func (in Import) rows() (map[string]*sheet.Row, error) {
	inRules := in.Rules != nil && len(in.Rules.People) > 0
	switch {
	case inRules && in.Rows != nil:
		return nil, errors.New("both the rules and the roster list people: keep them in one")
	case !inRules && in.Rows == nil:
		return nil, nil
	}
	rows := make(map[string]*sheet.Row, len(in.Rows))
	for i, row := range in.Rows {
		rows[row.ID] = &in.Rows[i]
	}
	if inRules {
		for id, person := range in.Rules.People {
			rows[id] = &sheet.Row{ID: id, Person: person}
		}
	}
	return rows, nil
}

// count notes what a stored person had before the import.
func (p *Plan) count(person database.Person, inRoster bool) {
	if !person.Listed {
		return
	}
	p.Before++
	if person.Imported != nil || inRoster {
		p.previous[person.ID] = savedPerson{person.WithCredentialsOf(access.Person{}), *cmp.Or(person.Imported, new(access.Person))}.text()
	}
	if next, stays := p.Next.People[person.ID]; stays && hasAccess(p.old, person.Person) && !hasAccess(p.Next, next) {
		p.note(&p.Doorless, person)
	}
}

// hasAccess reports whether someone has a door, and an end that has not passed in every zone.
func hasAccess(rules *access.Rules, person access.Person) bool {
	lastZone := time.FixedZone("", -12*3600)
	return rules.HasDoors(person) && (person.ValidUntil == "" || person.ValidUntil.End(lastZone).After(time.Now()))
}

func (p *Plan) note(list *[]string, person database.Person) {
	*list = append(*list, person.ID)
	p.name(person)
}

func (p *Plan) name(person database.Person) {
	if person.Name != "" {
		p.Names[person.ID] = person.Name
	}
}

func (p *Plan) keep(person database.Person, hasRoster bool) {
	if !person.Listed {
		return
	}
	p.Next.People[person.ID] = person.Person
	if hasRoster {
		p.note(&p.LeftAlone, person)
	}
}

func (p *Plan) unlist(person database.Person) {
	if person.Listed {
		p.note(&p.Removed, person)
		person.Listed = false
		p.saves = append(p.saves, person)
	}
}

// takeRow plans for a person who has a row. From then on the roster speaks for
// them, even if they were added by hand.
func (p *Plan) takeRow(person database.Person, row sheet.Row) error {
	fail := func(err error) error {
		if row.Line == 0 {
			return fmt.Errorf("person %q: %w", row.ID, err)
		}
		return fmt.Errorf("the roster, line %d: %w", row.Line, err)
	}
	if person.Visit != nil {
		return fail(fmt.Errorf("%q is the ID of a visitor: erase the visitor first", row.ID))
	}
	before, imported := person.Person, person.Imported
	person.Imported = cmp.Or(imported, new(access.Person))
	if row.Left {
		p.unlist(person)
		return nil
	}
	person.Person = merge(before, *person.Imported, row.Person)
	if earlier, ok := p.restoring[row.ID]; ok {
		person.Person = earlier.WithCredentialsOf(person.Person)
	}
	if err := p.Next.CheckPerson(person.Person); err != nil {
		return fail(err)
	}
	if row.Unterminated && losesLimit(before, person.Person) {
		return fail(errors.New("the last row drops a limit and has no line end, so the file may be cut short: if it is whole, end the line"))
	}
	if row.Unterminated && shortensCard(before, person.Person) {
		return fail(errors.New("the last row has only the start of a card's number and no line end, so the file may be cut short: if it is whole, end the line"))
	}
	p.Next.People[person.ID] = person.Person

	what := before.Differences(person.Person)
	if imported == nil {
		what = append(what, "added by hand, and from now on kept by the roster")
	}
	switch {
	case !person.Listed:
		p.note(&p.Added, person)
	case len(what) > 0:
		p.Changed = append(p.Changed, Change{person.ID, what})
		p.name(person)
	case len(imported.Differences(row.Person)) == 0:
		return nil
	}
	person.Listed, person.Imported = true, new(row.Person)
	p.saves = append(p.saves, person)
	return nil
}

// merge returns a row's details. One that the row leaves empty, as the last
// roster did, keeps the value that it was given by hand or at a door.
func merge(current, lastRow, row access.Person) access.Person {
	keep(&row.Name, lastRow.Name, current.Name)
	keep(&row.Schedule, lastRow.Schedule, current.Schedule)
	keep(&row.ValidFrom, lastRow.ValidFrom, current.ValidFrom)
	keep(&row.ValidUntil, lastRow.ValidUntil, current.ValidUntil)
	keep(&row.DuressHand, lastRow.DuressHand, current.DuressHand)
	if row.Groups == nil && len(lastRow.Groups) == 0 {
		row.Groups = current.Groups
	}
	if row.Doors == nil && lastRow.Doors == nil {
		row.Doors = current.Doors
	}
	if len(row.Cards) == 0 {
		row.Cards = current.Without(func(c access.Credential) bool { return slices.Contains(lastRow.Cards, c.Card) }).Cards
	}
	row.PIN, row.DuressPIN = current.PIN, current.DuressPIN
	return row
}

func keep[T ~string](value *T, last, current T) {
	if *value == "" && last == "" {
		*value = current
	}
}

// losesLimit reports whether a limit is gone, or is what a cut would leave of it.
func losesLimit(before, after access.Person) bool {
	return before.Schedule != "" && after.Schedule == "" || before.Doors != nil && after.Doors == nil ||
		before.ValidFrom != "" && after.ValidFrom == "" || before.ValidUntil != "" && after.ValidUntil == "" ||
		before.ValidUntil.HasTime() && after.ValidUntil == before.ValidUntil.Day()
}

// shortensCard reports whether a new card is what a cut would leave of an old one.
func shortensCard(before, after access.Person) bool {
	return slices.ContainsFunc(after.Cards, func(card access.Card) bool {
		return !slices.Contains(before.Cards, card) &&
			slices.ContainsFunc(before.Cards, func(old access.Card) bool { return strings.HasPrefix(old.String(), card.String()) })
	})
}

// Digest identifies the differences, so that a confirmation holds for those that were shown.
func (p *Plan) Digest() string { return digest(p) + digest(p.Next) }

func digest[T any](value T) string {
	hash := sha256.New()
	_ = json.NewEncoder(hash).Encode(value) // maps and strings cannot fail
	return fmt.Sprintf("%.8x", hash.Sum(nil))
}
