//go:build linux

package server_test

import (
	"errors"
	"net"
	"path/filepath"
	"testing"
	"time"

	"veind/internal/fleet/archive"
	"veind/internal/fleet/database"
	"veind/internal/fleet/folder"
	"veind/internal/fleet/manager"
	"veind/internal/fleet/rollout"
	"veind/internal/fleet/roster"
	"veind/internal/fleet/server"
	"veind/internal/protocol/wire"
	"veind/internal/sys/mqtt"
	"veind/internal/testkit/brokertest"
	"veind/internal/testkit/fleettest"
)

// serve runs a site's server for the rest of the test.
func serve(t *testing.T, site *fleettest.Site) *server.Server {
	m, err := manager.Open(t.Context(), site.Path(), manager.Options{})
	fleettest.Must(t, err)
	var files net.Listener
	if site.RunBroker {
		files, err = net.Listen("tcp", net.JoinHostPort(folder.ListenAddress(site.URL)))
		fleettest.Must(t, err)
	}
	ready, stopped := make(chan struct{}), make(chan error, 1)
	s := server.New(m, server.Options{Files: files, Ready: func() { close(ready) }})
	go func() { stopped <- s.Run(t.Context()) }()
	select {
	case <-ready:
	case err := <-stopped:
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := errors.Join(<-stopped, m.Close()); err != nil || t.Failed() {
			t.Errorf("the server ended with %v and %q", err, s.Problems())
		}
	})
	return s
}

// hostedSite is a site that has no broker or file server but its own server's.
func hostedSite(t *testing.T) *fleettest.Site {
	dir := filepath.Join(t.TempDir(), "a folder")
	settings, err := folder.HostedSettings("hq", "127.0.0.1")
	fleettest.Must(t, err)
	f, err := folder.Init(t.Context(), dir, settings)
	fleettest.Must(t, err)
	fleettest.Must(t, f.Close())
	return fleettest.OpenSite(t, dir)
}

// list makes these the site's people, and makes no release.
func list(t *testing.T, site *fleettest.Site, people ...string) {
	fleettest.Must(t, site.DB.Update(t.Context(), func(tx *database.Tx) error {
		plan, err := roster.Compare(tx, roster.Import{Rows: fleettest.Rows(people...)})
		if err != nil {
			return err
		}
		return plan.Apply(tx, true)
	}))
}

func TestOwnBrokerTakesAHireToEveryDoor(t *testing.T) {
	t.Parallel()
	site := hostedSite(t)
	s := serve(t, site)
	changes := s.Changes(t.Context())
	doors := site.StartDoors("front", "back") // after the broker has started
	list(t, site, "ada")
	doors[0].AwaitVersion(1)
	outcome, err := site.Manager.Enrol(t.Context(), manager.Enrolment{Enrolment: wire.Enrolment{Person: "ada"}, Door: "front"})
	site.AllDone(rollout.Outcomes{outcome}, err)
	brokertest.Eventually(t, "the hand to reach the other door", func() bool { return doors[1].Admits("ada") })
	brokertest.Eventually(t, "both doors to be ok", func() bool {
		rows, err := site.Manager.Status(t.Context(), manager.Selection{})
		return err == nil && rows[0].Health == manager.OK && rows[1].Health == manager.OK
	})
	brokertest.Eventually(t, "the archive", func() bool {
		archived := false
		fleettest.Must(t, database.EachPage(t.Context(), site.DB, archive.Filter{}.List, func(r archive.Record) error {
			archived = archived || r.Signed && r.Type == wire.EventCollected
			return nil
		}))
		return archived
	})
	for change := range changes {
		if change == server.DataChanged {
			break
		}
	}

	_, err = site.Manager.RemoveDoor(t.Context(), "back")
	fleettest.Must(t, err)
	brokertest.Eventually(t, "the removed door to lose its login, and refuse", func() bool {
		conn, err := mqtt.Dial(t.Context(), doors[1].Login())
		if err == nil {
			conn.Close()
		}
		return err != nil && !doors[1].Admits("ada")
	})
	stranger := doors[0].Login()
	stranger.Username, stranger.Password = "", ""
	if conn, err := mqtt.Dial(t.Context(), stranger); err == nil {
		conn.Close()
		t.Error("the broker needs no login")
	}
}

func TestNoticesReturnToABrokerThatLostThem(t *testing.T) {
	t.Parallel()
	site := fleettest.NewSite(t)
	door := site.StartDoors("front")[0]
	site.Push(site.Release("ada"))
	door.Stop()
	site.Broker.Stop()
	serve(t, site)
	if _, err := site.Manager.Revoke(t.Context(), "ada"); !errors.Is(err, manager.ErrUnpublished) {
		t.Fatalf("got %v", err)
	}
	fleettest.Must(t, site.Broker.Restart())
	site.Send(wire.SiteTopic("hq", wire.LeafRevoked), nil, true)
	door.Start()
	brokertest.Eventually(t, "the revocation", func() bool { return !door.Admits("ada") })
}

func TestChangesGoOutWhileAModelWaitsAtItsCanary(t *testing.T) {
	t.Parallel()
	site := fleettest.NewSite(t)
	doors := site.StartDoors("canary", "other")
	canary, other := doors[0], doors[1]
	site.Push(site.Release("ada", "eve"))
	s := serve(t, site)

	// Only the new model has a hand for bob.
	version := site.Release("ada", "bob", "eve")
	fleettest.Must(t, s.StartRollout(t.Context(), manager.Push{Version: version, Canaries: []string{"canary"}, Soak: time.Hour, Wait: fleettest.WaitForAll()}))
	if err := s.StartRollout(t.Context(), manager.Push{}); !errors.Is(err, server.ErrRolloutRunning) {
		t.Errorf("a second rollout got %v", err)
	}
	canary.AwaitVersion(version)
	list(t, site, "ada", "bob")
	brokertest.Eventually(t, "eve to be dropped", func() bool { return !canary.Admits("eve") && !other.Admits("eve") })
	if r := s.Rollout(); !canary.Admits("bob") || other.Admits("bob") || !r.Running {
		t.Fatalf("the model did not stay at its canary: %+v", r)
	}

	fleettest.Must(t, s.StopRollout(database.WithActor(t.Context(), database.Actor{Name: "kim"})))
	if audit, err := site.Manager.Audit(t.Context(), manager.AuditQuery{Actor: "kim", Action: "release.stop"}, database.Page{}); len(audit.Entries) != 1 {
		t.Errorf("the stop was audited as %v (%v)", audit.Entries, err)
	}
	brokertest.Eventually(t, "the rollout to stop", func() bool { return !s.Rollout().Running })
	site.Push(version)
	if !other.Admits("bob") || other.Admits("eve") {
		t.Error("the push lost the model, or the later change")
	}
}
