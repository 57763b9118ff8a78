package store

import (
	"errors"
	"reflect"
	"testing"
	"time"

	"aead.dev/minisign"

	"veind/internal/access"
	"veind/internal/protocol/bundle"
	"veind/internal/protocol/release"
	"veind/internal/protocol/wire"
	"veind/internal/testkit/disktest"
)

// newMember returns the bundle of door "front" at site "hq".
func newMember(t tester) bundle.Membership {
	m := bundle.Membership{Format: bundle.Format, Site: "hq", Door: "front"}
	var errs [4]error
	m.Trusted, _, errs[0] = minisign.GenerateKey(nil)
	_, m.Signing, errs[1] = minisign.GenerateKey(nil)
	m.Identity, errs[2] = bundle.NewIdentity()
	m.Notices, errs[3] = bundle.NewIdentity()
	must(t, errors.Join(errs[:]...))
	return m
}

// fleetDoor returns the options of a door that has just joined.
func fleetDoor(t tester, m bundle.Membership) Options {
	options := Options{Dir: new(disktest.Dir), State: new(disktest.Dir), Door: "front", Now: func() time.Time { return noon }}
	must(t, m.Save(options.State))
	return options
}

// listedRelease lists the owner of each hand, and the other IDs.
func listedRelease(t tester, version uint64, hands []string, others ...string) Release {
	r := releaseOf(t, version, hands...)
	r.Rules = listing(others...)
	for _, hand := range r.Gallery.Hands() {
		r.Rules.People[hand.Person] = access.Person{}
	}
	return r
}

func expectServed(t tester, r *Store, name string) {
	t.Helper()
	if entry, _ := r.Person(handOf(name).Person); len(entry.Hands) != 1 || !entry.Hands[0].Equal(handOf(name)) {
		t.Fatalf("%s is not the one hand in service", name)
	}
}

func offers(t tester, r *Store) []wire.LocalHand {
	hands, _, err := r.LocalHands(0, 1<<20)
	must(t, err)
	return hands
}

func TestAFleetsDoorOnlyNarrows(t *testing.T) {
	r := Open(fleetDoor(t, newMember(t)))
	must(t, r.Enrol(handOf("eve"), nil))
	expectReason(t, r, "eve", access.Unlisted) // there is no release yet

	entry := access.Person{Groups: []string{"staff"}, Doors: []string{"front", "back"}, Schedule: "Mon", ValidFrom: "2027-01-01", ValidUntil: "2027-06-30"}
	sunday := access.Person{Groups: []string{"staff"}, Schedule: "Sun"}
	first := releaseOf(t, 1, "ada", "bea", "dropped")
	first.Rules = &access.Rules{Groups: map[string]access.Group{"staff": {}, "owners": {}}, People: map[string]access.Person{"ada": entry, "bea": sunday}}
	must(t, r.Install(first))
	staff := to(access.Person{Groups: []string{"staff"}})
	must(t, r.Enrol(handOf("flo"), staff))
	if err := r.SetDetails("dropped", staff); !errors.Is(err, ErrManaged) {
		t.Errorf("a group for someone unlisted: %v", err)
	}
	must(t, r.SetDetails("bea", to(access.Person{Groups: sunday.Groups, Schedule: "daily"})))
	expectAdmitted(t, r, "ada")

	for name, c := range map[string]struct {
		change func(*access.Person)
		want   access.Reason // none if the change is refused
	}{
		"later":       {change: func(p *access.Person) { p.ValidUntil = "2028-01-01" }},
		"for ever":    {change: func(p *access.Person) { p.ValidUntil = "" }},
		"sooner":      {change: func(p *access.Person) { p.ValidFrom = "2026-01-01" }},
		"any time":    {change: func(p *access.Person) { p.Schedule = "" }},
		"more doors":  {change: func(p *access.Person) { p.Doors = []string{"front", "back", "yard"} }},
		"other group": {change: func(p *access.Person) { p.Groups = []string{"owners"} }},
		"earlier":     {func(p *access.Person) { p.ValidUntil = "2027-01-02" }, access.Expired},
		"fewer doors": {func(p *access.Person) { p.Doors = []string{"back"} }, access.WrongDoor},
		"other hours": {func(p *access.Person) { p.Schedule = "Tue" }, access.OutsideSchedule},
	} {
		options := copyOf(r.options)
		changed := entry
		c.change(&changed)
		if err := Open(options).SetDetails("ada", to(changed)); errors.Is(err, ErrManaged) != (c.want == "") {
			t.Errorf("%s: %v", name, err)
		}
		if got := Open(options).Decide(access.Request{Person: "ada", Time: noon, ClockTrusted: true}); got.Reason != c.want {
			t.Errorf("%s: %+v", name, got)
		}
	}
}

