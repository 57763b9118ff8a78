package daemon

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"veind/capture"
	"veind/gpio"
	"veind/internal/access"
	"veind/internal/demo/simdoor"
	"veind/internal/lab/simcamera"
	"veind/internal/protocol/control"
	"veind/internal/protocol/wire"
	"veind/internal/recognise"
	"veind/internal/terminal/journal"
	"veind/internal/terminal/lock"
	"veind/internal/testkit/brokertest"
	"veind/internal/testkit/doortest"
	"veind/model"
	"veind/vein"
)

func TestErrorsAndDoubtsLeaveItLocked(t *testing.T) {
	s := newSite(t, nil).online()
	lock := s.watch(wire.LeafLockSet)
	for name, content := range map[string]string{"empty.png": "", "text.jpg": "UNLOCK", "cut.png": "\x89PNG\r\n\x1a\n"} {
		must(t, os.WriteFile(filepath.Join(s.Config.Camera.Path, name), []byte(content), 0o600))
		s.expectDenied("unreadable")
	}
	for _, frame := range []vein.Frame{
		vein.NewFrame(1, 1),
		vein.NewFrame(640, 480),
		simdoor.Hand(ada).WithoutVeins().Shot(2),
		simdoor.Hand(ada).WithVeinsOf(simdoor.Hand(stranger)).Shot(2),
	} {
		s.Show(frame)
		if e := s.next(wire.EventIdentify); e.Result != wire.Denied || e.Reason == "" {
			t.Errorf("got %+v", e)
		}
	}
	s.expectStillLocked()
	s.expectNoUnlock(lock)
}

// closedLog has the pipe from the daemon closed after its first line.
type closedLog struct{}

func (closedLog) Write([]byte) (int, error) { return 0, io.ErrClosedPipe }

func TestWayOutDependsOnNothing(t *testing.T) {
	for name, startBroken := range map[string]func(*site){
		"broker frozen": func(s *site) { s.online().broker.Freeze() },
		"broker gone":   func(s *site) { s.broker.Stop(); s.start() },
		"disk full":     func(s *site) { s.online().FillDisk() },
		"password lost": func(s *site) {
			s.Set(doortest.Keys{"mqtt.username": "front", "mqtt.password_file": "gone"})
			s.start()
		},
		"camera hung": func(s *site) {
			bin := s.t.TempDir()
			must(s.t, os.WriteFile(filepath.Join(bin, "rpicam-vid"), []byte("#!/bin/sh\nexec sleep 60\n"), 0o700))
			s.Env = []string{"PATH=" + bin + ":" + os.Getenv("PATH")}
			s.Set(doortest.Keys{"camera.driver": "libcamera", "camera.path": "0", "camera.own_light": true})
			s.Launch()
			s.board = s.Board()
		},
		"state never loads": func(s *site) {
			must(s.t, os.Mkdir(s.Config.StateDir, 0o700))
			must(s.t, syscall.Mkfifo(filepath.Join(s.Config.StateDir, "clock.json"), 0o600))
			s.Launch()
			s.board = s.Board()
		},
		"log closed": func(s *site) {
			s.Logs = closedLog{}
			s.start()
		},
		"model never loads": func(s *site) {
			must(s.t, os.Remove(s.Config.Model.Path))
			must(s.t, syscall.Mkfifo(s.Config.Model.Path, 0o600)) // reading it hangs, as a dying card does
			s.Launch()
			s.board = s.Board()
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, nil)
			startBroken(s)
			for range 2 {
				s.board.Press()
				s.expectPulse()
			}
			s.board.Set(gpio.Fire, true)
			s.board.Expect(gpio.Relay, 1)
			s.board.Set(gpio.Fire, false)
			s.board.Expect(gpio.Relay, 0)
		})
	}
}

