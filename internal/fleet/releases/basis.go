package releases

import (
	"sync"

	"veind/internal/fleet/database"
	"veind/internal/protocol/release"
)

// Basis identifies the people, rules and collected hands that a release is made of.
type Basis struct {
	// Rules is as in a door's digest. It takes all the people to compute, and is
	// empty where they were not read.
	Rules string `json:"rules"`
	// Revision is the database's AccessRevision, and 0 in a release from before there were changes.
	Revision int64 `json:"revision,omitempty"`
	// Enrolments is the revision of the latest collected hand.
	Enrolments int64 `json:"enrolments"`
}

// Lacks reports whether a release made now may have other people, rules or hands.
func (b Basis) Lacks(now Basis) bool { return !b.SameRules(now) || b.Enrolments < now.Enrolments }

// SameRules reports whether both are known to have the same people and rules.
func (b Basis) SameRules(now Basis) bool {
	return b.Revision != 0 && b.Revision == now.Revision || b.Rules != "" && b.Rules == now.Rules
}

// BasisReader reads the present Basis, and the people only when they have changed. The zero value is ready.
type BasisReader struct {
	mu       sync.Mutex
	revision int64
	rules    string
}

// Read returns the Basis of a release made now. It counts only the hands of listed people.
func (r *BasisReader) Read(tx *database.Tx) (Basis, error) {
	b, err := readRevisions(tx)
	if err != nil {
		return b, err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.rules == "" || b.Revision != r.revision {
		rules, err := digestRules(tx, b)
		if err != nil {
			return b, err
		}
		r.revision, r.rules = b.Revision, rules
	}
	b.Rules = r.rules
	return b, nil
}

// digestRules takes the digest from the latest release, if that has one of the same rules.
func digestRules(tx *database.Tx, now Basis) (string, error) {
	index, err := ReadIndex(tx)
	if latest := index.Latest(); err != nil || latest.Rules != "" && latest.SameRules(now) {
		return latest.Rules, err
	}
	rules, err := tx.Rules()
	return release.RulesDigest(rules), err
}

// ReadFor is Read, but leaves the people unread if the latest release can be compared without them.
func (r *BasisReader) ReadFor(tx *database.Tx, index Index) (Basis, error) {
	if len(index) > 0 && index.Latest().Revision == 0 {
		return r.Read(tx)
	}
	return readRevisions(tx)
}

func readRevisions(tx *database.Tx) (b Basis, err error) {
	if b.Revision, err = tx.AccessRevision(); err != nil {
		return b, err
	}
	err = tx.QueryRow(`SELECT coalesce((SELECT revision FROM enrolments
		WHERE (SELECT listed FROM people WHERE id = person) ORDER BY revision DESC LIMIT 1), 0)`).Scan(&b.Enrolments)
	return b, err
}
