package manager

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"veind/internal/fleet/database"
	"veind/internal/fleet/folder"
	"veind/internal/fleet/link"
	"veind/internal/fleet/releases"
	"veind/internal/protocol/wire"
)

// SendChanges takes changes to the people, the rules and the collected hands to
// every door, and reports whether there were any. Each door keeps the model that
// it is offered: only Push moves a model on.
func (m *Manager) SendChanges(ctx context.Context) (sent bool, err error) {
	if due, err := m.changesDue(ctx); err != nil || !due {
		return false, err
	}
	if err := m.CheckNotRestored(ctx); err != nil {
		return false, err
	}
	err = m.withCatalog(ctx, func(catalog *releases.Catalog) error {
		if due, err := m.changesDue(ctx); err != nil || !due { // another program may have had the catalog
			return err
		}
		if err := m.releaseChanges(ctx, catalog); err != nil {
			return err
		}
		offers := m.nextOffers(m.link.State(), catalog.Index)
		if len(offers) == 0 {
			return nil
		}
		offered := func(version uint64) bool {
			return slices.ContainsFunc(offers, func(o wire.Offer) bool { return o.Version == version })
		}
		if _, err := catalog.Refresh(ctx, offered); err != nil {
			return err
		}
		if err := m.Upload(ctx); err != nil {
			return err
		}
		sent = true
		_, err := m.announce(ctx, func(s *folder.State) {
			for _, offer := range m.nextOffers(s, catalog.Index) {
				s.Offer(offer, 0)
			}
		})
		return err
	})
	return sent, err
}

// changesDue waits for no lock, and is quick while nothing has changed.
func (m *Manager) changesDue(ctx context.Context) (due bool, err error) {
	state := m.link.State()
	err = m.db.View(ctx, func(tx *database.Tx) error {
		index, indexErr := releases.ReadIndex(tx)
		now, basisErr := m.basis.ReadFor(tx, index)
		if err := errors.Join(indexErr, basisErr); err != nil {
			return err
		}
		switch latest := index.Latest(); {
		case len(index) == 0:
			_, people, err := tx.FindPeople(database.PeopleFilter{Listed: new(true)}, 0, 1)
			due = people > 0
			return err
		case latest.HoldUntil.After(m.folder.Now()) && !latest.Lacks(now):
		default:
			due = len(m.outdated(state, index, now)) > 0 || len(m.nextOffers(state, index)) > 0
		}
		return nil
	})
	return due, err
}

// outdated returns the newest release of each model that must be made again, in
// the order in which to do so. The models are those on offer and, last, the
// latest, so that no older model gets a version above a newer one's.
func (m *Manager) outdated(state *folder.State, index releases.Index, now releases.Basis) []releases.Entry {
	var newest []releases.Entry
	for _, entry := range index {
		if state.Offered(entry.Version) || entry.Version == index.Latest().Version {
			newest = slices.DeleteFunc(newest, func(e releases.Entry) bool { return e.Model == entry.Model })
			newest = append(newest, index.WithModel(entry.Model).Latest())
		}
	}
	if first := slices.IndexFunc(newest, func(e releases.Entry) bool { return e.Lacks(now) || m.changeFailed(e) }); first >= 0 {
		return newest[first:]
	}
	return nil
}

// changeFailed reports whether a door cannot use the changes that lead to a release, which has no whole file.
func (m *Manager) changeFailed(entry releases.Entry) bool {
	return entry.Whole != 0 && slices.ContainsFunc(m.link.Doors(m.link.DoorNames()), func(door link.Status) bool {
		r := door.Report
		return r != nil && r.Update != nil && r.Update.Version == entry.Version && r.Update.Refusal != nil && r.Update.Refusal.Reason == wire.ChangeFailed
	})
}

func (m *Manager) releaseChanges(ctx context.Context, catalog *releases.Catalog) error {
	now, err := database.Read(ctx, m.db, func(tx *database.Tx) (releases.Basis, error) { return m.basis.ReadFor(tx, catalog.Index) })
	if err != nil {
		return err
	}
	from := m.outdated(m.link.State(), catalog.Index, now)
	if len(catalog.Index) == 0 {
		from = []releases.Entry{{}} // the first release, with the built-in dictionary
	}
	for _, entry := range from {
		draft := releases.Draft{From: entry.Version, Automatic: true, Files: releases.ChangeOnly}
		if m.changeFailed(entry) {
			draft.Files = releases.BothFiles
		}
		if _, err := catalog.Release(ctx, draft); err != nil {
			return err
		}
	}
	return nil
}

// nextOffers returns, oldest first, the offers that give each door the newest
// release of its model. The built-in dictionary needs no push to begin with.
func (m *Manager) nextOffers(state *folder.State, index releases.Index) (offers []wire.Offer) {
	toAll := false
	for _, offer := range state.Announcement.Offers {
		toAll = toAll || len(offer.Doors) == 0
		if entry, err := index.Find(offer.Version); err == nil {
			if newest := index.WithModel(entry.Model).Latest(); newest.Version > offer.Version {
				offers = append(offers, m.offerOf(newest, offer.Doors))
			}
		}
	}
	if latest := index.Latest(); !toAll && latest.Version > 0 && latest.Model == 0 {
		offers = append(offers, m.offerOf(latest, nil))
	}
	slices.SortStableFunc(offers, func(a, b wire.Offer) int { return cmp.Compare(a.Version, b.Version) })
	return offers
}
