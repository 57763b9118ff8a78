package database

import (
	"cmp"
	"database/sql"
	"errors"
	"fmt"
	"slices"

	"veind/internal/access"
)

// CardHolder returns the person who holds a card, or an error that wraps ErrNotFound.
func (tx *Tx) CardHolder(card access.Card) (p Person, err error) {
	err = tx.QueryRow(selectPeople+" WHERE id = (SELECT person FROM cards WHERE card = ?)", card).Scan(p.columns()...)
	if errors.Is(err, sql.ErrNoRows) {
		err = fmt.Errorf("the holder of card %d: %w", card, ErrNotFound)
	}
	return p, err
}

// SavePeople is SavePerson for several, among whom cards may change hands.
func (tx *Tx) SavePeople(people []Person) error {
	for i, p := range people {
		if err := cmp.Or(tx.giveWay(i, len(people)), tx.releaseCards(p.ID)); err != nil {
			return err
		}
	}
	raise := tx.counters()
	for i, p := range people {
		if err := cmp.Or(tx.giveWay(i, len(people)), tx.savePerson(p, raise)); err != nil {
			return err
		}
	}
	return nil
}

func (tx *Tx) releaseCards(person string) error {
	return tx.Exec("DELETE FROM cards WHERE person = ?", person)
}

// claimCards makes a person the one holder of their cards, and returns those
// that they keep. Someone who is not listed gives up a card that another is given.
func (tx *Tx) claimCards(p Person) (kept []access.Card, err error) {
	for _, card := range p.Cards {
		claimed, err := tx.Changes("INSERT OR IGNORE INTO cards VALUES (?, ?)", card, p.ID)
		switch {
		case err != nil || claimed > 0:
		case !p.Listed:
			continue
		default:
			err = tx.takeCard(card, p.ID)
		}
		if err != nil {
			return nil, err
		}
		kept = append(kept, card)
	}
	return kept, nil
}

// takeCard moves a card from its holder, unless they are listed.
func (tx *Tx) takeCard(card access.Card, to string) error {
	holder, err := tx.CardHolder(card)
	if err != nil {
		return err
	}
	if holder.Listed {
		return access.InField("card", &access.CardTakenError{Card: card, Holder: holder.ID, Other: to})
	}
	holder.Cards = slices.DeleteFunc(holder.Cards, func(c access.Card) bool { return c == card })
	if err := tx.SavePerson(holder); err != nil {
		return err
	}
	return tx.Exec("INSERT INTO cards VALUES (?, ?)", card, to)
}

// auditedPerson is a person without what would let a reader pass for them. Its fields hide the person's own.
type auditedPerson struct {
	Person
	Cards     []string `json:"cards,omitempty"`
	PIN       string   `json:"pin,omitempty"`
	DuressPIN string   `json:"duress_pin,omitempty"`
}

// audited returns p for the audit trail, where a PIN that replaces one of earlier reads "changed".
func (p Person) audited(earlier Person) auditedPerson {
	pin := func(before, after access.PINHash) string {
		if before != "" && after != "" && before != after {
			return "changed"
		}
		return after.String()
	}
	shown := auditedPerson{Person: p, PIN: pin(earlier.PIN, p.PIN), DuressPIN: pin(earlier.DuressPIN, p.DuressPIN)}
	shown.Person.Person = p.Redacted()
	for _, card := range p.Cards {
		shown.Cards = append(shown.Cards, card.Masked())
	}
	return shown
}