func TestAnOfferCarriesItsLimitsAndHandsThemOver(t *testing.T) {
	options := fleetDoor(t, newMember(t))
	r := Open(options)
	must(t, r.Install(listedRelease(t, 1, nil, "ada")))
	limits := access.Person{ValidUntil: "2026-12-31", DuressHand: "right"}
	must(t, r.Enrol(handOf("ada"), to(limits)))
	options.Now = func() time.Time { return noon.Add(time.Second) }
	offer := offers(t, Open(options))[0]
	if !reflect.DeepEqual(offer.Limits, limits) || offer.AgeMillis != 1000 {
		t.Fatalf("offered with %+v, aged %d", offer.Limits, offer.AgeMillis)
	}

	next := listedRelease(t, 2, []string{"ada"})
	next.Rules.People["ada"], next.Settled = limits, []wire.SettledHand{{ID: offer.ID, Person: "ada", Hand: "right"}}
	must(t, r.Install(next))
	expectReason(t, r, "ada", access.Expired)
	next.Version, next.Rules = 3, listing("ada")
	must(t, r.Install(next))
	expectAdmitted(t, Open(options), "ada")
}

func TestTheNewestEnrolmentWins(t *testing.T) {
	for name, c := range map[string]struct {
		collected bool
		otherAt   time.Duration
		want      string
		onOffer   int
	}{
		"superseded":         {true, -time.Hour, "ada#other", 0}, // whatever the clocks say
		"older, uncollected": {false, time.Hour, "ada#other", 1},
		"newer, uncollected": {false, -time.Hour, "ada#here", 1},
	} {
		t.Run(name, func(t *testing.T) {
			options := fleetDoor(t, newMember(t))
			r := Open(options)
			must(t, r.Enrol(handOf("ada#here"), nil))
			next := listedRelease(t, 5, []string{"ada#other"})
			next.Settled = []wire.SettledHand{{ID: "other", Person: "ada", Hand: "right", Enrolled: noon.Add(c.otherAt)}}
			if c.collected {
				next.Settled = append(next.Settled, wire.SettledHand{ID: offers(t, r)[0].ID, Person: "ada", Hand: "right"})
			}
			must(t, r.Install(next))
			expectServed(t, r, c.want)
			r = Open(options)
			expectServed(t, r, c.want)
			if got := len(offers(t, r)); got != c.onOffer {
				t.Errorf("%d hands on offer", got)
			}

			// One made after the release is newer, even by a slow clock.
			must(t, r.Enrol(handOf("ada#again"), nil))
			expectServed(t, Open(options), "ada#again")
		})
	}
}

func TestRemovingOneHand(t *testing.T) {
	left := handOf("ada#left")
	left.Label = "left"
	for name, remove := range map[string]func(*Store) error{
		"at the door": func(r *Store) error { return r.RemoveHand("ada", "Right") },
		"by the fleet": func(r *Store) error {
			removal := wire.Revocations{Version: 3, Hands: []wire.HandRemoval{{Person: "ada", Hand: "Right", Changed: 3}}}
			return errors.Join(r.ApplyRevocations(removal, true), r.Maintain())
		},
	} {
		t.Run(name, func(t *testing.T) {
			r, dir := doorWith(t)
			both := listedRelease(t, 1, []string{"ada"})
			must(t, errors.Join(both.Gallery.Put(left), r.Install(both), r.Enrol(handOf("ada#2"), nil)))
			backup := snapshotOf(t, r)
			must(t, remove(r))
			both.Version, both.Revocations.Version = 2, 9 // from a manager that never knew of it
			must(t, r.Install(both))
			restore(t, r, backup)
			if entry, _ := open(dir).Person("ada"); len(entry.Hands) != 1 || entry.Hands[0].Label != "left" || filesHolding(t, dir, "ada", "ada#2") != nil {
				t.Errorf("%d hands are left, and copies in %v", len(entry.Hands), filesHolding(t, dir, "ada", "ada#2"))
			}
			must(t, r.Enrol(handOf("ada#2"), nil))
			expectAdmitted(t, open(dir), "ada ada")
		})
	}
}

