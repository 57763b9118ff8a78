package changes

import (
	"bytes"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"veind/internal/fleet/database"
	"veind/internal/fleet/folder"
	"veind/internal/fleet/manager"
	"veind/internal/fleet/releases"
	"veind/internal/protocol/release"
	"veind/internal/protocol/wire"
	"veind/internal/terminal/update"
	"veind/internal/testkit/brokertest"
	"veind/internal/testkit/fleettest"
)

// hire adds a person with a hand.
func (s *site) hire(person string) {
	s.t.Helper()
	_, err := s.Manager.AddPerson(s.t.Context(), person, manager.PersonForm{})
	must(s.t, err)
	s.collect(handOf(s.t, person))
}

// running returns a site whose door "front" has taken the first release. The door "back" has not started.
func running(t *testing.T) (s *site, front, back *fleettest.Terminal) {
	s = newSite(t)
	doors := s.AddDoors("front", "back")
	s.first()
	doors[0].Start()
	s.push()
	s.expectDownloads("release-1 release-1") // the manager looks first
	doors[0].Await(wire.EventModelInstalled)
	return s, doors[0], doors[1]
}

func (s *site) push() manager.Pushed {
	s.t.Helper()
	must(s.t, s.Manager.Link().Connect(s.t.Context()))
	brokertest.Eventually(s.t, "the door to report", func() bool { return s.Manager.Link().Doors([]string{"front"})[0].Online })
	wait := fleettest.WaitForAll()
	wait.Offline = false
	pushed, err := s.Manager.Push(s.t.Context(), manager.Push{Wait: wait})
	s.AllDone(pushed.Doors[1:], err)
	return pushed
}

func TestADoorTakesOnlyWhatChanges(t *testing.T) {
	t.Parallel()
	s, front, back := running(t)
	s.hire("ada")
	front.AwaitVersion(s.send())
	s.expectDownloads("change-2")
	file, err := os.Stat(filepath.Join(s.Public(), release.ChangeName(2)))
	must(t, err)
	if event := front.Await(wire.EventModelInstalled); event.Detail != update.ByChange || !front.Admits("ada") || file.Size() > 4000 {
		t.Errorf("got %+v from %d bytes", event, file.Size())
	}

	front.Stop()
	s.hire("bob")
	s.send()
	s.hire("cy")
	latest := s.send()
	front.NoBroker, front.Poll = true, 50*time.Millisecond
	front.Start().AwaitVersion(latest)
	s.expectDownloads("change-4 change-3")
	back.Start().AwaitVersion(latest)
	s.expectDownloads("change-4 change-3 change-2 release-1")
	if *front.Store.Report().Digest != *back.Store.Report().Digest || !back.Admits("cy") {
		t.Error("the doors differ")
	}
}

func TestABadChangeLeadsToAWholeRelease(t *testing.T) {
	t.Parallel()
	for name, spoil := range map[string]func(s *site, w http.ResponseWriter, r *http.Request){
		"missing": func(_ *site, w http.ResponseWriter, r *http.Request) { http.NotFound(w, r) },
		"damaged": func(s *site, w http.ResponseWriter, r *http.Request) {
			file, _ := os.ReadFile(filepath.Join(s.Public(), filepath.Base(r.URL.Path)))
			file[len(file)-1] ^= 1
			_, _ = w.Write(file)
		},
		"replayed": func(s *site, w http.ResponseWriter, r *http.Request) {
			http.ServeFile(w, r, filepath.Join(s.Public(), release.ChangeName(2)))
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s, front, _ := running(t)
			s.hire("ada")
			front.AwaitVersion(s.send())
			s.serve(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if strings.Contains(r.URL.Path, "change-") {
					spoil(s, w, r)
				} else {
					s.Files().ServeHTTP(w, r)
				}
			}))
			s.hire("bob")
			if name == "damaged" { // which the look before a push does not notice
				s.Make(releases.Draft{Files: releases.ChangeOnly})
				s.push()
			}
			brokertest.Eventually(t, "a whole release", func() bool { return s.send() == 4 && front.Admits("bob") })
			if refused := front.Await(wire.EventModelRefused); refused.Reason != string(wire.ChangeFailed) || !strings.HasSuffix(s.downloads(), "release-4") {
				t.Errorf("got %+v", refused)
			}
		})
	}
}