func TestNoOldMessageOrRestartOpensTheDoor(t *testing.T) {
	s := newSite(t, doortest.Keys{"home_assistant.allow_unlock": true, "lock.unlock_for": "5m"})
	lock := s.watch(wire.LeafLockSet)
	for _, leaf := range []wire.Leaf{wire.LeafHASet, wire.LeafCmd} {
		lock.Send(s.Topic(leaf), "UNLOCK", true)
	}
	s.Present(ada) // before the start, so never
	s.online().expectStillLocked()
	s.expectNoUnlock(lock)

	s.Present(ada)
	skipTo(lock, "UNLOCK")
	s.Kill()
	lock.Expect("LOCK") // the will
	late := s.watch(wire.LeafLockSet)
	late.Send(s.Topic(wire.LeafHASet), "UNLOCK", false)
	s.awaitStatus(wire.Offline)
	s.online().expectStillLocked()
	s.expectNoUnlock(late)

	s.Stop()
	s.archive.Await(1, wire.EventStopped, "")
	if grants, unlocks := s.archive.Count(wire.EventIdentify, ""), s.archive.Count(wire.EventUnlock, ""); grants != 1 || unlocks > 1 {
		t.Errorf("%d decisions and %d unlocks for one hand", grants, unlocks)
	}
}

func TestOnlyAFreshSignedCommandOpensTheDoor(t *testing.T) {
	s := newSite(t, nil)
	s.Join(s.broker)
	lock := s.start().watch(wire.LeafLockSet)
	s.next(wire.EventStarted)
	s.awaitState(func(wire.State) bool { return true })
	command := string(s.RecordUnlock(s.broker))
	s.expectPulse()

	for _, message := range []string{"UNLOCK", strings.Replace(command, "front", "Front", 1), command} {
		lock.Send(s.Topic(wire.LeafCmd), message, false)
		s.next(wire.EventCommandRefused)
	}
	s.expectStillLocked()
	lock.Send(s.Topic(wire.LeafCmd), command, true)
	s.Kill()
	s.start().next(wire.EventStarted)
	lock.Send(s.Topic(wire.LeafCmd), command, false)
	s.next(wire.EventCommandRefused)
	s.expectStillLocked()
}

func TestUnlockIsNeverSentLate(t *testing.T) {
	s := newSite(t, doortest.Keys{"lock.unlock_for": "5m"}).online()
	lock := s.watch(wire.LeafLockSet)
	s.broker.Freeze()
	s.Present(ada)
	brokertest.Eventually(t, "the unlock is given up", func() bool { return strings.Contains(s.Log(), string(wire.EventUnlockUnsent)) })
	s.broker.Thaw()
	s.next(wire.EventUnlockUnsent)
	s.Stop()
	s.expectNoUnlock(lock)
}

func TestWorksWithNoNetworkAndReportsLater(t *testing.T) {
	s := newSite(t, nil)
	s.broker.Stop()
	s.start()
	for _, person := range []int{grace, ada} {
		s.Present(person)
		s.expectPulse()
	}
	s.Kill()
	must(t, s.broker.Restart())
	s.start()
	for _, person := range []string{"grace", "ada"} {
		if e := s.next(wire.EventIdentify); e.Result != wire.Granted || e.Person != person {
			t.Errorf("got %+v, want a grant to %s", e, person)
		}
	}
}

func TestFailingDiskKeepsTheDoorServing(t *testing.T) {
	s := newSite(t, nil).online()
	free := s.FillDisk()
	s.admit(ada) // whose event comes from memory
	s.awaitFault(journalPart, true)
	free()
	s.admit(grace)
	s.awaitFault(journalPart, false)
}

// spyBoard calls unlocking as the relay is told to.
type spyBoard struct {
	*gpio.Board
	unlocking func()
}

func (b spyBoard) Set(o gpio.Outputs) error {
	if o.Unlocked {
		b.unlocking()
	}
	return nil
}

// handsOnly returns a daemon that has just the store, the journal and a lock, and ada's hand.
func handsOnly(t *testing.T, unlocking func()) (*hands, model.Match) {
	pins, _ := gpio.NewSim(gpio.Wiring{})
	d := newDaemon(doortest.New(t, nil).Enrol("ada").Config, pins, io.Discard)
	t.Cleanup(d.logQueue.Close)
	must(t, errors.Join(os.Mkdir(d.cfg.StateDir, 0o700), d.openJournal()))
	t.Cleanup(d.closeJournal)
	d.door = lock.NewController(lock.Options{Rules: lock.Rules{UnlockFor: time.Hour}, Raise: func(wire.Event) {}, Board: spyBoard{pins, unlocking}})
	d.openStore()
	return &hands{daemon: d, entrance: newEntrance(d)}, model.Match{Accepted: true, Person: "ada", Hand: d.store.Gallery().Hands()[0].Label}
}

