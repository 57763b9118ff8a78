package folder

import (
	"slices"

	"veind/internal/protocol/wire"
)

// HoldDoors puts every door under a wire.Hold, for which it needs a release.
func (s *State) HoldDoors(release uint64) {
	s.Renew()
	// The list is renewed too, so that no door obeys it before it has heard of the hold.
	s.Announcement.Hold = wire.Hold{Doors: s.DoorNames(), Release: max(release, s.Announcement.Hold.Release), List: s.nextList()}
	s.dropEmptyHold()
}

// EndHold takes doors out of the hold.
func (s *State) EndHold(doors []string) {
	hold := &s.Announcement.Hold
	if slices.ContainsFunc(doors, hold.Names) {
		hold.Doors = slices.DeleteFunc(slices.Clone(hold.Doors), func(door string) bool { return slices.Contains(doors, door) })
		s.dropEmptyHold()
		s.Renew()
	}
}

func (s *State) dropEmptyHold() {
	if len(s.Announcement.Hold.Doors) == 0 {
		s.Announcement.Hold = wire.Hold{}
	}
}
