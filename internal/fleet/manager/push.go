package manager

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"veind/internal/fleet/database"
	"veind/internal/fleet/folder"
	"veind/internal/fleet/releases"
	"veind/internal/fleet/rollout"
	"veind/internal/protocol/control"
	"veind/internal/protocol/release"
	"veind/internal/protocol/wire"
)

// maxSpread is the longest time over which downloads can be spread.
const maxSpread = 24 * time.Hour

// Why Push announces nothing.
var (
	ErrSpread     = errors.New("downloads can be spread over 0s to 24h")
	ErrNotServed  = errors.New("the file server lacks the release")
	ErrSuperseded = errors.New("these doors have been offered a later release")
)

// Push says where a release is to go.
type Push struct {
	// Version is 0 for the latest release.
	Version uint64
	// To is empty for every door, including those that join later.
	To Selection
	// Canaries get the release first, and must then stay well for Soak. They
	// are given by name, or else as a number of the doors that are online.
	Canaries    []string
	CanaryCount int
	Soak        time.Duration
	// OnCanaries, if set, is told which doors they are.
	OnCanaries func(doors []string)
	// Spread is the time over which the doors start their downloads.
	Spread time.Duration
	// NoCheck does not look first whether the file server has the release.
	NoCheck bool
	// Agreed goes on past a *releases.WideningError.
	Agreed bool
	Wait   rollout.Wait

	// compared are the held doors that the release was compared with.
	compared []string
}

// Pushed is how far a release has come.
type Pushed struct {
	// Version is later than the one asked for if the release had to be made again.
	Version uint64           `json:"version"`
	Doors   rollout.Outcomes `json:"doors"`
}

// Push announces a release and follows it. With rollout.ErrCanaries, the
// outcomes are those of the canaries. If a door cannot use the changes that
// lead to the release, it is made again with a whole file.
func (m *Manager) Push(ctx context.Context, p Push) (Pushed, error) {
	pushed, err := m.push(ctx, p)
	if err != nil && !errors.Is(err, rollout.ErrCanaries) {
		return pushed, err
	}
	index, indexErr := database.Read(ctx, m.db, releases.ReadIndex)
	if entry, _ := index.Find(pushed.Version); !m.changeFailed(entry) {
		return pushed, errors.Join(err, indexErr)
	}
	if _, err := m.Release(ctx, releases.Draft{From: pushed.Version, Automatic: true, Hold: p.Wait.Timeout + p.Soak}); err != nil {
		return pushed, err
	}
	return m.push(ctx, p)
}

func (m *Manager) push(ctx context.Context, p Push) (Pushed, error) {
	if p.Spread < 0 || p.Spread > maxSpread {
		return Pushed{}, ErrSpread
	}
	index, err := database.Read(ctx, m.db, releases.ReadIndex)
	if err != nil {
		return Pushed{}, err
	}
	entry, err := index.Find(cmp.Or(p.Version, index.Latest().Version))
	if err != nil {
		return Pushed{}, err
	}
	if err := m.observe(ctx); err != nil {
		return Pushed{}, err
	}
	doors, canaries, err := m.choose(p, successor(index, entry).Version)
	if err != nil {
		return Pushed{}, err
	}
	if entry, p.compared, err = m.rejoin(ctx, entry, p, doors); err != nil {
		return Pushed{}, err
	}
	if len(canaries) > 0 {
		if outcomes, err := m.tryCanaries(ctx, p, entry, canaries); err != nil {
			return Pushed{entry.Version, outcomes}, err
		}
	}
	goal, err := m.offer(ctx, p, entry, doors)
	if err != nil {
		return Pushed{}, err
	}
	if len(doors) == 0 {
		doors = m.link.DoorNames()
	}
	p.Wait.Timeout += p.Spread
	outcomes, err := rollout.Follow(ctx, m.link, doors, goal, p.Wait)
	return Pushed{entry.Version, outcomes}, err
}

// choose returns the doors of a push, which are none for all, and its canaries.
func (m *Manager) choose(p Push, version uint64) (doors, canaries []string, err error) {
	state := m.link.State()
	if doors, err = state.Select(p.To.Doors, p.To.Groups); err != nil {
		return nil, nil, err
	}
	if canaries, err = state.Select(p.Canaries, nil); err != nil {
		return nil, nil, err
	}
	targets := doors
	if len(targets) == 0 {
		targets = state.DoorNames()
	}
	takesIt := func(door string) bool { return state.Announcement.For(door).Version <= version }
	if len(targets) > 0 && !slices.ContainsFunc(targets, takesIt) && p.Version != 0 {
		return nil, nil, ErrSuperseded
	}
	for _, door := range m.link.Doors(targets) {
		if len(canaries) < p.CanaryCount && door.Online {
			canaries = append(canaries, door.Name)
		}
	}
	if len(canaries) < p.CanaryCount {
		return nil, nil, control.Errorf(control.Unreachable, "only %d of the doors are online to be canaries", len(canaries))
	}
	return doors, canaries, nil
}

