package manager_test

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"veind/internal/fleet/database"
	"veind/internal/fleet/manager"
	"veind/internal/fleet/releases"
	"veind/internal/protocol/wire"
	"veind/internal/testkit/fleettest"
)

// Here nothing is left that knows of the release which dropped eve again.
func TestDoorBehindTheBackupTakesNothingUnasked(t *testing.T) {
	site, doors := startSite(t, []string{"front"}, "ada", "bob")
	door, m, ctx := doors[0], site.Manager, t.Context()
	confirm(t, site)(m.Revoke(ctx, "bob"))
	door.Stop()
	must(m.Reinstate(ctx, "bob"))(t)
	site.Offer(site.Release("ada", "bob", "eve"))
	restore := site.BackUp()
	site.Offer(site.Make(releases.Draft{Roster: fleettest.Rows("ada")}).Version)
	wipeBroker(site)
	restore()

	site.Publish()
	if event := door.Start().Await(wire.EventModelRefused); event.Reason != string(wire.OtherHistory) || door.Admits("eve") || door.Admits("bob") || !door.Admits("ada") {
		t.Fatalf("got %+v", event)
	}
	awaitStatus(t, site, "front", manager.Differs, "waits for a push")
	if got := widened(t, site); !slices.Equal(got, []string{"bob", "eve"}) {
		t.Fatalf("got %q", got)
	}
	pushed, err := site.Manager.Push(ctx, manager.Push{Agreed: true, Wait: fleettest.WaitForAll()})
	site.AllDone(pushed.Doors, err)
	awaitStatus(t, site, "front", manager.OK, "")
	if !door.Admits("eve") || !door.Admits("bob") {
		t.Error("the operator's agreement does nothing")
	}
}

func TestMovedFolderServesItsCurrentDoorsAsBefore(t *testing.T) {
	site, doors := startSite(t, []string{"front"}, "ada")
	site.BackUp()()
	site.AwaitOnline()
	site.Push(site.Release("ada", "bob"))
	if hold := site.Now().Announcement.Hold; !doors[0].Admits("bob") || len(hold.Doors) > 0 {
		t.Errorf("the hold is %+v", hold)
	}
}

// rsync leaves alone the files that have not changed since the backup, and 'cp backup/*' those with a dot.
func TestBackupPutOverTheFolderHoldsTheDoors(t *testing.T) {
	site, _ := startSite(t, []string{"front"}, "ada")
	ctx, backup := t.Context(), filepath.Join(t.TempDir(), database.File)
	fleettest.Must(t, site.DB.CopyTo(ctx, backup))
	site.Push(site.Release("ada", "bob"))
	fleettest.Must(t, errors.Join(site.Manager.Close(), os.Rename(backup, site.Path(database.File))))
	if hold := fleettest.OpenSite(t, site.Path()).Now().Announcement.Hold; !hold.Names("front") {
		t.Errorf("the hold is %+v", hold)
	}
}
