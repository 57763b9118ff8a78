package agent_test

import (
	"bytes"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"veind/internal/fleet/folder"
	"veind/internal/fleet/link"
	"veind/internal/fleet/releases"
	"veind/internal/fleet/rollout"
	"veind/internal/protocol/wire"
	"veind/internal/sys/disk"
	"veind/internal/testkit/brokertest"
	"veind/internal/testkit/fleettest"
)

func TestDownloadResumes(t *testing.T) {
	for _, ranges := range []bool{true, false} {
		t.Run(fmt.Sprint("ranges ", ranges), func(t *testing.T) {
			t.Parallel()
			s := newScene(t, nil)
			asked := make(chan string, 16)
			// Only a request for the rest ever gets the whole file.
			s.Serve(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				from := r.Header.Get("Range")
				if from == "" {
					_, _ = w.Write(s.file[:len(s.file)/2]) // the door may hang up
					return
				}
				if asked <- from; !ranges {
					r.Header.Del("Range")
				}
				http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(s.file))
			}))
			s.Offer(3)
			s.Publish()
			s.door.Await(wire.EventModelRefused)
			s.door.Stop()
			s.door.Start().AwaitVersion(3)
			if got, want := <-asked, fmt.Sprintf("bytes=%d-", len(s.file)/2); got != want {
				t.Errorf("asked for %s, want %s", got, want)
			}
			brokertest.Eventually(t, "the download to be deleted", func() bool {
				left, _ := os.ReadDir(s.door.Downloads())
				return len(left) == 0
			})
		})
	}
}

func TestPartSpoiltByAPowerCutIsFetchedAgain(t *testing.T) {
	t.Parallel()
	s := newScene(t, nil)
	s.door.Stop()
	fleettest.Must(t, os.WriteFile(filepath.Join(s.door.Downloads(), "3-"+s.manifest.SHA256), make([]byte, 4096), 0o600))
	s.Offer(3)
	s.Publish()
	s.door.Start().AwaitVersion(3)
}

func TestNoPresentationFailsDuringSwaps(t *testing.T) {
	t.Parallel()
	site := fleettest.NewSite(t)
	door := site.StartDoors("front")[0]
	site.Push(site.Release("ada"))

	var presenting sync.WaitGroup
	var shown, swapping atomic.Int64
	swapping.Store(1)
	defer presenting.Wait()
	defer swapping.Store(0)
	presenting.Go(func() {
		for swapping.Load() == 1 {
			if shown.Add(1); !door.Admits("ada") {
				t.Errorf("presentation %d was refused", shown.Load())
			}
		}
	})
	for i := range 5 {
		site.Push(site.Release("ada", fmt.Sprint("temp", i)))
	}
	if shown.Load() == 0 || !door.Admits("temp4") || door.Admits("temp3") {
		t.Errorf("after %d presentations the last release is not in service", shown.Load())
	}
}

func TestOfflineDoorCatchesUpThroughRotations(t *testing.T) {
	t.Parallel()
	s := newScene(t, nil)
	s.door.Stop()
	oldKeys := s.Now().Keys
	s.Change(func(state *folder.State) error { return state.Revoke([]string{"bob"}, false) })
	s.Offer(s.Release("bob", "cy"))
	for range 2 {
		s.Change(func(state *folder.State) error { return state.Keys.Rotate() })
	}
	s.Catalog(func(l *releases.Catalog) error {
		_, err := l.Refresh(t.Context(), releases.Every)
		return err
	})
	key := wire.KeyName(s.Publish().Keys.Signing.ID())

	s.door.Start().AwaitVersion(4)
	if !s.door.Admits("cy") || s.door.Admits("bob") || s.door.Admits("ada") {
		t.Error("the door has not caught up")
	}
	s.AllDone(rollout.Follow(t.Context(), s.Link(link.Options{Doors: true}), []string{"front"}, rollout.TrustsKey(key), fleettest.WaitForAll()))

	// Not even a restart, with nothing newer to be seen, brings the old key back.
	s.door.Stop()
	forged, err := oldKeys.Signer().Sign("", wire.Revocations{Version: 1 << 60, People: []wire.Revocation{{Person: "bob", Changed: 1 << 60}}})
	fleettest.Must(t, err)
	s.Send(wire.SiteTopic("hq", wire.LeafModel), nil, true)
	s.Send(wire.SiteTopic("hq", wire.LeafRevoked), forged, true)
	if event := s.door.Start().Await(wire.EventRevocationsRefused); event.Reason != string(wire.WrongKey) || s.door.Admits("bob") {
		t.Errorf("got %+v, and bob is admitted: %t", event, s.door.Admits("bob"))
	}
}

