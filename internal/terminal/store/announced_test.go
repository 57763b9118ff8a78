package store

import (
	"errors"
	"testing"

	"veind/internal/protocol/wire"
)

// offer is an announcement of a release that shuts someone out.
func offer(serial, version uint64) wire.Announcement {
	return wire.Announcement{Serial: serial, Offers: []wire.Offer{{Version: version, Least: version}}}
}

// shutAndOpened returns a list that shuts something, and a later one that opens it again under announcement 2.
func shutAndOpened(kind string) (shut, opened wire.Revocations) {
	order := func(version uint64, on bool) wire.Revocations {
		r := wire.Revocations{Version: version}
		switch kind {
		case "person":
			r.People = []wire.Revocation{{Person: "ada", Revoked: on, Changed: version}}
		case "card":
			r.Cards = []wire.CardRevocation{{Card: 7, Revoked: on, Changed: version}}
		default:
			r.Lockdowns = []wire.LockdownOrder{{On: on, Changed: version}}
		}
		return r
	}
	shut, opened = order(5, true), order(6, false)
	opened.Announcement = 2
	return shut, opened
}

func shuts(r *Store) bool {
	held := r.Revocations()
	return held.Erasures().Revoked("ada") || held.CardRevoked(7) || r.Lockdown()
}

func TestAnOpeningWaitsForItsRelease(t *testing.T) {
	for _, kind := range []string{"person", "card", "lockdown"} {
		t.Run(kind, func(t *testing.T) {
			options := fleetDoor(t, newMember(t))
			r := Open(options)
			shut, opened := shutAndOpened(kind)
			opened.People = append(opened.People, wire.Revocation{Person: "eve", Revoked: true, Changed: 6})
			must(t, errors.Join(r.Install(listedRelease(t, 1, []string{"ada", "eve"})), r.ApplyRevocations(shut, true), r.ApplyRevocations(opened, true)))
			if !shuts(r) || !r.Revocations().Erasures().Revoked("eve") {
				t.Fatalf("before the announcement, the door has %+v", r.Revocations())
			}
			must(t, errors.Join(r.Announce(offer(2, 2)), r.Sync()))
			if r = Open(copyOf(options)); !shuts(r) || !r.Report().Waiting {
				t.Fatalf("before the release, the door has %+v", r.Revocations())
			}
			must(t, r.Install(listedRelease(t, 2, []string{"ada"})))
			if shuts(r) || r.Report().Waiting {
				t.Errorf("with the release, the door has %+v", r.Revocations())
			}
		})
	}
}

func TestAnOpeningWaitsForNoReleaseThatOnlyAddsPeople(t *testing.T) {
	r := Open(fleetDoor(t, newMember(t)))
	shut, opened := shutAndOpened("lockdown")
	adding := offer(2, 2)
	adding.Offers[0].Least = 1
	must(t, errors.Join(r.Install(listedRelease(t, 1, []string{"ada"})), r.ApplyRevocations(shut, true), r.ApplyRevocations(opened, true), r.Announce(adding)))
	expectAdmitted(t, r, "ada")
}

func TestAReleaseBringsBackSomeoneErasedAndReinstated(t *testing.T) {
	r := Open(fleetDoor(t, newMember(t)))
	must(t, errors.Join(r.Install(listedRelease(t, 1, []string{"ada"})), r.ApplyRevocations(list(5, wire.Revocation{Person: "ada", Revoked: true, Changed: 5, Erased: 5}), true)))
	next := listedRelease(t, 2, []string{"ada"})
	next.Revocations = list(6, wire.Revocation{Person: "ada", Changed: 6, Erased: 5})
	next.Revocations.Announcement = 9 // which a door that is updated from a USB stick never hears
	must(t, r.Install(next))
	expectAdmitted(t, r, "ada")
}

func TestAHoldStopsOnlyADoorThatIsBehind(t *testing.T) {
	shut, opened := shutAndOpened("person")
	for name, c := range map[string]struct {
		lists []wire.Revocations
		knows uint64 // the release that was last announced
		needs uint64
		held  bool
	}{
		"current":                      {[]wire.Revocations{shut, opened}, 1, 1, false},
		"lacks a release":              {[]wire.Revocations{shut, opened}, 1, 2, true},
		"lacks a reinstatement":        {[]wire.Revocations{shut}, 1, 1, true},
		"has heard of a later release": {[]wire.Revocations{shut, opened}, 2, 1, true},
	} {
		t.Run(name, func(t *testing.T) {
			r := Open(fleetDoor(t, newMember(t)))
			must(t, errors.Join(r.Install(listedRelease(t, 1, []string{"ada"})), r.Announce(offer(2, c.knows))))
			for _, heard := range c.lists {
				must(t, r.ApplyRevocations(heard, true))
			}
			before := admitted(r)

			restored, hold := opened, offer(3, 3)
			restored.Version, restored.Announcement = 9, 3
			hold.Hold = wire.Hold{Doors: []string{"front"}, Release: c.needs, List: 9}
			must(t, errors.Join(r.ApplyRevocations(restored, true), r.Announce(hold)))
			next := listedRelease(t, 3, []string{"ada", "eve"})
			if err := r.Install(next); errors.Is(err, errHeld) != c.held || r.Report().Held != c.held {
				t.Fatalf("got %v", err)
			}
			if c.held {
				expectAdmitted(t, r, before)
				must(t, errors.Join(r.Announce(offer(4, 3)), r.Install(next)))
			}
			expectAdmitted(t, r, "ada eve")
		})
	}
}

func TestAReinstatementThatWaitsSparesTheHandsEnrolledSinceAnErasure(t *testing.T) {
	r := Open(fleetDoor(t, newMember(t)))
	must(t, errors.Join(r.Install(listedRelease(t, 1, []string{"ada"})), r.ApplyRevocations(list(5, wire.Revocation{Person: "ada", Revoked: true, Changed: 5, Erased: 5}), true)))
	// While the door is off, ada is reinstated and enrolled, and later revoked and reinstated once more.
	next := listedRelease(t, 2, []string{"ada"})
	next.Revocations = list(6, wire.Revocation{Person: "ada", Changed: 6, Erased: 5})
	latest := list(8, wire.Revocation{Person: "ada", Changed: 8, Erased: 5})
	latest.Announcement = 2
	must(t, errors.Join(r.ApplyRevocations(latest, true), r.Announce(offer(2, 2)), r.Install(next)))
	expectAdmitted(t, r, "ada")
}
