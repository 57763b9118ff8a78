package agent

import (
	"bytes"
	"context"
	"math/rand/v2"
	"time"

	"veind/internal/wire"
)

func (a *Agent) takeAnnouncement(message []byte) {
	if err := a.updater.Announce(message); err != nil {
		a.refuse(wire.EventModelRefused, err)
	}
}

func (a *Agent) takeRevocations(message []byte) {
	if err := a.revoke(message); err != nil {
		a.refuse(wire.EventRevocationsRefused, err)
	}
}

func (a *Agent) revoke(message []byte) error {
	var list wire.Revocations
	if err := a.trust.Open(message, "", &list); err != nil {
		return err
	}
	held := a.Roster.Status().Revocations
	if list.Version < held {
		return wire.Refuse(wire.OlderVersion, "list %d is older than %d, which is in force", list.Version, held)
	}
	// Even a list that the door has already shows it, after a restore, that it has missed none.
	if err := a.Roster.ApplyRevocations(list, true); err != nil {
		return err
	}
	if list.Version > held {
		a.raise(wire.Event{Type: wire.EventRevocations, Version: list.Version})
	}
	return nil
}

// notice is a file on the server that stands in for a retained message.
type notice struct {
	name string
	take func([]byte)
	last []byte
	// failing spares the log a line for every poll of an outage.
	failing bool
}

// poll asks the file server for both notices, the revocations first.
func (a *Agent) poll(ctx context.Context) {
	notices := []*notice{
		{name: wire.RevocationsFile, take: a.takeRevocations},
		{name: wire.AnnouncementFile, take: a.takeAnnouncement},
	}
	for {
		for _, n := range notices {
			a.fetch(ctx, n)
		}
		// A tenth either way keeps doors that started together from asking together.
		select {
		case <-ctx.Done():
			return
		case <-time.After(a.Poll*9/10 + rand.N(a.Poll/5+1)):
		}
	}
}

func (a *Agent) fetch(ctx context.Context, n *notice) {
	message, err := a.updater.Notice(ctx, n.name)
	if err != nil && !n.failing && ctx.Err() == nil {
		a.Log.Warn("cannot poll the file server", "file", n.name, "error", err)
	}
	if n.failing = err != nil; !n.failing && !bytes.Equal(message, n.last) {
		n.last = message
		n.take(message)
	}
}