func (m *Manager) tryCanaries(ctx context.Context, p Push, entry releases.Entry, canaries []string) (rollout.Outcomes, error) {
	before := m.link.Doors(canaries)
	p.Spread = 0
	goal, err := m.offer(ctx, p, entry, canaries)
	if err != nil {
		return nil, err
	}
	if p.OnCanaries != nil {
		p.OnCanaries(canaries)
	}
	outcomes, err := rollout.TryCanaries(ctx, m.link, before, goal, p.Soak, p.Wait)
	if !errors.Is(err, rollout.ErrCanaries) {
		return outcomes, err
	}
	var without []string
	for _, door := range m.link.Doors(canaries) {
		if door.Report == nil || door.Report.Version < entry.Version {
			without = append(without, door.Name)
		}
	}
	_, withdrawErr := m.announce(ctx, func(s *folder.State) { s.Withdraw(entry.Version, without) })
	return outcomes, errors.Join(err, withdrawErr)
}

// successor returns the release that the server last made from entry, with
// later changes to the people, or else entry.
func successor(index releases.Index, entry releases.Entry) releases.Entry {
	for _, later := range index.WithModel(entry.Model) {
		if later.Version > entry.Version && later.Automatic {
			entry = later
		}
	}
	return entry
}

// offer announces a release, or its successor, once the file server has it, and returns the doors' goal.
func (m *Manager) offer(ctx context.Context, p Push, entry releases.Entry, doors []string) (goal rollout.Goal, err error) {
	err = m.withCatalog(ctx, func(catalog *releases.Catalog) error {
		version := successor(catalog.Index, entry).Version
		offered, err := catalog.Find(version)
		if err != nil {
			return err
		}
		if _, err := catalog.Refresh(ctx, func(v uint64) bool { return v == version }); err != nil {
			return err
		}
		if err := m.Upload(ctx); err != nil {
			return err
		}
		if !p.NoCheck && !m.folder.RunBroker { // where the site's own broker answers, so does its file server
			if err := catalog.CheckServed(ctx, version); err != nil {
				return fmt.Errorf("%w %s: %w", ErrNotServed, catalog.Path(version), err)
			}
		}
		serial, err := m.announce(ctx, func(s *folder.State) {
			s.Offer(m.offerOf(offered, doors), uint32(p.Spread.Seconds()))
			s.EndHold(slices.DeleteFunc(slices.Clone(p.compared), func(door string) bool { return s.Announcement.For(door).Version != version }))
		})
		goal = rollout.HasRelease(version, serial, m.hasModel(ctx, entry.Model))
		return err
	})
	return goal, err
}

func (m *Manager) offerOf(entry releases.Entry, doors []string) wire.Offer {
	return wire.Offer{
		Version: entry.Version, URL: m.folder.FileURL(release.FileName(entry.WholeVersion())), Whole: entry.Whole, Base: entry.Change.Base,
		Least: cmp.Or(entry.Least, entry.Version), Doors: doors,
	}
}

// announce changes the announcement, publishes it and returns its serial.
func (m *Manager) announce(ctx context.Context, change func(*folder.State)) (uint64, error) {
	state, err := m.folder.Update(ctx, func(s *folder.State) error {
		change(s)
		return nil
	})
	if err != nil {
		return 0, err
	}
	_, err = m.Publish(ctx)
	return state.Announcement.Serial, err
}

// hasModel returns a test of whether a door serves a release of this folder with a model.
func (m *Manager) hasModel(ctx context.Context, model uint64) func(wire.Report) bool {
	ids := map[uint64]string{} // by version
	return func(r wire.Report) bool {
		if _, known := ids[r.Version]; !known {
			index, _ := database.Read(ctx, m.db, releases.ReadIndex) // if it fails, the door does not count
			for _, entry := range index.WithModel(model) {
				ids[entry.Version] = entry.ID
			}
		}
		id, known := ids[r.Version]
		return known && id == r.ReleaseID
	}
}
