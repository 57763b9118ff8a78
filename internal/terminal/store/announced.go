package store

import (
	"fmt"

	"veind/internal/protocol/wire"
)

var errHeld = wire.Refuse(wire.OtherHistory, "the fleet's folder was restored while this door was behind: 'veinctl fleet push', with --door if it has no broker, shows who would get in")

// announced is what the fleet's announcements ask of the door, and what waits until the door has it.
type announced struct {
	// Announcement is the serial of the newest, and Least is as in its offer.
	Announcement uint64 `json:"announcement,omitempty"`
	Least        uint64 `json:"least,omitempty"`
	// Hold is zero unless it names this door. It is kept without its Doors.
	Hold wire.Hold `json:"hold,omitzero"`
	// Openings are the reinstatements and the end of a lockdown that the door has
	// yet to obey. On an old release they could let in someone who was dropped since.
	Openings wire.Revocations `json:"openings,omitzero"`
}

// Announce notes the fleet's announcement. It refuses one that is older than
// any it has seen, before a restart too.
func (s *Store) Announce(a wire.Announcement) (err error) {
	before, door := s.denylist.now(), s.options.Door
	s.denylist.change(func(d *denylist) {
		if a.Serial < d.Announcement {
			err = fmt.Errorf("announcement %d is older than %d, which the door has", a.Serial, d.Announcement)
			return
		}
		if !a.Hold.Names(door) {
			d.Hold = wire.Hold{}
		} else if a.Hold.List != d.Hold.List {
			// The door may know of a release that the restored folder has forgotten.
			d.Hold = wire.Hold{Release: max(a.Hold.Release, d.Hold.Release, d.Least), List: a.Hold.List}
		}
		offer, served := a.For(door), s.service.Load().version
		d.Announcement, d.Least = a.Serial, offer.Least
		// A restored manager withdraws its offers, so the lack of one does not show that the door's release is current.
		lacksRelease := offer.Version > served || offer.Version == 0 && served > 0
		d.AwaitRelease = d.AwaitRelease && (lacksRelease || d.held(served) || a.Serial < d.List.Announcement)
		d.obeyOpenings(door, served)
	})
	if s.denylist.now() != before {
		s.wake.Send()
	}
	return err
}

// held says whether a door that serves a release is behind its Hold.
func (d *denylist) held(served uint64) bool {
	lacksRelease := served < d.Hold.Release || d.AwaitRelease
	lacksList := d.List.Version < d.Hold.List || d.Openings.OpenedBy(d.Hold.List).Entries() > 0
	return d.Hold.List > 0 && (lacksRelease || lacksList)
}

// takeList shuts at once what a list shuts, and opens what is due.
func (d *denylist) takeList(list wire.Revocations, door string, served uint64) {
	d.List, d.Openings = d.List.Narrow(list.Merge(d.Openings), door)
	d.indexList()
	d.obeyOpenings(door, served)
}

// obeyOpenings obeys all the openings if the door has caught up with its
// fleet, and otherwise those that are no later than its release.
func (d *denylist) obeyOpenings(door string, served uint64) {
	switch {
	case d.Openings.Entries() == 0:
		return
	case d.held(served): // none is due
	case d.Announcement >= d.List.Announcement && served >= d.Least:
		d.mergeList(d.Openings)
	case served == d.Release:
		d.mergeList(d.Openings.OpenedBy(d.ReleaseList))
	}
	_, d.Openings = d.List.Narrow(d.Openings, door)
}
