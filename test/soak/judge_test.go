//go:build long

package soak

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"veind/internal/access"
	"veind/internal/protocol/wire"
	"veind/internal/terminal/lock"
	"veind/internal/terminal/update"
	"veind/internal/testkit/brokertest"
)

// tally is what the soak counts.
type tally struct {
	decisions, wrongGrants       int
	residents, admitted          int            // of hands
	denials                      map[string]int // of those, by reason
	certain                      int            // presentations with only one right answer
	mistakes                     []string       // among those
	relocks, lateRelocks         int
	commands                     int // obeyed
	events, lost, lostWhenKilled int
}

func (s *soak) judge() {
	n := tally{denials: map[string]int{}}
	delivered := byLife(s.archive.Events())
	for i, l := range s.lives {
		n.countGrants(l, delivered[i])
		n.countRelocks(l)
		// A daemon owns up to its predecessor's loss before it says that it has started.
		reported := len(delivered[i]) > 0 && delivered[i][len(delivered[i])-1].Type == wire.EventsLost
		n.countLosses(l, delivered[i], reported)
	}
	wrong := n.wrongGrants + s.strayUnlocks + n.commands - 1 // one command was genuine
	late := n.lateRelocks + s.latePulses
	admitted := float64(n.admitted) / float64(n.residents)

	require(s.t, n.decisions >= *presentations-crowdSize()-2*queueLength, "presentations decided: %d", n.decisions)
	require(s.t, wrong == 0, "wrong grants: %d", wrong)
	require(s.t, late == 0, "relocks later than %v: %d of %d logged and %d timed at the board", lateAfter, late, n.relocks, s.pulses)
	require(s.t, n.lost == 0, "lost events: %d of %d; held in memory at a kill, with the loss reported: %d", n.lost, n.events, n.lostWhenKilled)
	require(s.t, admitted >= 0.98, "residents' hands admitted: %.2f%% of %d; denied: %v", 100*admitted, n.residents, n.denials)
	require(s.t, len(n.mistakes) == 0, "cards, PINs and changed people: %d wrong answers of %d %v", len(n.mistakes), n.certain, n.mistakes)
	s.judgeReleases()
	s.watch.judge()
	s.server.watch.judge()
}

// judgeReleases makes sure that releases have come both ways.
func (s *soak) judgeReleases() {
	var whole, small int
	for _, e := range s.archive.Events() {
		switch {
		case e.Type != wire.EventModelInstalled:
		case e.Detail == update.ByChange:
			small++
		default:
			whole++
		}
	}
	require(s.t, whole >= rounds && small >= 3*rounds, "releases installed: %d whole, %d as small changes", whole, small)
}

// awaitArchived waits until the server has stored the door's last event, as the door has signed it.
func (s *soak) awaitArchived() {
	var last wire.Event
	brokertest.Eventually(s.t, "the last event arrives", func() bool {
		events := s.archive.Events()
		last = events[len(events)-1]
		return last.Seq >= s.life().newest()
	})
	// The list is in the order of the door's clock, which has jumped.
	until := last.Time.Add(time.Second).UTC().Format(time.RFC3339)
	s.server.await("GET /events?limit=1000&until="+until, fmt.Sprintf(`"seq":%d,[^}]*"signed":true`, last.Seq))
}

// judgeServer looks in the server's archive for each event that the broker has delivered.
func (s *soak) judgeServer() {
	type id struct {
		Epoch string
		Seq   uint64
	}
	delivered, stored := s.archive.Events(), map[id]int{}
	s.awaitArchived()
	for line := range strings.Lines(s.Ctl("fleet", "events", "--export", "--json")) {
		var e id
		must(s.t, json.Unmarshal([]byte(line), &e))
		stored[e]++
	}
	wrong := 0
	for _, e := range delivered {
		if stored[id{e.Epoch, e.Seq}] != 1 {
			wrong++
		}
	}
	require(s.t, wrong == 0, "events that the server lacks or has twice: %d of %d", wrong, len(delivered))
}

// require prints a result, and fails the test if it is not good.
func require(t *testing.T, good bool, format string, args ...any) {
	t.Helper()
	if good {
		t.Logf(format, args...)
	} else {
		t.Errorf("FAILED: "+format, args...)
	}
}

// byLife cuts events at each start of the daemon.
func byLife(events []wire.Event) (lives [][]wire.Event) {
	for _, e := range events {
		if e.Type == wire.EventStarted {
			lives = append(lives, nil)
		}
		if len(lives) > 0 {
			lives[len(lives)-1] = append(lives[len(lives)-1], e)
		}
	}
	return lives
}

// countGrants pairs the nth decision on a hand with the nth hand shown, and likewise for cards.
func (n *tally) countGrants(l *life, delivered []wire.Event) {
	hands, cards, grantsOpen := l.hands, l.cards, 0
	for _, e := range delivered {
		queue := &cards
		if e.Credential == access.HandAlone {
			queue = &hands
		}
		switch {
		case e.Type == wire.EventIdentify && len(*queue) == 0:
			n.wrongGrants++ // a decision on nobody
		case e.Type == wire.EventIdentify:
			if e.Result == wire.Granted {
				grantsOpen++
			}
			n.countDecision((*queue)[0], e)
			*queue = (*queue)[1:]
		case e.Type != wire.EventUnlock || e.Reason == string(lock.ExitButton):
		case e.Reason == string(lock.Command):
			n.commands++
		case (e.Reason == string(lock.Hand) || e.Reason == string(lock.Card)) && grantsOpen > 0:
			grantsOpen--
		default:
			n.wrongGrants++
		}
	}
	n.decisions += l.count(string(wire.EventIdentify))
}

func (n *tally) countDecision(v visitor, e wire.Event) {
	granted := e.Result == wire.Granted
	if granted && (e.Person != v.person || v.person == "") {
		n.wrongGrants++
	}
	switch {
	case v.sure || v.denial != "":
		if n.certain++; e.Reason != v.denial {
			n.mistakes = append(n.mistakes, fmt.Sprintf("event %d is %s %s for %+v", e.Seq, e.Result, e.Reason, v))
		}
	case v.person != "":
		if n.residents++; granted {
			n.admitted++
		} else {
			n.denials[e.Reason]++
		}
	}
}

func (n *tally) countRelocks(l *life) {
	var unlocked time.Time
	for _, e := range l.events {
		switch e.Type {
		case wire.EventUnlock:
			unlocked = e.Time
		case wire.EventLock:
			if n.relocks++; e.Time.Sub(unlocked) > lateAfter {
				n.lateRelocks++
			}
		}
	}
}

// countLosses looks for each logged event among those delivered. Only the last
// ones before a kill may be missing, and only if that was reported.
func (n *tally) countLosses(l *life, delivered []wire.Event, reported bool) {
	types, newest := map[uint64]wire.EventType{}, uint64(0)
	for _, e := range delivered {
		if e.Type != wire.EventsLost {
			types[e.Seq], newest = e.Type, max(newest, e.Seq)
		}
	}
	for _, e := range l.events {
		switch n.events++; {
		case types[e.Seq] == e.Type:
		case l.killed && reported && e.Seq > newest:
			n.lostWhenKilled++
		default:
			n.lost++
		}
	}
}