func TestOnlyTheFleetEndsItsLockdown(t *testing.T) {
	r, dir := doorWith(t, "ada")
	order := func(version uint64, door string, on bool) wire.Revocations {
		return wire.Revocations{Version: version, Lockdowns: []wire.LockdownOrder{{Door: door, On: on, Changed: version}}}
	}
	must(t, r.ApplyRevocations(order(5, "", true), true))
	must(t, errors.Join(r.ApplyRevocations(order(4, "front", false), true), r.ApplyRevocations(order(6, "back", false), true), r.ApplyRevocations(list(7), true)))
	if err := r.SetLockdown(false); !errors.Is(err, ErrFleetLockdown) {
		t.Error(err)
	}
	expectReason(t, open(dir.Reboot()), "ada", access.Lockdown)

	must(t, errors.Join(r.SetLockdown(true), r.ApplyRevocations(order(8, "front", false), true)))
	expectReason(t, r, "ada", access.Lockdown) // the door's own
	must(t, r.SetLockdown(false))
	expectAdmitted(t, r, "ada")
}

func TestDigestIsTheFleetsOnlyWhileNothingDiffers(t *testing.T) {
	sent := listedRelease(t, 1, []string{"ada", "bea", "cy"})
	current := list(2, wire.Revocation{Person: "cy", Revoked: true, Changed: 2, Erased: 2})
	want := release.Contents{Gallery: sent.Gallery, Rules: sent.Rules}.Digest(current)
	for name, c := range map[string]struct {
		change func(*Store) error
		same   bool
	}{
		"nothing":               {(*Store).Maintain, true},
		"an unlisted enrolment": {func(r *Store) error { return r.Enrol(handOf("eve"), nil) }, true},
		"a listed enrolment":    {change: func(r *Store) error { return r.Enrol(handOf("ada#2"), nil) }},
		"a removal":             {change: func(r *Store) error { return r.Remove("ada") }},
		"a removal undone":      {change: func(r *Store) error { return errors.Join(r.Remove("ada"), r.Reinstate("ada")) }},
		"a hand's removal":      {change: func(r *Store) error { return r.RemoveHand("ada", "right") }},
		"a limit":               {change: func(r *Store) error { return r.SetDetails("ada", to(access.Person{Schedule: "Mon"})) }},
		"a lockdown":            {change: func(r *Store) error { return r.SetLockdown(true) }},
		"another revocation": {change: func(r *Store) error {
			return r.ApplyRevocations(list(1, wire.Revocation{Person: "eve", Revoked: true, Changed: 1}), true)
		}},
	} {
		r := Open(fleetDoor(t, newMember(t)))
		must(t, r.Install(sent))
		if *r.Report().Digest == want {
			t.Fatal("the digest does not show the missing revocation")
		}
		must(t, errors.Join(r.ApplyRevocations(current, true), c.change(r)))
		if got := *r.Report().Digest; (got == want) != c.same {
			t.Errorf("after %s the digest is %+v, and the fleet's %+v", name, got, want)
		}
	}
}

func TestAnOldBundleBringsBackNoOldKey(t *testing.T) {
	m, next := newMember(t), newMember(t).Trusted
	options := fleetDoor(t, m)
	r := Open(options)
	r.TrustKey(m.Trusted, next)
	must(t, r.Sync())
	newBoard := Open(fleetDoor(t, m))
	restore(t, newBoard, snapshotOf(t, r))
	if !Open(options).SiteKey().Equal(next) || !newBoard.SiteKey().Equal(next) {
		t.Error("the old key is trusted again")
	}
}

func TestFleetsOrdersThatOutlastARestart(t *testing.T) {
	m := newMember(t)
	options := fleetDoor(t, m)
	r, first, second := Open(options), listedRelease(t, 1, []string{"ada"}), listedRelease(t, 2, []string{"ada", "bea"})
	first.ID, second.ID = "one", "two"
	must(t, errors.Join(r.Announce(offer(7, 1)), r.Install(first)))

	r = Open(options)
	if r.Announce(offer(6, 2)) == nil || !errors.Is(r.Install(second), ErrOtherHistory) {
		t.Error("an old announcement, or a release of another history, was taken")
	}
	second.Follows = []string{"one"}
	must(t, r.Install(second))
	must(t, r.ApplyRevocations(wire.Revocations{Version: 1, Retired: []string{wire.KeyName(m.Signing.ID())}}, true))
	expectReason(t, Open(options), "ada", access.Unavailable)
}
