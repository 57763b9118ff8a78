package manager

import (
	"context"
	"fmt"

	"veind/internal/fleet/database"
	"veind/internal/fleet/roster"
	"veind/internal/fleet/sheet"
)

// Mapping returns how the site's staff list is read.
func (m *Manager) Mapping(ctx context.Context) (sheet.Mapping, error) {
	return database.Read(ctx, m.db, roster.Mapping)
}

// SaveMapping replaces what Mapping returns.
func (m *Manager) SaveMapping(ctx context.Context, mapping sheet.Mapping) error {
	return m.db.Update(ctx, func(tx *database.Tx) error { return roster.SaveMapping(tx, mapping) })
}

// EarlierRosters lists the rosters that imports have replaced, newest first.
func (m *Manager) EarlierRosters(ctx context.Context) ([]roster.Earlier, error) {
	return database.Read(ctx, m.db, roster.History)
}

// EarlierRoster returns the import that brings one of them back, or with 0 the newest.
func (m *Manager) EarlierRoster(ctx context.Context, id int64) (roster.Import, error) {
	return database.Read(ctx, m.db, func(tx *database.Tx) (roster.Import, error) { return roster.Previous(tx, id) })
}

// Differences are what an import would change.
type Differences struct {
	*roster.Plan
	// Dismissed would be listed, and stay out all the same.
	Dismissed []string `json:"dismissed"`
	// Warning is set if so many lose their access that Import needs confirming.
	Warning string `json:"warning,omitempty"`
	// Digest is what Import takes, to make just these changes.
	Digest string `json:"digest"`
}

// Compare returns what an import would change, and changes nothing.
func (m *Manager) Compare(ctx context.Context, in roster.Import) (d Differences, err error) {
	err = m.viewSite(ctx, func(tx *database.Tx, s site) error {
		plan, err := roster.Compare(tx, in)
		if err != nil {
			return err
		}
		d = Differences{Plan: plan, Digest: plan.Digest()}
		for _, entry := range s.state.Revocations.People {
			if _, listed := plan.Next.People[entry.Person]; listed && entry.Revoked {
				d.Dismissed = append(d.Dismissed, entry.Person)
			}
		}
		if warning := plan.MassRemoval(); warning != nil {
			d.Warning = warning.Error()
		}
		return nil
	})
	return d, err
}

// Import makes the changes that Compare has shown. It fails with
// database.ErrStale if they would now be others, and with a
// *roster.MassRemovalError if they have a Warning and are not confirmed.
func (m *Manager) Import(ctx context.Context, in roster.Import, digest string, confirmed bool) error {
	plan, err := database.Read(ctx, m.db, func(tx *database.Tx) (*roster.Plan, error) { return roster.Compare(tx, in) })
	if err != nil {
		return err
	}
	if plan.Digest() != digest {
		return fmt.Errorf("the people or the rules: %w", database.ErrStale)
	}
	return m.Apply(ctx, plan, confirmed)
}

// Apply is Import for a caller that has kept the plan.
func (m *Manager) Apply(ctx context.Context, plan *roster.Plan, confirmed bool) error {
	return m.db.Update(ctx, func(tx *database.Tx) error { return plan.Apply(tx, confirmed) })
}