func TestARemovedDoorCannotReadChanges(t *testing.T) {
	t.Parallel()
	s, front, _ := running(t)
	for _, newKey := range []func() error{
		func() error { _, err := s.Manager.RemoveDoor(t.Context(), "back"); return err },
		func() error { _, err := s.Manager.RotateKeys(t.Context()); return err },
	} {
		old := front.Store.ChangeKey()
		must(t, newKey())
		s.hire("before " + s.Now().Keys.Name())
		version := s.send()
		front.AwaitVersion(version)
		brokertest.Eventually(t, "the new key", func() bool { return !bytes.Equal(front.Store.ChangeKey(), old) })
		for v := uint64(2); v <= version; v++ {
			if _, err := s.readChange(v, old); wire.AsRefusal(err).Reason != wire.WrongDoor {
				t.Errorf("the old key and change %d: %v", v, err)
			}
		}
		s.downloads()
		s.hire("after " + s.Now().Keys.Name())
		front.AwaitVersion(s.send())
		if got := s.downloads(); strings.Contains(got, "release") {
			t.Errorf("downloaded %s", got)
		}
	}
}

// A door's removal has two steps, and the server may send a change between them.
func TestADoorThatIsBeingRemovedDoesNotGetTheNewKey(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	back := s.AddDoors("front", "back")[1]
	s.Offer(s.first())
	s.Change(func(state *folder.State) error { return state.Retire("back") })
	s.hire("ada")
	s.send()
	d := &door{Terminal: back, s: s}
	d.restart()
	if _, err := d.updater.InstallFile(bytes.NewReader(s.File(1)), "thief"); err == nil || wire.AsRefusal(err).Reason != wire.WrongDoor {
		t.Errorf("got %v", err)
	}
}

func (s *site) readChange(version uint64, key []byte) (release.Change, error) {
	file, err := os.ReadFile(filepath.Join(s.Public(), release.ChangeName(version)))
	must(s.t, err)
	sealed, err := release.ReadChange(bytes.NewReader(file), func(message []byte, door string, content wire.Content) error {
		_, err := wire.Verifier{Site: "hq", Key: s.Now().Keys.Public()}.Open(message, door, content)
		return err
	})
	must(s.t, err)
	return sealed.Open(key)
}

func TestErasureLeavesNoTemplateInAChange(t *testing.T) {
	t.Parallel()
	s, front, back := running(t)
	s.hire("ada")
	s.hire("bob")
	front.AwaitVersion(s.send())
	sealed, err := database.Read(t.Context(), s.DB, func(tx *database.Tx) (sealed []byte, err error) {
		err = tx.QueryRow("SELECT sealed FROM changes").Scan(&sealed)
		return sealed, err
	})
	must(t, err)
	stored := func() bool {
		file, _ := os.ReadFile(s.Path(database.File))
		log, _ := os.ReadFile(s.Path(database.File + "-wal"))
		return bytes.Contains(append(file, log...), sealed[len(sealed)-32:])
	}
	if !stored() {
		t.Fatal("the test cannot find the change in the database's files")
	}
	key, whole := front.Store.ChangeKey(), s.File(1)
	_, eraseErr := s.Manager.Erase(t.Context(), "ada")
	_, reinstateErr := s.Manager.Reinstate(t.Context(), "ada")
	_, removeErr := s.Manager.RemoveHand(t.Context(), "bob", "")
	change, readErr := s.readChange(2, key)
	for _, err := range []error{eraseErr, reinstateErr, removeErr, readErr} {
		must(t, err)
	}
	if len(change.Hands) > 0 || stored() || !bytes.Equal(whole, s.File(1)) {
		t.Errorf("the change has %d hands; or the database has the old one, or the whole file was packed again", len(change.Hands))
	}
	back.Start().AwaitVersion(2)
	for _, door := range []*fleettest.Terminal{front, back} {
		brokertest.Eventually(t, "the erasure", func() bool { return len(slices.Concat(door.Store.Copies("ada"), door.Store.Copies("bob"))) == 0 })
	}
}

