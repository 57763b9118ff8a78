package manager

import (
	"cmp"
	"crypto/rand"
	"errors"
	"slices"
	"strings"

	"veind/internal/access"
	"veind/internal/fleet/database"
	"veind/internal/protocol/wire"
)

const (
	// visitorPrefix begins the IDs that the site gives out.
	visitorPrefix = "visitor-"
	// maxVisitorIDs keeps visitors to a small part of the revocation list, in
	// which every ID that was ever erased has a place for good.
	maxVisitorIDs = 5000
)

// visitorFor returns the visitor with the ID that was typed, or else a new one.
// Past maxVisitorIDs a new one takes over the ID of an earlier visitor.
func (s site) visitorFor(tx *database.Tx, typed string) (database.Person, error) {
	const idLength = 6 // 30 bits
	if _, err := tx.Person(typed); !errors.Is(err, database.ErrNotFound) {
		return s.visitor(tx, typed)
	}
	full, err := s.outOfVisitorIDs(tx)
	if err != nil {
		return database.Person{}, err
	}
	if full && typed != "" {
		return database.Person{}, access.Invalid("id", "the site has had %d visitors' IDs, and takes no more: leave the ID empty", maxVisitorIDs)
	}
	if full {
		if p, err := s.freeVisitorID(tx); !errors.Is(err, database.ErrNotFound) {
			return p, err
		}
	}
	return s.visitor(tx, cmp.Or(typed, visitorPrefix+strings.ToLower(rand.Text()[:idLength])))
}

// outOfVisitorIDs also counts the visitors whose details were deleted.
func (s site) outOfVisitorIDs(tx *database.Tx) (bool, error) {
	var listed []string
	for _, entry := range s.state.Revocations.People {
		if strings.HasPrefix(entry.Person, visitorPrefix) {
			listed = append(listed, entry.Person)
		}
	}
	others, err := tx.CountPeople(database.PeopleFilter{Visitor: new(true), Except: listed})
	return len(listed)+others >= maxVisitorIDs, err
}

// freeVisitorID returns a blank visitor with the given-out ID that was erased
// longest ago. That of someone who was dismissed is not free, nor that of a
// visit cut short, which a door that is behind may still hold to be on.
func (s site) freeVisitorID(tx *database.Tx) (database.Person, error) {
	erased := slices.DeleteFunc(slices.Clone(s.state.Revocations.People), func(entry wire.Revocation) bool {
		return !strings.HasPrefix(entry.Person, visitorPrefix) || !s.state.Erased(entry.Person)
	})
	slices.SortStableFunc(erased, func(a, b wire.Revocation) int { return cmp.Compare(a.Changed, b.Changed) })
	for _, entry := range erased {
		old, err := tx.Person(entry.Person)
		deleted := errors.Is(err, database.ErrNotFound)
		if err != nil && !deleted {
			return database.Person{}, err
		}
		if deleted || old.Visit != nil && !old.Listed && old.Visit.Erasure == entry.Changed && s.visitOver(old) {
			return database.Person{ID: entry.Person, Visit: &database.Visit{Erasure: entry.Changed}, Revision: old.Revision}, nil
		}
	}
	return database.Person{}, database.ErrNotFound
}
