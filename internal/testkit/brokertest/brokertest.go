//go:build linux

// Package brokertest gives a test a private broker and a way to watch it.
package brokertest

import (
	"testing"
	"time"

	"veind/internal/sys/mosquitto"
	"veind/internal/sys/mqtt"
)

// Patience is how long a test waits for something that should happen.
const Patience = 30 * time.Second

// Start returns a broker that lasts as long as the test.
func Start(t testing.TB, o mosquitto.Options) *mosquitto.Broker {
	t.Helper()
	b, err := mosquitto.Start(o)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(b.Close)
	return b
}

// Peer is another client of the broker. It does not outlive a restart.
type Peer struct {
	t        testing.TB
	conn     *mqtt.Conn
	messages chan mqtt.Message
}

// Watch connects a Peer that is subscribed to filter.
func Watch(t testing.TB, b *mosquitto.Broker, filter string) *Peer {
	t.Helper()
	conn, err := mqtt.Dial(t.Context(), mqtt.Options{Brokers: []string{b.URL()}})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(conn.Close)
	p := &Peer{t: t, conn: conn, messages: make(chan mqtt.Message)}
	err = conn.Subscribe(t.Context(), filter, func(m mqtt.Message) {
		select {
		case p.messages <- m:
		case <-conn.Done():
		}
	})
	if err != nil {
		t.Fatal(err)
	}
	return p
}

// Next returns the next message, or fails the test.
func (p *Peer) Next() mqtt.Message {
	p.t.Helper()
	select {
	case m := <-p.messages:
		return m
	case <-time.After(Patience):
		p.t.Fatal("no message arrived")
		return mqtt.Message{}
	}
}

// Expect fails the test unless the next messages have these payloads.
func (p *Peer) Expect(payloads ...string) {
	p.t.Helper()
	for _, want := range payloads {
		if m := p.Next(); string(m.Payload) != want {
			p.t.Fatalf("got %q on %s, want %q", m.Payload, m.Topic, want)
		}
	}
}

// Send publishes at QoS 1.
func (p *Peer) Send(topic, payload string, retained bool) {
	p.t.Helper()
	m := mqtt.Message{Topic: topic, Payload: []byte(payload), QoS: 1, Retained: retained}
	if err := p.conn.Publish(p.t.Context(), m); err != nil {
		p.t.Fatal(err)
	}
}

// Eventually fails the test unless the condition comes true. It asks less often as
// time passes, since asking may cost more than what is awaited.
func Eventually(t testing.TB, what string, condition func() bool) {
	t.Helper()
	const shortest, longest = 5 * time.Millisecond, 200 * time.Millisecond
	for began := time.Now(); !condition(); time.Sleep(min(shortest+time.Since(began)/8, longest)) {
		if time.Since(began) > Patience {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}
