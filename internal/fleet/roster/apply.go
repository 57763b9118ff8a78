package roster

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"veind/internal/access"
	"veind/internal/fleet/database"
	"veind/internal/fleet/sheet"
)

// MassRemovalError asks for confirmation. Its text is the warning to show.
type MassRemovalError struct {
	// People would lose their access, out of so many in all.
	People []string `json:"people"`
	Of     int      `json:"of"`
}

func (e *MassRemovalError) Error() string {
	const few = 10
	some := strings.Join(e.People[:min(len(e.People), few)], ", ")
	if len(e.People) > few {
		some += fmt.Sprintf(" and %d more", len(e.People)-few)
	}
	return fmt.Sprintf("This removes the access of %d of the %d people: %s.", len(e.People), e.Of, some)
}

// CheckRemoval returns a *MassRemovalError if removing these people, of so many, needs confirming.
func CheckRemoval(people []string, of int) error {
	if access.IsMassRemoval(len(people), of) {
		return &MassRemovalError{people, of}
	}
	return nil
}

// MassRemoval returns a *MassRemovalError if the plan needs confirming.
func (p *Plan) MassRemoval() error {
	return CheckRemoval(slices.Concat(p.Removed, p.Doorless), p.Before)
}

// Apply makes the plan's changes, and keeps the roster that they replace. It
// fails with database.ErrStale if the people or rules have changed since Compare.
func (p *Plan) Apply(tx *database.Tx, confirmed bool) error {
	if err := p.MassRemoval(); err != nil && !confirmed {
		return err
	}
	if len(p.saves) == 0 && !p.RulesChanged {
		return nil
	}
	revision, err := tx.AccessRevision()
	if err != nil {
		return err
	}
	if revision != p.revision {
		return fmt.Errorf("the people or the rules: %w", database.ErrStale)
	}
	if err := errors.Join(tx.SaveDefinitions(p.Next), tx.SavePeople(p.saves)); err != nil {
		return err
	}
	return p.keepPrevious(tx)
}

// Replace imports rules with their people, without asking.
func Replace(tx *database.Tx, rules *access.Rules) error {
	plan, err := Compare(tx, Import{Rules: rules})
	if err != nil {
		return err
	}
	return plan.Apply(tx, true)
}

const mappingKey = "mapping"

// Mapping returns how the site's staff list is read.
func Mapping(tx *database.Tx) (m sheet.Mapping, err error) {
	err = tx.Setting(mappingKey, &m)
	return m, err
}

// SaveMapping replaces what Mapping returns.
func SaveMapping(tx *database.Tx, m sheet.Mapping) error {
	old, err := Mapping(tx)
	if err := errors.Join(err, m.Check()); err != nil || digest(old) == digest(m) {
		return err
	}
	return errors.Join(tx.SetSetting(mappingKey, m), tx.Audit("site.mapping", "", old, m))
}
