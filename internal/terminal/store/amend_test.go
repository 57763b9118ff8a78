package store

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"veind/internal/access"
	"veind/internal/protocol/release"
	"veind/internal/protocol/wire"
	"veind/internal/testkit/disktest"
)

// crowded returns a release of these hands, with enough other people for three changes to weigh less.
func crowded(t tester, version uint64, names ...string) release.Contents {
	c := release.Contents{ID: fmt.Sprint("id", version), Gallery: galleryOf(t, names...), Rules: listing(), ChangeKey: []byte("key")}
	for i := range 1700 {
		c.Rules.People[fmt.Sprint(i)] = access.Person{}
	}
	for _, hand := range c.Gallery.Hands() {
		c.Rules.People[hand.Person] = access.Person{}
	}
	return c
}

// change takes a door from the release with the hands from to the one with the hands to.
func change(t tester, r *Store, version uint64, from, to string) error {
	next := crowded(t, version, strings.Fields(to)...)
	next.Follows = []string{fmt.Sprint("id", version-1)}
	c, _ := release.Diff(crowded(t, version-1, strings.Fields(from)...), next)
	c.Version, c.Base = version, version-1
	changed, err := r.Changed([]release.Change{c})
	if err != nil {
		return err
	}
	return r.Install(changed)
}

// changedDoor serves release 3, which is a whole release and two changes.
func changedDoor(t *testing.T) (*Store, *disktest.Dir) {
	r, dir := doorWith(t)
	must(t, r.Install(ReleaseOf(1, crowded(t, 1, "ada", "bea", "cy"))))
	must(t, change(t, r, 2, "ada bea cy", "ada cy dee"))
	must(t, change(t, r, 3, "ada cy dee", "ada#2 cy dee eve"))
	return r, dir
}

func TestChangesAreKeptAsSuchUntilTheyOutweighARelease(t *testing.T) {
	_, dir := changedDoor(t)
	r := open(dir.Reboot())
	expectAdmitted(t, r, "ada cy dee eve")
	if f := r.files(); len(f.releases()) != 1 || len(f.versions(changePrefix)) != 2 || r.Status().Version != 3 {
		t.Fatalf("the door holds %v", f.Files)
	}
	must(t, change(t, r, 4, "ada#2 cy dee eve", "ada#2 cy dee"))
	must(t, change(t, r, 5, "ada#2 cy dee", "ada#2 cy"))
	if f := r.files(); fmt.Sprint(f.releases()) != "[5 1]" || len(f.named("change")) > 0 {
		t.Fatalf("the door holds %v", f.Files)
	}
	expectAdmitted(t, r, "ada cy")
	if err := change(t, r, 5, "ada#2 cy dee", "ada#2 cy dee eve"); !errors.Is(err, ErrNeedsWhole) {
		t.Errorf("a change from another release: %v", err)
	}
}

func TestErasureReachesChanges(t *testing.T) {
	r, dir := changedDoor(t)
	if len(r.Copies("dee")) == 0 || filesHolding(t, dir, "dee") == nil {
		t.Fatal("the hand in a change is not found")
	}
	erased := list(5, wire.Revocation{Person: "dee", Changed: 5, Erased: 4})
	erased.Hands = []wire.HandRemoval{{Person: "ada", Hand: "right", Changed: 5}}
	must(t, r.ApplyRevocations(erased, true))
	must(t, r.Maintain())
	if holding := filesHolding(t, dir, "dee", "ada", "ada#2"); holding != nil || len(r.Copies("dee"))+len(r.Copies("ada")) > 0 {
		t.Errorf("%v still hold a template", holding)
	}
	expectAdmitted(t, open(dir.Reboot()), "cy eve")
}

func TestDamageAmongChangesNeverWidens(t *testing.T) {
	for name, want := range map[string]string{changeFile(2): "cy", changeFile(3): "cy", changeSummaryFile(2): "ada cy dee eve", releaseFile(1): ""} {
		_, dir := changedDoor(t)
		spoil(t, dir, name)
		r := open(dir.Reboot())
		expectAdmitted(t, r, want)
		if (r.ChangeKey() != nil) != (r.Status().Version == 3) {
			t.Errorf("without %s the door serves release %d, and would take changes: %v", name, r.Status().Version, r.ChangeKey() != nil)
		}
	}
}

func TestWhatChangesCannotBringBackComesWhole(t *testing.T) {
	for name, do := range map[string]func(*Store) error{
		"reinstated": func(r *Store) error { return errors.Join(r.Remove("cy"), r.Reinstate("cy")) },
		"enrolled again": func(r *Store) error {
			return errors.Join(r.RemoveHand("cy", "right"), r.Enrol(handOf("cy"), nil))
		},
		"an erasure from before the release": func(r *Store) error {
			next := crowded(t, 4, "cy")
			next.Follows, next.Revocations = []string{"id3"}, list(8)
			return errors.Join(r.Install(ReleaseOf(4, next)), r.ApplyRevocations(list(9, wire.Revocation{Person: "cy", Changed: 6, Erased: 5}), true))
		},
		"restored": func(r *Store) error {
			_, err := tryRestore(t.Context(), r, snapshotOf(t, r))
			return err
		},
	} {
		r, _ := changedDoor(t)
		if must(t, do(r)); r.ChangeKey() != nil {
			t.Errorf("%s: the door would take changes", name)
		}
	}
}

func TestBackupHoldsTheChanges(t *testing.T) {
	old, _ := changedDoor(t)
	got := snapshotOf(t, old).release
	if got.Version != 3 || got.gallery.Len() != 4 || !got.gallery.Hands()[0].Equal(handOf("ada#2")) || len(got.rules.People) != 1704 {
		t.Errorf("got %+v", got.releaseIndex)
	}
}

func TestPowerCutInAChangeLeavesTheOldReleaseOrTheNew(t *testing.T) {
	_, dir := changedDoor(t)
	cutAtEveryStep(t, dir, func(r *Store) error { return change(t, r, 4, "ada#2 cy dee eve", "ada#2 dee flo") })
}
