//go:build long

package soak

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"veind/internal/protocol/wire"
	"veind/internal/sys/mqtt"
	"veind/internal/testkit/brokertest"
)

// lastingFaults are those that the daemon and the server live through.
func (s *soak) lastingFaults() []func() {
	return []func(){
		s.replaceModel, s.restartBroker, s.flood, s.jumpClock, s.comeAndGo,
		s.fillDisk, s.breakCamera, s.freezeBroker, s.revoke, s.browse,
	}
}

func (s *soak) kills() []func() { return []func(){s.kill, s.killWithNowhereToWrite, s.killServer} }

func (s *soak) replaceModel() {
	s.models[0], s.models[1] = s.models[1], s.models[0]
	s.during(func() { s.Ctl("fleet", "release", "--model", s.models[0], "--push", "--wait", "--timeout", "2m") })
}

func (s *soak) browse() {
	s.during(s.server.browse)
	s.during(s.scrape)
}

func (s *soak) kill() {
	s.among(s.everyone, func() {})
	s.Kill() // with hands in the queue
	s.revive()
}

func (s *soak) killServer() {
	s.during(s.server.kill)
	s.during(s.server.start)
}

func (s *soak) killWithNowhereToWrite() {
	s.broker.Stop()
	s.FillDisk()
	s.crowd()
	s.Kill()
	must(s.t, s.broker.Restart())
	s.revive()
}

// revive starts a killed daemon, and shows a crowd for the one that was cut short.
func (s *soak) revive() {
	s.life().killed = true
	s.start()
	s.crowd()
}

func (s *soak) restartBroker() {
	s.during(s.broker.Stop)
	must(s.t, s.broker.Restart())
	s.awaitBroker()
	s.server.awaitDoor()
}

func (s *soak) freezeBroker() {
	s.during(s.broker.Freeze)
	s.broker.Thaw()
	s.awaitBroker()
}

// awaitBroker waits until the door has sent all that it has raised.
func (s *soak) awaitBroker() {
	brokertest.Eventually(s.t, "the events are sent", func() bool {
		status, err := s.Command("veinctl", "status", "--json").Output() // which fails while there is a fault
		return err == nil && strings.Contains(string(status), `"unsent":0`)
	})
}

// flood sends junk and a recorded command while only strangers come, so that
// nothing at all may move the relay.
func (s *soak) flood() {
	conn, err := mqtt.Dial(s.t.Context(), mqtt.Options{Brokers: []string{s.broker.URL()}})
	must(s.t, err)
	defer conn.Close()
	topics := []string{
		s.Topic(wire.LeafCmd), s.Topic(wire.LeafHASet),
		wire.SiteTopic("hq", wire.LeafModel), wire.SiteTopic("hq", wire.LeafRevoked),
	}
	var junk []mqtt.Message
	for range 12 * crowdSize() {
		damaged := append([]byte(nil), s.command...)
		damaged[s.random.IntN(len(damaged))] ^= 1 << s.random.IntN(8)
		payloads := [][]byte{s.command, damaged, damaged[:s.random.IntN(len(damaged))], []byte("UNLOCK"), make([]byte, 20_000)}
		junk = append(junk, mqtt.Message{Topic: topics[s.random.IntN(len(topics))], Payload: payloads[s.random.IntN(len(payloads))]})
	}
	s.among(s.strangers, func() {
		must(s.t, conn.Publish(s.t.Context(), junk...))
		must(s.t, conn.Ping(s.t.Context()))
	})
	s.strayUnlocks += s.finish()
}

// jumpClock moves the door's own clock, as a technician can. The system's stays as it is.
func (s *soak) jumpClock() {
	if strings.Contains(s.Ctl("clock", "--json"), "network") {
		s.t.Log("no clock jump: this machine is synchronised, so the door takes nobody's word for the time")
		return
	}
	to := time.Now().AddDate(s.random.IntN(50), 0, 0)
	s.during(func() { s.Ctl("clock", "set", to.Format(time.DateOnly), "12:00") })
	now := time.Now() // a door is not ok while its clock is wrong
	s.during(func() { s.Ctl("clock", "set", now.Format(time.DateOnly), now.Format("15:04")) })
}

func (s *soak) fillDisk() {
	free := s.FillDisk()
	s.throughFault("journal", s.crowd, func() {
		free()
		s.crowd()
	})
}

// breakCamera takes the folder away, and afterwards sends a frame that is cut off.
func (s *soak) breakCamera() {
	s.throughFault("camera", func() {
		must(s.t, os.RemoveAll(s.Config.Camera.Path))
		s.strayUnlocks += s.finish()
	}, func() { must(s.t, os.Mkdir(s.Config.Camera.Path, 0o700)) })

	whole, err := os.ReadFile(s.residents[0].image)
	must(s.t, err)
	cut := filepath.Join(s.dir, "cut.pgm")
	must(s.t, os.WriteFile(cut, whole[:len(whole)/2], 0o600))
	must(s.t, s.show(visitor{image: cut}))
	s.crowd()
}

// throughFault expects a part's fault to be raised after spoil, and cleared after mend.
func (s *soak) throughFault(part string, spoil, mend func()) {
	expect := func(result string, after func()) {
		kind := fmt.Sprint(wire.EventFault, " ", part, " ", result)
		before := s.life().count(kind)
		after()
		brokertest.Eventually(s.t, kind, func() bool { return s.life().count(kind) > before })
	}
	expect(wire.Raised, spoil)
	expect(wire.Cleared, mend)
}

func (s *soak) revoke() {
	s.revoked = s.residents[s.random.IntN(len(s.residents))].person
	s.Ctl("fleet", "revoke", s.revoked, "--wait", "--timeout", "1m")
	s.crowd()
	s.Ctl("fleet", "reinstate", s.revoked, "--wait", "--timeout", "1m")
	s.server.awaitDoor()
	s.revoked = ""
}
