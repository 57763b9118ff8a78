package manager

import (
	"context"
	"errors"
	"slices"
	"time"

	"veind/internal/fleet/database"
	"veind/internal/fleet/folder"
	"veind/internal/fleet/link"
	"veind/internal/fleet/releases"
	"veind/internal/protocol/wire"
)

// ErrRestored means that no change goes out until an operator has pushed a release.
var ErrRestored = errors.New("the doors have had a release that this folder did not make, as after a restore")

// CheckNotRestored returns ErrRestored if the broker or a door has shown a later
// release than the folder knows. It then withdraws the folder's own offers, and
// holds the doors. It ends the hold of each door that has shown itself not behind.
func (m *Manager) CheckNotRestored(ctx context.Context) error {
	if m.link.Err() == nil {
		m.link.Settle(ctx)
	}
	_, catchUpErr := m.link.CatchUp(ctx)
	foreign, foreignErr := m.withForeignRelease(ctx)
	if err := errors.Join(catchUpErr, foreignErr); err != nil {
		return err
	}
	var witness folder.Witness
	for _, door := range foreign {
		witness.Offered = max(witness.Offered, door.Report.Version)
	}
	state, err := m.folder.CatchUp(ctx, witness)
	if err == nil {
		err = m.endHoldOfCurrentDoors(ctx, state)
	}
	if err == nil && state.Restored() {
		return ErrRestored
	}
	return err
}

func (m *Manager) endHoldOfCurrentDoors(ctx context.Context, state *folder.State) error {
	var current []string
	for _, door := range m.link.Doors(state.Announcement.Hold.Doors) {
		if r := door.Report; r != nil && !r.Held && r.Announcement >= state.Announcement.Serial {
			current = append(current, door.Name)
		}
	}
	if len(current) == 0 {
		return nil
	}
	_, err := m.folder.Update(ctx, func(s *folder.State) error {
		if s.Announcement.Hold.List == state.Announcement.Hold.List { // or else another program has begun a new hold
			s.EndHold(current)
		}
		return nil
	})
	return err
}

// withForeignRelease returns the doors that have had a release which new ones do not follow.
func (m *Manager) withForeignRelease(ctx context.Context) (doors []link.Status, err error) {
	err = m.db.View(ctx, func(tx *database.Tx) error {
		followed := map[string]bool{}
		for _, door := range m.link.Doors(m.link.DoorNames()) {
			r := door.Report
			if r == nil || r.Version == 0 && r.ReleaseID == "" || r.Version > folder.MaxNumber {
				continue
			}
			name := releases.Name(r.Version, r.ReleaseID)
			if _, asked := followed[name]; !asked {
				if followed[name], err = releases.Follows(tx, name); err != nil {
					return err
				}
			}
			if !followed[name] {
				doors = append(doors, door)
			}
		}
		return nil
	})
	return doors, err
}

// policies asks one of the online doors of each kind what it holds.
func policies[Kind comparable](ctx context.Context, l *link.Link, doors []link.Status, kindOf func(wire.Report) Kind) map[string]wire.Policy {
	byDoor, read := map[string]wire.Policy{}, map[Kind]bool{}
	for _, door := range doors {
		if !door.Online || door.Report == nil || door.Report.Digest == nil || read[kindOf(*door.Report)] {
			continue
		}
		if policy, err := l.Policy(ctx, door.Name); err == nil && policy.Version <= folder.MaxNumber {
			byDoor[door.Name], read[kindOf(*door.Report)] = policy, true
		}
	}
	return byDoor
}

// catchUpWithDoors takes in what the doors' reports and lists show, and returns
// what it left for want of agreement.
func (m *Manager) catchUpWithDoors(ctx context.Context, agreed bool) (hearsay []string, err error) {
	if err := ignore(m.CheckNotRestored(ctx), ErrRestored); err != nil {
		return nil, err
	}
	doors := m.link.Doors(m.link.DoorNames())
	held := policies(ctx, m.link, doors, listKindOf)
	var witness folder.Witness
	for _, door := range doors {
		if r := door.Report; r != nil && max(r.Revocations, r.Announcement) < folder.MaxNumber {
			witness.List.Version, witness.Serial = max(witness.List.Version, r.Revocations), max(witness.Serial, r.Announcement)
		}
	}
	_, err = m.folder.Update(ctx, func(s *folder.State) error {
		s.CatchUp(witness)
		for door, policy := range held {
			hearsay = append(hearsay, s.TakeFromDoor(door, policy.Revocations, agreed)...)
		}
		return nil
	})
	slices.Sort(hearsay)
	return slices.Compact(hearsay), err
}