func TestPollingDoorNeedsNoBroker(t *testing.T) {
	t.Parallel()
	s := newScene(t, func(d *fleettest.Terminal) { d.NoBroker, d.Poll = true, 20*time.Millisecond })
	s.Broker.Stop()
	s.Offer(3)
	s.door.AwaitVersion(3)
	s.Change(func(state *folder.State) error { return state.Revoke([]string{"bob"}, false) })
	brokertest.Eventually(t, "the revocation", func() bool { return !s.door.Admits("bob") })

	public, err := os.ReadFile(filepath.Join(s.Public(), wire.RevocationsFile))
	if err != nil || bytes.Contains(public, []byte(`"bob"`)) {
		t.Errorf("the file server shows who was revoked, or: %v", err)
	}
}

func TestDoorFetchesWhatTheBrokerDropped(t *testing.T) {
	t.Parallel()
	s := newScene(t, func(d *fleettest.Terminal) { d.Heartbeat = 200 * time.Millisecond })
	s.AwaitOnline()
	allow := func(extra string) {
		fleettest.Must(t, os.WriteFile(s.Path(folder.BrokerFolder, "acl.extra"), []byte(extra), 0o600))
		s.Change(func(*folder.State) error { return nil })
		reloads := strings.Count(s.Broker.Log(), "Reloading")
		s.Broker.Reload()
		brokertest.Eventually(t, "the reload", func() bool { return strings.Count(s.Broker.Log(), "Reloading") > reloads })
	}

	allow("user veind.hq.front\ntopic deny veind/hq/+\n")
	s.Change(func(state *folder.State) error { return state.Revoke([]string{"bob"}, false) })
	s.Offer(3)
	list := s.Publish().Revocations.Version
	if status := s.door.Store.Status(); status.Revocations == list || status.Version == 3 {
		t.Fatal("the broker dropped nothing")
	}
	connections := strings.Count(s.Broker.Log(), "u'veind.hq.front'")
	allow("")
	s.door.AwaitVersion(3)
	brokertest.Eventually(t, "the list", func() bool { return s.door.Store.Status().Revocations == list })
	if connections == 0 || strings.Count(s.Broker.Log(), "u'veind.hq.front'") != connections {
		t.Error("the door connected again, or the log does not tell")
	}
}

func TestRevocationOutlastsRollbackAndReplay(t *testing.T) {
	t.Parallel()
	s := newScene(t, nil)
	manager := s.Link(link.Options{Doors: true})
	change := func(change func(*folder.State) error) {
		t.Helper()
		s.Change(change)
		goal := rollout.HasRevocations(s.Publish().Revocations.Version)
		s.AllDone(rollout.Follow(t.Context(), manager, []string{"front"}, goal, fleettest.WaitForAll()))
	}
	revoke := func(state *folder.State) error { return state.Revoke([]string{"ada"}, false) }

	change(revoke)
	if s.door.Admits("ada") {
		t.Fatal("ada is admitted after her revocation")
	}
	change(func(state *folder.State) error { return state.Reinstate([]string{"ada"}) })
	if !s.door.Admits("ada") {
		t.Fatal("ada is refused after her reinstatement")
	}
	reinstatement, err := s.Now().Notices()
	fleettest.Must(t, err)
	change(revoke)

	s.Push(s.Make(releases.Draft{From: 2, Roster: fleettest.Rows("ada")}).Version)
	s.door.Stop()
	s.door.Disk = s.door.Disk.Reboot()
	s.Send(wire.SiteTopic("hq", wire.LeafRevoked), reinstatement[1].Message, true)
	if event := s.door.Start().Await(wire.EventRevocationsRefused); event.Reason != string(wire.OlderVersion) || s.door.Admits("ada") {
		t.Errorf("got %+v, and ada is admitted: %t", event, s.door.Admits("ada"))
	}
}

func TestDoorReturnsToThePreviousModelAndThenRecovers(t *testing.T) {
	t.Parallel()
	s := newScene(t, nil)
	s.Offer(3)
	s.Publish()
	s.door.AwaitVersion(3)
	s.door.Stop()
	names, err := s.door.Disk.Names()
	fleettest.Must(t, err)
	for _, name := range names {
		if strings.HasSuffix(name, "release.3") {
			fleettest.Must(t, disk.Write(s.door.Disk, name, disk.Bytes([]byte("rot"))))
		}
	}

	s.Serve(http.NotFoundHandler())
	s.door.Start().Await(wire.EventModelRefused)
	if s.door.Store.Status().Version != 2 || s.door.Admits("ada") {
		t.Fatalf("got %+v, want release 2 in service without ada, whom release 3 dropped", s.door.Store.Status())
	}
	s.Serve(s.Files())
	s.door.AwaitVersion(3) // by its own retry
}
