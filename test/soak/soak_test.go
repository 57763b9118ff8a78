//go:build long

package soak

import (
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"veind/gpio"
	"veind/internal/demo/simdoor"
	"veind/internal/protocol/wire"
	"veind/internal/testkit/doortest"
	"veind/model"
)

var presentations = flag.Int("presentations", 100_000, "how many hands and cards the soak presents, at least")

const (
	residents, shotsEach, strangers = 20, 25, 250
	// Each round has every fault that the programs live through. The first also
	// has the kills, and the second fills caches and pools. The rest are measured.
	rounds, unmeasured = 11, 2
	unlockFor          = 50 * time.Millisecond
	lateAfter          = unlockFor + 250*time.Millisecond
)

// crowdSize is how many hands are shown, at least, before the door is left to relock.
func crowdSize() int { return min(max(*presentations/400, queueLength), 250) }

type soak struct {
	*site
	random  *rand.Rand
	server  *server
	watch   *watch // of the door
	archive *doortest.Archive
	lives   []*life
	board   *gpio.Remote
	changes <-chan gpio.Change

	models                         [2]string // of the residents, by turns
	residents, strangers, everyone []visitor
	command                        []byte // a genuine unlock, which has been obeyed

	// turn is held to present something, and guards what follows and a life's visitors.
	turn    sync.Mutex
	revoked string // a resident
	files   int

	readerTurns, newcomers           int
	pulses, latePulses, strayUnlocks int
}

func TestSoak(t *testing.T) {
	s := newSoak(t)
	for round := range rounds {
		began, faults := time.Now(), s.lastingFaults()
		if round == 0 {
			faults = slices.Concat(s.kills(), faults, s.kills())
		}
		for i, fault := range faults {
			fault()
			for s.presented()*rounds*len(faults) < *presentations*(round*len(faults)+i+1) {
				s.crowd()
			}
		}
		s.rest()
		if round >= unmeasured {
			s.watch.read(s.Process().Pid)
			s.server.watch.read(s.server.process.Pid)
		}
		t.Logf("round %d: %d faults in %.0f s; %d presentations so far", round+1, len(faults), time.Since(began).Seconds(), s.presented())
	}
	s.judgeServer()
	s.Stop()
	s.archive.Await(1, wire.EventStopped, "")
	s.judge()
}

func newSoak(t *testing.T) *soak {
	s := &soak{random: rand.New(rand.NewPCG(1, 2)), watch: newWatch(t, "door"), site: newSite(t, doortest.Keys{
		"lock.unlock_for": unlockFor.String(), "strangers.delay": "0s", "log.format": "json",
	})}
	s.Programs, s.Env = probedPrograms(t), s.watch.env()
	s.JoinServer(s.broker)
	s.Set(doortest.Keys{"lock.driver": "both"})
	s.server = newServer(t, s.Door)
	s.archive = s.Archive(s.broker)
	s.start()

	s.Ctl("clock", "trust", "--yes")
	names := s.drawPeople()
	s.push(s.models[0], names)
	for n := range cardholders {
		s.hire(cardholder(n))
	}
	s.command = s.RecordUnlock(s.broker)
	s.finish()
	return s
}

// drawPeople draws the residents and the strangers, saves the models, and returns the residents' IDs.
func (s *soak) drawPeople() (names []string) {
	for n := range residents {
		names = append(names, fmt.Sprint("resident", n))
		for shot := range shotsEach {
			s.residents = append(s.residents, visitor{image: s.draw(n, simdoor.EnrolledShots+shot), person: names[n]})
		}
	}
	for n := range strangers {
		s.strangers = append(s.strangers, visitor{image: s.draw(residents+n, 0)})
	}
	s.everyone = slices.Concat(s.residents, s.strangers)

	gallery, err := simdoor.Enrol(s.t.Context(), names...)
	must(s.t, err)
	relabelled := model.NewGallery(gallery.Settings())
	for _, hand := range gallery.Hands() {
		hand.Label = "left"
		must(s.t, relabelled.Add(hand))
	}
	s.models = [2]string{filepath.Join(s.dir, "one.vein"), filepath.Join(s.dir, "two.vein")}
	must(s.t, errors.Join(gallery.Save(s.models[0]), relabelled.Save(s.models[1])))
	return names
}

// draw saves a shot at half size and uncompressed, so that the soak's time goes
// to the daemon and not to decoding.
func (s *soak) draw(person, shot int) string {
	hand := simdoor.Hand(person)
	c := hand.Conditions(shot)
	c.Width, c.Height = c.Width/2, c.Height/2
	path := filepath.Join(s.dir, fmt.Sprintf("%d-%d.pgm", person, shot))
	must(s.t, os.WriteFile(path, simdoor.PGM(hand.Render(c)), 0o600))
	return path
}

func (s *soak) life() *life { return s.lives[len(s.lives)-1] }

func (s *soak) presented() (n int) {
	for _, l := range s.lives {
		n += l.presented()
	}
	return n
}

func (s *soak) start() {
	s.lives = append(s.lives, newLife())
	s.Logs = doortest.Lines(s.life().take)
	s.Start()
	s.watchBoard()
	s.archive.Await(len(s.lives), wire.EventStarted, "")
}

// during shows residents and strangers, mixed, for as long as work takes, and
// sees the door lock behind them.
func (s *soak) during(work func()) {
	s.among(s.everyone, work)
	s.finish()
}

// crowd is ordinary traffic: many hands, and someone at the reader.
func (s *soak) crowd() { s.during(s.useReader) }

// rest waits until neither the door nor the server has work left.
func (s *soak) rest() {
	s.awaitBroker()
	s.server.awaitDoor()
	s.awaitArchived()
}
