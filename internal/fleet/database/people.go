package database

import (
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"veind/internal/access"
)

// Person is someone whom the site knows.
type Person struct {
	ID string `json:"id"`
	access.Person
	// Listed says that releases have them. Leavers and past visitors are not listed.
	Listed bool `json:"listed"`
	// Imported is what the last roster said of them, or nil if they were added by hand.
	Imported *access.Person `json:"-"`
	// Visit is nil for all but visitors.
	Visit   *Visit   `json:"visit,omitempty"`
	Consent *Consent `json:"consent,omitempty"`
	// Revision changes with each change. It is 0 for someone who is not yet stored.
	Revision int64 `json:"revision,omitempty"`
}

// Visit is what is known of a visitor's latest visit, besides its doors and dates.
type Visit struct {
	Host string `json:"host,omitempty"`
	// Erasure is the version of the revocation list that ended their last visit.
	// Any other revocation of theirs is a dismissal, which a new visit does not undo.
	Erasure uint64 `json:"erasure,omitempty"`
}

// Consent records that a person agreed to the use of their hand.
type Consent struct {
	Time time.Time `json:"time"`
	// By is the operator who recorded it.
	By   string `json:"by"`
	Note string `json:"note,omitempty"`
}

const selectPeople = "SELECT id, details, imported, listed, visit, consent, revision FROM people"

// upsertPerson is no REPLACE, which would pass by the triggers that count people.
const upsertPerson = `INSERT INTO people VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9) ON CONFLICT DO UPDATE
	SET (details, imported, listed, visit, consent, revision, search, groups) = (?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9)`

func (p *Person) columns() []any {
	return []any{&p.ID, JSON(&p.Person), JSON(&p.Imported), &p.Listed, JSON(&p.Visit), JSON(&p.Consent), &p.Revision}
}

// Person returns one person, or an error that wraps ErrNotFound.
func (tx *Tx) Person(id string) (p Person, err error) {
	err = tx.QueryRow(selectPeople+" WHERE id = ?", id).Scan(p.columns()...)
	if errors.Is(err, sql.ErrNoRows) {
		err = fmt.Errorf("person %q: %w", id, ErrNotFound)
	}
	return p, err
}

// People calls use for everyone, listed or not, in order of ID.
func (tx *Tx) People(use func(Person) error) error {
	return tx.eachPerson(" ORDER BY id", nil, use)
}

func (tx *Tx) eachPerson(clauses string, args []any, use func(Person) error) error {
	return tx.Each(selectPeople+clauses, args, func(rows *sql.Rows) error {
		var p Person
		if err := rows.Scan(p.columns()...); err != nil {
			return err
		}
		return use(p)
	})
}

// UnknownIDs returns those of the IDs that no person, release or collected hand has had.
func (tx *Tx) UnknownIDs(ids []string) ([]string, error) {
	return All(tx, single[string], `SELECT value FROM json_each(?)
		WHERE value NOT IN (SELECT id FROM people) AND value NOT IN (SELECT id FROM known_people)`, JSON(ids))
}

// Visitors returns the visitors who are listed.
func (tx *Tx) Visitors() ([]Person, error) {
	return All(tx, (*Person).columns, selectPeople+" WHERE visit <> 'null' AND listed = 1")
}

// SavePerson stores and audits a new or changed person, whose details the
// caller has checked. It fails with ErrStale unless p has the stored Revision,
// and with an *access.CardTakenError for a card of someone else who is listed.
func (tx *Tx) SavePerson(p Person) error { return tx.SavePeople([]Person{p}) }

// savePerson is for someone whose cards have been released.
func (tx *Tx) savePerson(p Person, raise counters) error {
	old, err := tx.Person(p.ID)
	isNew := errors.Is(err, ErrNotFound)
	switch {
	case err != nil && !isNew:
		return err
	case old.Revision != p.Revision:
		return fmt.Errorf("person %q: %w", p.ID, ErrStale)
	}
	if p.Cards, err = tx.claimCards(p); err != nil {
		return err
	}
	sameAccess := old.Listed == p.Listed && sameJSON(old.Person, p.Person)
	same := !isNew && sameAccess && sameJSON(old, p)
	if same && sameJSON(old.Imported, p.Imported) {
		return nil
	}
	revision, err := raise.revision()
	if err != nil {
		return err
	}
	err = tx.Exec(upsertPerson, p.ID, JSON(p.Person), JSON(p.Imported), p.Listed,
		JSON(p.Visit), JSON(p.Consent), revision, searchText(strings.TrimSpace(p.Name+" "+p.ID)), groupsText(p.Groups...))
	if err != nil {
		return err
	}
	if !sameAccess {
		if _, err := raise.access(); err != nil {
			return err
		}
	}
	old.Revision, p.Revision = 0, 0
	switch {
	case isNew:
		return tx.Audit("person.add", p.ID, nil, p.audited(p))
	case same:
		return nil
	case old.Listed && !p.Listed:
		return tx.Audit("person.remove", p.ID, old.audited(old), p.audited(old))
	default:
		return tx.Audit("person.change", p.ID, old.audited(old), p.audited(old))
	}
}

// DeletePerson deletes all that is stored of a person, but for events and the audit trail.
func (tx *Tx) DeletePerson(id string) error {
	if deleted, err := tx.Changes("DELETE FROM people WHERE id = ?", id); err != nil || deleted == 0 {
		return err
	}
	if _, err := tx.raise(accessKey); err != nil {
		return err
	}
	if err := tx.releaseCards(id); err != nil {
		return err
	}
	if err := tx.Exec("DELETE FROM roster_people WHERE person = ?", id); err != nil {
		return err
	}
	return tx.Audit("person.delete", id, map[string]string{"id": id}, nil)
}

// sameJSON compares values as they are stored, where an empty list may equal none.
func sameJSON[T any](a, b T) bool {
	first, firstErr := json.Marshal(a)
	second, secondErr := json.Marshal(b)
	return firstErr == nil && secondErr == nil && string(first) == string(second)
}