func TestErasureLooksForFilesThatARestoredFolderHasForgotten(t *testing.T) {
	t.Parallel()
	s, front, _ := running(t)
	restore := s.BackUp()
	s.hire("ada")
	front.AwaitVersion(s.send())
	forgotten, err := os.ReadFile(filepath.Join(s.Public(), release.ChangeName(2)))
	must(t, err)
	restore()
	s.serve(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { // as if uploads deleted nothing
		if filepath.Base(r.URL.Path) == release.ChangeName(2) {
			_, _ = w.Write(forgotten)
		} else {
			s.Files().ServeHTTP(w, r)
		}
	}))
	erase := func(when string) {
		goal, err := s.Manager.Erase(t.Context(), "ada")
		must(t, err)
		erasure, err := s.Manager.ConfirmErasure(t.Context(), goal, noWait, "ada")
		if err != nil || !strings.Contains(strings.Join(erasure.Copies, " "), release.ChangeName(2)) {
			t.Errorf("%s, got %q and %v", when, erasure.Copies, err)
		}
	}
	erase("before a push")
	s.push()
	erase("after a push")
}

func TestAChangeThatIsLostHereIsWrittenAgain(t *testing.T) {
	t.Parallel()
	s, front, _ := running(t)
	s.hire("ada")
	must(t, os.Remove(s.Make(releases.Draft{Files: releases.ChangeOnly}).File))
	if pushed := s.push(); pushed.Version != 2 || !front.Admits("ada") {
		t.Errorf("got %+v", pushed)
	}
}

func TestCanariesAndTheOtherDoorsEachTakeChanges(t *testing.T) {
	t.Parallel()
	s, front, back := running(t)
	back.Start().AwaitVersion(1)
	retrained := crowd(t, crowdSize, 1)
	retrained.Model.SetDirt([]byte("another model"))
	s.Make(retrained)
	pushed, err := s.Manager.Push(t.Context(), manager.Push{To: manager.Selection{Doors: []string{"back"}}, Wait: fleettest.WaitForAll()})
	s.AllDone(pushed.Doors, err)
	s.downloads()
	s.hire("ada")
	s.send()
	front.AwaitVersion(3)
	back.AwaitVersion(4)
	if got := s.downloads(); strings.Contains(got, "release") || !front.Admits("ada") || !back.Admits("ada") || len(front.Store.Gallery().Dirt()) > 0 {
		t.Errorf("downloaded %s; or a door lacks the change, or has the other's model", got)
	}
}

func TestAReleaseThatIsNotPushedCanBeCarried(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	d := &door{Terminal: s.AddDoors("front")[0], s: s}
	d.restart()
	install := func(files releases.Files) error {
		file, err := os.Open(s.Make(releases.Draft{Files: files}).File)
		must(t, err)
		defer file.Close()
		_, err = d.updater.InstallFile(file, "technician")
		return err
	}
	s.first()
	s.hire("ada")
	if err := install(releases.ChangeOnly); err == nil || !strings.Contains(err.Error(), "only a change") {
		t.Errorf("got %v", err)
	}
	if err := install(releases.BothFiles); err != nil || !d.Admits("ada") {
		t.Errorf("got %v", err)
	}
}

func TestLeastRisesOnlyWhenSomeoneListedChanges(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.AddDoors("front")
	s.first()
	for _, step := range []struct {
		change func()
		least  uint64
	}{
		{func() { s.hire("ada") }, 1},
		{func() { s.collect(handOf(t, "p000001")) }, 3},
		{func() { s.hire("bob") }, 3},
		{func() { must(t, s.Manager.SetHoliday(t.Context(), "2031-01-01", true)) }, 5},
		{func() {
			_, err := s.Manager.ChangeCredentials(t.Context(), "bob", manager.CredentialChange{AddCards: []string{"4711"}})
			must(t, err)
		}, 6},
	} {
		step.change()
		s.Make(releases.Draft{Files: releases.ChangeOnly})
		index, err := database.Read(t.Context(), s.DB, releases.ReadIndex)
		if latest := index.Latest(); err != nil || latest.Least != step.least || latest.Whole != 1 {
			t.Errorf("got %+v and %v, want %d", latest, err, step.least)
		}
	}
}
