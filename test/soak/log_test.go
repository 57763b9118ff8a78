//go:build long

package soak

import (
	"encoding/json"
	"fmt"
	"sync"
	"time"

	"veind/internal/protocol/wire"
	"veind/internal/sys/task"
	"veind/internal/testkit/brokertest"
)

// logged is an event as the daemon's log shows it. The log takes another way
// than the journal and the broker, so it tells what they ought to deliver.
type logged struct {
	Time   time.Time      `json:"time"` // by the system's clock, which never jumps here
	Type   wire.EventType `json:"msg"`
	Seq    uint64         `json:"seq"`
	Result string         `json:"result"`
	Reason string         `json:"reason"`
}

// life is one run of the daemon, from its start to its end.
type life struct {
	hands, cards []visitor // in the order of their presentation
	killed       bool
	decided      task.Wakeup

	mu     sync.Mutex
	events []logged
	counts map[string]int // by type, and by type, reason and result
}

func newLife() *life { return &life{decided: task.NewWakeup(), counts: map[string]int{}} }

func (l *life) presented() int { return len(l.hands) + len(l.cards) }

// awaitDecisions is for one goroutine at a time.
func (l *life) awaitDecisions(n int) error {
	for l.count(string(wire.EventIdentify)) < n {
		select {
		case <-l.decided:
		case <-time.After(brokertest.Patience):
			return fmt.Errorf("the door has made %d decisions of %d", l.count(string(wire.EventIdentify)), n)
		}
	}
	return nil
}

// newest returns the number of the last event.
func (l *life) newest() uint64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.events[len(l.events)-1].Seq
}

// take reads one line of the daemon's log.
func (l *life) take(line []byte) {
	var e logged
	if json.Unmarshal(line, &e) != nil || e.Seq == 0 {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.events = append(l.events, e)
	l.counts[string(e.Type)]++
	l.counts[string(e.Type)+" "+e.Reason+" "+e.Result]++
	l.decided.Send()
}

func (l *life) count(kind string) int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.counts[kind]
}
