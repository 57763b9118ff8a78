package agent

import (
	"bytes"
	"context"
	"errors"
	"math/rand/v2"
	"time"

	"veind/internal/protocol/wire"
	"veind/internal/sys/task"
)

// savePause is the least time, and half of the most, between a revocation's
// taking effect and its being saved and reported. The broker so gets the list
// to every door before the reports come back, and those do not come at once.
const savePause = 250 * time.Millisecond

// notice is one of the two messages that the manager sends to the whole site.
// The broker retains it, and the file server has it as a file.
type notice struct {
	leaf    wire.Leaf
	file    string
	take    func(message []byte) error
	refused wire.EventType
}

// notices returns both. The announcement is first, so that an opening in the list waits for its release.
func (a *Agent) notices() []notice {
	return []notice{
		{wire.LeafModel, wire.AnnouncementFile, a.updater.Announce, wire.EventModelRefused},
		{wire.LeafRevoked, wire.RevocationsFile, a.takeRevocations, wire.EventRevocationsRefused},
	}
}

// takeRevocations puts a list in force, and never waits for the disk. An older
// list is merged too: it can open nothing, and one from a manager that was
// restored from a backup may still shut someone out.
func (a *Agent) takeRevocations(message []byte) error {
	var list wire.Revocations
	if err := a.updater.Verify(message, "", &list); err != nil {
		return err
	}
	held := a.Store.Revocations().Version
	if list.Version > held {
		a.pausing.Store(true)
	}
	a.Store.Enforce(list, true)
	a.enforced.Send()
	if list.Version < held {
		return wire.Refuse(wire.OlderVersion, "list %d is older than %d, which is in force", list.Version, held)
	}
	return nil
}

// keepSaved saves each list that has been put in force.
func (a *Agent) keepSaved(ctx context.Context) {
	for ctx.Err() == nil {
		select {
		case <-ctx.Done():
		case <-a.enforced:
		}
		if a.pausing.Load() {
			task.Sleep(ctx, savePause+rand.N(savePause))
		}
		if err := a.save(); err != nil {
			a.refuse(wire.EventRevocationsRefused, err)
		}
	}
}

func (a *Agent) save() error {
	err := a.Store.Sync()
	a.pausing.Store(false)
	a.changed.Send()
	return err
}

// journalOrders returns a listener that journals the fleet's lockdowns and
// lists, whether they come from the broker, by polling or inside a release.
func (a *Agent) journalOrders() func() {
	lockdown := func() wire.LockdownOrder { return a.Store.Revocations().LockdownAt(a.Address.Door) }
	wasOn, version := lockdown().On, a.Store.Status().Revocations
	return func() {
		order, status := lockdown(), a.Store.Status()
		event := wire.Event{Type: wire.EventLockdown, Result: wire.Raised, By: byFleet(order.By), Version: order.Changed}
		if !order.On {
			event.Result = wire.Cleared
		}
		if order.On != wasOn && order.On == status.Lockdown { // the door's own lockdown may go on
			a.raise(event)
		}
		if status.Revocations > version {
			a.raise(wire.Event{Type: wire.EventRevocations, Version: status.Revocations})
		}
		wasOn, version = order.On, status.Revocations
	}
}

// askAgain fetches what the broker retains. A broker may drop a message and
// keep the connection, and nothing else would tell the door.
func (s *session) askAgain(ctx context.Context) {
	for _, n := range s.notices() {
		if err := s.conn.Resubscribe(ctx, wire.SiteTopic(s.Address.Site, n.leaf)); err != nil && ctx.Err() == nil {
			s.Log.Warn("cannot ask the broker for what it retains", "topic", n.leaf, "error", err)
		}
	}
}

// poll asks the file server for both notices at the start, at each interval,
// and on each connection to the broker, which may have lost what it retained.
func (a *Agent) poll(ctx context.Context) {
	last := map[string][]byte{}
	for failing := false; ; {
		err := a.pollOnce(ctx, last)
		if err != nil && !failing && ctx.Err() == nil { // one line for a whole outage
			a.Log.Warn("cannot poll the file server", "error", err)
		}
		failing = err != nil
		a.pollWorks.Store(!failing)
		select {
		case <-ctx.Done():
			return
		case <-a.connected:
		case <-time.After(about(a.Poll)):
		}
	}
}

// pollOnce takes the notices that differ from the last, which are by file name.
// A door that waits for them after a restore takes them regardless.
func (a *Agent) pollOnce(ctx context.Context, last map[string][]byte) error {
	var errs []error
	for _, n := range a.notices() {
		message, err := a.updater.Notice(ctx, n.file)
		errs = append(errs, err)
		if err != nil || bytes.Equal(message, last[n.file]) && !a.Store.Status().Refusing {
			continue
		}
		last[n.file] = message
		// The file server is often a little behind the broker, which is no fault.
		if err := n.take(message); err != nil && wire.AsRefusal(err).Reason != wire.OlderVersion {
			a.refuse(n.refused, err)
		}
	}
	return errors.Join(errs...)
}

// CatchUp does at once, and in place of Run, what a door that polls does in
// time: it fetches both notices, saves them, installs the release and erases.
func (a *Agent) CatchUp(ctx context.Context) error {
	if a.updater == nil {
		return errAlone
	}
	return errors.Join(a.pollOnce(ctx, map[string][]byte{}), a.save(), a.updater.InstallAnnounced(ctx), a.Store.Maintain())
}