// rejoin returns the release to push in place of entry: itself, unless doors are
// held, or have had releases that this folder did not make. Then it makes one that
// follows theirs, if that lets in nobody new or the operator has agreed. It also
// returns the held doors that it has compared the release with.
func (m *Manager) rejoin(ctx context.Context, entry releases.Entry, p Push, targets []string) (_ releases.Entry, compared []string, _ error) {
	if err := ignore(m.CheckNotRestored(ctx), ErrRestored); err != nil {
		return entry, nil, err
	}
	foreign, err := m.withForeignRelease(ctx)
	if state := m.link.State(); err != nil || len(foreign)+len(state.Announcement.Hold.Doors) == 0 && !state.Restored() {
		return entry, nil, err
	}
	state, err := m.Publish(ctx)
	if err != nil {
		return entry, nil, err
	}
	m.AskReports(ctx, state.Announcement.Hold.Doors, 0) // so that those which are not behind say so
	if _, err := m.catchUpWithDoors(ctx, p.Agreed); err != nil {
		return entry, nil, err
	}
	others, highest := m.foreignReleases(ctx, foreign, m.link.State())
	behind, compared := m.heldReleases(ctx, targets, p.To.Doors)
	if others = append(others, behind...); len(others) == 0 {
		return entry, compared, nil
	}
	err = m.withCatalog(ctx, func(catalog *releases.Catalog) error {
		_, err := catalog.Release(ctx, releases.Draft{From: entry.Version, Automatic: true, Succeeds: others, Agreed: p.Agreed, Hold: time.Minute})
		entry = catalog.Latest()
		return err
	})
	if err != nil {
		return entry, nil, err
	}
	_, err = m.folder.Update(ctx, func(s *folder.State) error {
		s.Announced = max(s.Announced, highest)
		return nil
	})
	return entry, compared, err
}

// heldReleases describes what the held doors among the targets have, and names
// them. A door that is offline is left out, unless the operator has named it.
func (m *Manager) heldReleases(ctx context.Context, targets, named []string) (held []wire.Policy, names []string) {
	doors := slices.DeleteFunc(m.link.Doors(m.link.State().Announcement.Hold.Doors), func(door link.Status) bool {
		return len(targets) > 0 && !slices.Contains(targets, door.Name) || !door.Online && !slices.Contains(named, door.Name)
	})
	answered, kinds := policies(ctx, m.link, doors, listKindOf), map[listKind]bool{}
	for _, door := range doors {
		if policy, ok := answered[door.Name]; ok {
			held, kinds[listKindOf(*door.Report)] = append(held, policy), true
		}
	}
	for _, door := range doors {
		names = append(names, door.Name)
		if r := door.Report; !door.Online || r == nil || r.Digest == nil || r.Refusing != "" || !kinds[listKindOf(*r)] {
			held = append(held, wire.Policy{}) // anyone may gain there
		}
	}
	return held, names
}

// foreignReleases describes the releases that this folder did not make, and
// gives their highest version. It leaves out old ones at doors that cannot be
// asked, which refuse the next release until a later push finds them online.
func (m *Manager) foreignReleases(ctx context.Context, doors []link.Status, state *folder.State) (others []wire.Policy, highest uint64) {
	name := func(r wire.Report) string { return releases.Name(r.Version, r.ReleaseID) }
	described := map[string]bool{}
	add := func(p wire.Policy) {
		if name := releases.Name(p.Version, p.ReleaseID); !described[name] {
			others, highest, described[name] = append(others, p), max(highest, p.Version), true
		}
	}
	for _, policy := range policies(ctx, m.link, doors, name) {
		add(policy)
	}
	for _, door := range doors {
		if r := door.Report; r.Version > state.Announced || door.Online {
			add(wire.Policy{Version: r.Version, ReleaseID: r.ReleaseID})
		}
	}
	if state.Restored() && state.Seen > highest {
		add(wire.Policy{Version: state.Seen})
	}
	return others, highest
}
