package doortest

import (
	"bytes"
	"encoding/json"
	"io"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"

	"veind/internal/protocol/wire"
	"veind/internal/sys/mosquitto"
	"veind/internal/testkit/brokertest"
)

// Archive is a door's events as a well-behaved consumer gets them: through a
// session that outlasts the broker's restarts, dropping repeats. It is
// Mosquitto's own client, and so shares no code with the door. It fails the
// test if an event comes out of turn.
type Archive struct {
	t testing.TB

	mu         sync.Mutex
	subscribed bool
	events     []wire.Event
	highest    map[string]uint64 // by epoch
	newest     uint64
	repeats    int
}

// Archive starts to follow the door's events. Call it before the first Start.
func (d *Door) Archive(broker *mosquitto.Broker) *Archive {
	d.t.Helper()
	const greeting = "doortest/subscribed"
	a := &Archive{t: d.t, highest: map[string]uint64{}}
	brokertest.Watch(d.t, broker, "doortest/none").Send(greeting, greeting, true)

	client := exec.Command("mosquitto_sub", "--url", strings.Replace(broker.URL(), "tcp", "mqtt", 1)+"/"+d.Topic(wire.LeafEvent),
		"--topic", greeting, "--qos", "1", "--disable-clean-session", "--id", "archive-"+d.Config.Door)
	var complaints logBuffer
	client.Stderr, client.Stdout = &complaints, Lines(func(line []byte) { a.take(line, string(line) == greeting) })
	exited := d.Spawn(client, func() {
		if d.t.Context().Err() == nil {
			d.t.Errorf("mosquitto_sub ended with %v: %s", client.ProcessState, complaints.text)
		}
	})
	d.t.Cleanup(func() {
		if events := a.Events(); d.t.Failed() && len(events) > 0 {
			d.t.Logf("the last event to arrive was %+v\nthe broker's log:\n%s", events[len(events)-1], broker.Log())
		}
		_ = client.Process.Kill() // it may have ended, which is reported
		<-exited
	})
	brokertest.Eventually(d.t, "the archive subscribes", func() bool {
		a.mu.Lock()
		defer a.mu.Unlock()
		return a.subscribed
	})
	return a
}

func (a *Archive) take(line []byte, greeting bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.subscribed = true; greeting {
		return
	}
	var e wire.Event
	if err := json.Unmarshal(line, &e); err != nil {
		a.t.Errorf("the event %q: %v", line, err)
		return
	}
	highest, known := a.highest[e.Epoch]
	switch {
	case e.Seq <= highest:
		a.repeats++
		return
	case known && e.Seq != highest+1, e.Seq > a.newest+1:
		a.t.Errorf("a gap: %s follows %d of its epoch, and %d of any", line, highest, a.newest)
	}
	a.highest[e.Epoch], a.newest = e.Seq, max(a.newest, e.Seq)
	a.events = append(a.events, e)
}

// Events returns the events so far, each once, in the order that they came.
func (a *Archive) Events() []wire.Event {
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.Clip(a.events)
}

// Repeats returns how many events came again.
func (a *Archive) Repeats() int {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.repeats
}

// Count returns how many events of a type and reason have come; any reason, if it is empty.
func (a *Archive) Count(of wire.EventType, reason string) (n int) {
	for _, e := range a.Events() {
		if e.Type == of && (reason == "" || e.Reason == reason) {
			n++
		}
	}
	return n
}

// Await waits until Count is at least n.
func (a *Archive) Await(n int, of wire.EventType, reason string) {
	a.t.Helper()
	brokertest.Eventually(a.t, strings.TrimSpace("enough events of the kind "+string(of)+" "+reason), func() bool { return a.Count(of, reason) >= n })
}

// Lines returns a writer that calls take with each whole line, less its end.
func Lines(take func(line []byte)) io.Writer { return &lineWriter{take: take} }

type lineWriter struct {
	take    func([]byte)
	partial []byte
}

func (w *lineWriter) Write(text []byte) (int, error) {
	lines := bytes.Split(append(w.partial, text...), []byte("\n"))
	for _, line := range lines[:len(lines)-1] {
		w.take(line)
	}
	w.partial = lines[len(lines)-1]
	return len(text), nil
}
