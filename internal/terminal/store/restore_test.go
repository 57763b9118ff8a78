package store

import (
	"bytes"
	"context"
	"errors"
	"reflect"
	"testing"

	"veind/internal/access"
	"veind/internal/protocol/wire"
)

func TestRestoreOnANewBoard(t *testing.T) {
	old, _ := doorWith(t, "ada", "bea", "cy")
	must(t, old.SetRules(listing("ada", "bea", "dee")))
	must(t, old.Install(releaseOf(t, 4, "dee")))
	must(t, old.Remove("bea"))
	snapshot := snapshotOf(t, old)

	r, dir := doorWith(t)
	plan, err := r.PlanRestore(snapshot)
	must(t, err)
	expectAdmitted(t, r, "")
	want := Restoration{People: []string{"ada", "cy", "dee"}, Removed: []string{"bea"}, Version: 4, Rules: true, Committed: true}
	plan.Committed = !plan.Committed
	if done := restore(t, r, snapshot); !reflect.DeepEqual(done, want) || !reflect.DeepEqual(plan, want) {
		t.Errorf("planned %+v, did %+v, want %+v", plan, done, want)
	}
	if got := describe(open(dir.Reboot())); got != describe(old) {
		t.Errorf("the new board has\n%sand the old had\n%s", got, describe(old))
	}
}

func TestRestoreKeepsWhatIsNewerAtTheDoor(t *testing.T) {
	r, _ := doorWith(t, "ada")
	must(t, r.Install(releaseOf(t, 1, "bea")))
	before := snapshotOf(t, r)
	must(t, r.Install(releaseOf(t, 2, "cy")))
	must(t, r.Enrol(handOf("dee"), nil))
	must(t, r.SetDetails("ada", to(access.Person{ValidUntil: "2026-01-01"})))
	restore(t, r, before)
	expectAdmitted(t, r, "cy dee")
	if !errors.Is(r.Install(releaseOf(t, 1, "bea")), ErrNotNewer) {
		t.Error("the version was lowered")
	}
}

func TestRestoredFleetDoorWaitsForTheCurrentList(t *testing.T) {
	old, _ := doorWith(t, "ada", "bea")
	must(t, old.ApplyRevocations(list(5), true))
	r, _ := doorWith(t)
	restore(t, r, snapshotOf(t, old))
	must(t, r.ApplyRevocations(list(5), true))
	must(t, r.Announce(offer(1, 1)))
	expectReason(t, r, "bea", access.Unavailable) // until the announced release is here

	r, dir := doorWith(t)
	restore(t, r, snapshotOf(t, old))
	r = open(dir.Reboot())
	must(t, r.ApplyRevocations(list(4), true))
	release := releaseOf(t, 1)
	release.Revocations = list(6)
	must(t, r.Install(release))
	expectReason(t, r, "bea", access.Unavailable)

	must(t, r.ApplyRevocations(list(7, wire.Revocation{Person: "ada", Revoked: true, Changed: 7}), true))
	expectAdmitted(t, r, "bea")
}

func TestInterruptedRestoreLeavesNothing(t *testing.T) {
	old, _ := doorWith(t, "ada", "bea")
	r, dir := doorWith(t, "cy")
	ctx, cancel := context.WithCancel(t.Context())
	_, err := r.Restore(ctx, snapshotOf(t, old), []string{"ada", "bea"}, func(done, of int) {
		if done == of-1 {
			cancel()
		}
	})
	if !errors.Is(err, context.Canceled) || filesHolding(t, dir, "ada") != nil {
		t.Errorf("got %v, and files %v", err, filesHolding(t, dir, "ada"))
	}
	expectAdmitted(t, r, "cy")
}

func FuzzReadSnapshot(f *testing.F) {
	r, _ := doorWith(f, "ada")
	must(f, errors.Join(r.SetRules(listing("ada")), r.Remove("bea")))
	var export bytes.Buffer
	must(f, r.Export(&export))
	f.Add(export.Bytes())
	f.Fuzz(func(t *testing.T, data []byte) {
		snapshot, err := ReadSnapshot(bytes.NewReader(data))
		if err != nil {
			return
		}
		r, _ := doorWith(t)
		must(t, r.Remove("ada"))
		_, _ = tryRestore(t.Context(), r, snapshot)
		if r.Decide(access.Request{Person: "ada", Credentials: access.ByHand("right"), Time: noon, ClockTrusted: true}).Allowed {
			t.Fatal("a restore undid a removal")
		}
	})
}

func TestBackupWithoutRulesCannotStandInForLostOnes(t *testing.T) {
	r, dir := doorWith(t, "ada", "bea")
	backup := snapshotOf(t, r)
	must(t, r.SetRules(listing("ada")))
	spoil(t, dir, rulesFile)
	r = open(dir)
	if !restore(t, r, backup).AwaitsRules {
		t.Error("the restore does not say that the rules are missing")
	}
	expectAdmitted(t, open(dir), "")
	must(t, r.SetRules(listing("ada")))
	expectAdmitted(t, r, "ada")
}

func TestRestoredFleetDoorKeepsWaitingWhileNothingIsOffered(t *testing.T) {
	old, _ := doorWith(t)
	must(t, old.Install(releaseOf(t, 1, "bea")))
	must(t, old.ApplyRevocations(list(5), true))
	r, _ := doorWith(t)
	restore(t, r, snapshotOf(t, old))
	must(t, r.ApplyRevocations(list(5), true))
	must(t, r.Announce(offer(1, 0)))
	expectReason(t, r, "bea", access.Unavailable)
	must(t, r.Announce(offer(2, 1)))
	expectAdmitted(t, r, "bea")
}