func TestGrantIsOnDiskBeforeTheLockOpens(t *testing.T) {
	var (
		h      *hands
		name   string
		began  time.Time
		proven int
	)
	h, match := handsOnly(t, func() {
		if began.IsZero() || time.Since(began) >= 250*time.Millisecond {
			return // after that long the lock may open regardless, which proves nothing
		}
		began = time.Time{}
		file, err := os.ReadFile(filepath.Join(h.cfg.StateDir, "journal.db.tail"))
		must(t, err)
		database, err := os.ReadFile(filepath.Join(h.cfg.StateDir, "journal.db"))
		must(t, err)
		if !strings.Contains(string(file)+string(database), name) {
			t.Fatal("the lock opened first")
		}
		proven++
	})
	const wanted, attempts = 20, 200 // the disk may win one race even if nobody waits for it
	for n := 0; proven < wanted; n++ {
		if n == attempts {
			t.Fatalf("only %d of %d grants opened the lock within 250 ms", proven, attempts)
		}
		name, began = fmt.Sprintf("grant %d of ada", n), time.Time{}
		must(t, h.store.SetDetails("ada", control.Change{Name: &name}.Apply))
		began = time.Now()
		h.entrance.takeHand(match, "")
	}
}

func TestJournalHasNoGrantThatLeftTheDoorShut(t *testing.T) {
	h, match := handsOnly(t, func() { t.Error("the lock opened") })
	h.door.SetLockdown(true) // as if it came after the decision, which does not know of it
	h.entrance.takeHand(match, "")
	must(t, h.store.Remove("ada"))
	if reason, _ := h.entrance.open([]*attempt{newAttempt("ada", access.ByHand(match.Hand))}); reason != string(access.Removed) {
		t.Errorf("after a removal the second check gives %q", reason)
	}

	var got []string
	brokertest.Eventually(t, "the event", func() bool {
		for record, err := range h.journal.Read(t.Context(), journal.Query{Type: wire.EventIdentify}) {
			e, decodeErr := record.Event()
			must(t, errors.Join(err, decodeErr))
			got = append(got, e.Result, e.Reason)
		}
		return got != nil
	})
	if !slices.Equal(got, []string{wire.Denied, string(access.Lockdown)}) {
		t.Errorf("the journal says %q", got)
	}
}

func TestTriesShareTheFalseAcceptBudget(t *testing.T) {
	const budget = 1e-3
	cfg := doortest.New(t, doortest.Keys{
		"camera.driver": "sim", "camera.path": "scene.toml", "camera.width": 376, "camera.height": 280, "camera.fps": 120,
		"model.false_accept": budget,
	}).Enrol("ada").Config
	scene := simcamera.DefaultScene()
	scene.Show, scene.Seed, scene.Person, scene.Repeat = simcamera.Hand, 1, stranger, true
	must(t, scene.Save(cfg.Camera.Path))
	camera, release, err := OpenCamera(cfg, simcamera.New)
	must(t, err)
	defer release()
	gallery, err := model.Load(cfg.Model.Path)
	must(t, err)
	recogniser, err := recognise.New(gallery.Settings())
	must(t, err)
	defer recogniser.Close()

	must(t, camera.Reserve(t.Context(), func(reserved *capture.Reservation) error {
		p, err := reserved.Next(t.Context())
		must(t, err)
		best, err := (&hands{daemon: &daemon{cfg: cfg}, window: new(window), recogniser: recogniser}).identify(p, gallery)
		if want := gallery.Threshold(budget / float64(p.Tries)); best.Match.Threshold != want || want <= gallery.Threshold(budget) {
			t.Errorf("%d tries were each held to %v, want %v", p.Tries, best.Match.Threshold, want)
		}
		return err
	}))
}

func TestNothingOfAHandLeavesTheDoor(t *testing.T) {
	s := newSite(t, doortest.Keys{"log.level": "debug"})
	all := s.watch("#")
	s.online().Present(stranger)
	s.expectDenied(wire.DeniedNoMatch)
	s.Stop()
	s.next(wire.EventStopped)
	all.Send(s.Topic("end"), "end", false)

	said := strings.Split(s.Log(), "\n")
	for text := ""; text != "end"; said = append(said, text) {
		text = string(all.Next().Payload)
	}
	for _, text := range said {
		const smallestTemplate = 640 // bytes, at one bit a pixel
		if len(text) >= smallestTemplate || strings.Contains(text, `ada"`) || strings.Contains(text, "=ada") || strings.Contains(text, "grace") {
			t.Errorf("this may hold a template, or name the nearest resident: %s", text)
		}
	}
}
