//go:build long

package soak

import (
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"time"

	"veind/gpio"
	"veind/internal/sys/unixsock"
	"veind/internal/testkit/brokertest"
)

// queueLength is how many hands may wait. The camera refuses one that has waited for seconds.
const queueLength = 8

// visitor is one presentation: a hand, or a card and keys.
type visitor struct {
	image string
	card  uint64
	keys  string

	person string // whom the door may admit for it, if anyone
	sure   bool   // it must: this is no matter of recognition rates
	denial string // the reason that the door must give, if one is expected
}

// show puts a hand before the camera, once there is room in the queue.
func (s *soak) show(v visitor) error {
	s.turn.Lock()
	defer s.turn.Unlock()
	if v.person == s.revoked {
		v.person = ""
	}
	l := s.life()
	if err := l.awaitDecisions(l.presented() - queueLength); err != nil {
		return err
	}
	l.hands = append(l.hands, v)
	return s.place(v.image)
}

// place gives the camera an image, and takes away one that it has long read.
func (s *soak) place(image string) error {
	path := func(n int) string { return filepath.Join(s.Config.Camera.Path, fmt.Sprint(n, ".pgm")) }
	s.files++
	if err := os.Remove(path(s.files - 2*queueLength)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	hidden := filepath.Join(s.Config.Camera.Path, ".next")
	return errors.Join(os.Link(image, hidden), os.Rename(hidden, path(s.files)))
}

// among shows a crowd of a pool's hands, and up to as many again for as long as work takes.
func (s *soak) among(pool []visitor, work func()) {
	random := rand.New(rand.NewPCG(s.random.Uint64(), 0))
	worked, shown := make(chan struct{}), make(chan error)
	go func() {
		var err error
		for n := 0; err == nil && (n < crowdSize() || n < 2*crowdSize() && !isClosed(worked)); n++ {
			err = s.show(pool[random.IntN(len(pool))])
		}
		shown <- err
	}()
	defer func() {
		close(worked)
		must(s.t, <-shown)
	}()
	work()
}

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

// try shows a card and types its keys, and waits for the decision. Hands may come meanwhile.
func (s *soak) try(v visitor) {
	l := s.life()
	s.turn.Lock()
	l.cards = append(l.cards, v)
	s.turn.Unlock()

	reader := s.dialBoard()
	defer reader.Close()
	must(s.t, reader.SetDeadline(time.Now().Add(brokertest.Patience)))
	must(s.t, errors.Join(reader.Card(v.card), reader.Keys(v.keys)))
	s.awaitDecisions()
}

// awaitDecisions holds back the hands until all that was presented is decided on.
func (s *soak) awaitDecisions() {
	s.turn.Lock()
	defer s.turn.Unlock()
	must(s.t, s.life().awaitDecisions(s.life().presented()))
}

func (s *soak) dialBoard() *gpio.Remote {
	conn, err := unixsock.Dial(s.t.Context(), s.Config.BoardSocket())
	must(s.t, err)
	return gpio.NewRemote(conn)
}

// watchBoard follows the relay and the exit button until the daemon ends.
func (s *soak) watchBoard() {
	const room = 1 << 16 // changes; the board hangs up on a slow reader
	board, changes := s.dialBoard(), make(chan gpio.Change, room)
	go func() {
		defer board.Close()
		for change, err := board.Next(); err == nil; change, err = board.Next() {
			if !change.Initial && (change.Signal == gpio.Relay || change.Signal == gpio.ExitButton) {
				changes <- change
			}
		}
	}()
	s.board, s.changes = board, changes
}

func (s *soak) nextChange() (change gpio.Change) {
	select {
	case change = <-s.changes:
	case <-time.After(brokertest.Patience):
		s.t.Fatal("the door was neither opened nor locked")
	}
	return change
}

// finish waits for the decisions, presses the exit button, and times the relock
// at the board. It returns how often the relay came on before the press.
func (s *soak) finish() (unlocks int) {
	s.awaitDecisions()
	must(s.t, errors.Join(s.board.Set(gpio.ExitButton, true), s.board.Set(gpio.ExitButton, false)))
	press := s.nextChange()
	for ; press.Signal != gpio.ExitButton; press = s.nextChange() {
		unlocks += int(press.Level)
	}
	// Until the button is let go, the relay may still be ending the last grant.
	relay, released := gpio.Change{Level: 1}, false
	for !released || relay.Level != 0 {
		if change := s.nextChange(); change.Signal == gpio.Relay {
			relay = change
		} else {
			released = true
		}
	}
	if s.pulses++; relay.At-press.At > lateAfter {
		s.latePulses++
	}
	return unlocks
}
