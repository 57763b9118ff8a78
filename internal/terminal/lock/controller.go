package lock

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"veind/gpio"
	"veind/internal/protocol/wire"
)

const (
	// tick is how often the switches are read, and so how late a relock can be.
	// With the default debounce, a press of 75 ms is always seen.
	tick = 40 * time.Millisecond
	// fastTick replaces tick while a switch moves, to catch a short press.
	fastTick = 5 * time.Millisecond
	// startTick replaces it for startFor after a start, when someone may be waiting at the button.
	startTick, startFor = 2 * time.Millisecond, 200 * time.Millisecond
	// faultClearsAfter is how long the board must work before its fault is over, so
	// that a loose wire is one fault and not many a second.
	faultClearsAfter = 5 * time.Second
	// sendTimeout is more than a networked lock takes to send an unlock or give up.
	sendTimeout = 5 * time.Second
)

// Board reads and drives the door's pins.
type Board interface {
	Poll(now time.Duration) (gpio.Inputs, error)
	Set(gpio.Outputs) error
}

// NetworkLock is a lock behind the broker.
type NetworkLock interface {
	// Unlock does not block. The channel gets nil once the broker has the command.
	Unlock() <-chan error
	Lock()
	SetDoorOpen(bool)
	// Released reports whether the lock may be letting the door open.
	Released() bool
	// Confirm waits for the lock's answer to the latest command.
	Confirm(context.Context) error
}

// Options is what a Controller works with. It calls them on the exit button's
// path, so none of them may block, but for Confirm.
type Options struct {
	Rules   Rules
	Board   Board
	Network NetworkLock // or nil
	// NoRelay says that Network is the only lock.
	NoRelay bool
	// Override, if set, is begun by Lock and obeyed by SetScheduled.
	Override *Override
	Raise    func(wire.Event)
	// Beat is called at every tick, with the board's latest error if it had one lately.
	Beat func(error)
}

// Status is the door at one moment.
type Status struct {
	Unlocked, Open bool
	Lockdown       bool // also during a fire, when Mode does not show it
	Mode           Mode
	Alarms         []string
}

// Controller runs a Machine on the monotonic clock. It is safe for concurrent use.
type Controller struct {
	o     Options
	began time.Time

	mu              sync.Mutex
	machine         *Machine
	networkUnlocked bool         // the networked lock was last told to unlock
	unlockSent      <-chan error // the outcome of that command
}

// NewController returns a locked door.
func NewController(o Options) *Controller {
	c := &Controller{o: o, began: time.Now()}
	c.machine = NewMachine(o.Rules, c.forward)
	return c
}

// Run serves the switches and the timers. When ctx ends, it stops the Machine.
func (c *Controller) Run(ctx context.Context) {
	defer c.applyQuietly(func(time.Duration) { c.machine.Stop() })
	var (
		fault  error
		failed time.Time
	)
	for timer := time.NewTimer(tick); ; {
		var in gpio.Inputs
		err := c.apply(func(now time.Duration) (err error) {
			in, err = c.o.Board.Poll(now)
			c.machine.Sense(now, in, c.o.Network != nil && c.o.Network.Released())
			if c.o.Network != nil && (in.DoorOpen || !in.Moving) { // a bouncing contact is not shut yet
				c.o.Network.SetDoorOpen(in.DoorOpen)
			}
			return err
		})
		if err != nil || time.Since(failed) >= faultClearsAfter {
			fault, failed = err, time.Now()
		}
		c.o.Beat(fault)
		switch {
		case time.Since(c.began) < startFor:
			timer.Reset(startTick)
		case in.Moving:
			timer.Reset(fastTick)
		default:
			timer.Reset(tick)
		}
		select {
		case <-ctx.Done():
			return
		case <-timer.C:
		}
	}
}

// Grant unlocks the door for a hand that was verified and is allowed in. It
// returns nil only if the lock was released.
func (c *Controller) Grant() error { return c.release(Hand, c.machine.Grant) }

// GrantCard is Grant for someone who has shown no hand.
func (c *Controller) GrantCard() error {
	return c.release(Card, func(now time.Duration) error { return c.machine.grant(now, Card) })
}

// Deny shows that a hand was refused.
func (c *Controller) Deny() { c.applyQuietly(c.machine.Deny) }

// Unlock obeys an authenticated command from by: for the usual time if hold is
// 0, and else holding the door open for that long. Lockdown refuses it. It
// returns nil only if the lock was released.
func (c *Controller) Unlock(by string, hold time.Duration) error {
	cause := HoldOpen
	if hold == 0 {
		cause = Command
	}
	return c.release(cause, func(now time.Duration) error { return c.machine.Unlock(now, by, hold) })
}

// release begins a cause, and ends it again if the relay cannot be driven or,
// with no relay, the broker does not take the command.
func (c *Controller) release(cause Cause, begin func(now time.Duration) error) error {
	var (
		refusal error
		sent    <-chan error
	)
	err := c.apply(func(now time.Duration) error {
		refusal = begin(now)
		sent = c.unlockSent
		return nil
	})
	if refusal != nil {
		return refusal
	}
	if err == nil && c.o.NoRelay {
		select {
		case err = <-sent:
		case <-time.After(sendTimeout):
			err = ErrStopped
		}
	}
	if err != nil {
		c.applyQuietly(func(now time.Duration) { c.machine.Abandon(now, cause) })
		return fmt.Errorf("%w: %w", ErrNotReleased, err)
	}
	return nil
}

// Lock ends any grant and hold-open, and overrides a scheduled period. It
// returns an error if the fire input or the exit button keeps the door unlocked.
func (c *Controller) Lock(by string) error {
	if c.o.Rules.NoLock {
		return ErrNoLock
	}
	return c.apply(func(now time.Duration) error {
		if c.o.Override != nil {
			c.o.Override.Begin()
		}
		c.machine.Lock(now, by)
		c.relock()
		switch {
		case c.machine.has(Fire):
			return errors.New("the fire input keeps the door unlocked")
		case c.machine.has(ExitButton):
			return errors.New("the exit button was pressed, and keeps the door unlocked until its time is up")
		}
		return nil
	})
}

// SetLockdown leaves only the exit button and the fire input able to unlock.
func (c *Controller) SetLockdown(on bool) {
	c.applyQuietly(func(now time.Duration) {
		begins := on && !c.machine.lockdown
		c.machine.SetLockdown(now, on)
		if begins {
			c.relock()
		}
	})
}

// Relock tells the networked lock to lock, unless the door has a cause to be
// unlocked. A key or another controller may have opened it.
func (c *Controller) Relock() { c.applyQuietly(func(time.Duration) { c.relock() }) }

func (c *Controller) relock() {
	if c.o.Network != nil && !c.machine.Unlocked() {
		c.networkUnlocked = false
		c.o.Network.Lock()
	}
}

// Confirm waits for a networked lock's own answer to the latest command, and
// returns an error unless it obeyed. Without such a lock it returns nil at once.
func (c *Controller) Confirm(ctx context.Context) error {
	if c.o.Network == nil {
		return nil
	}
	return c.o.Network.Confirm(ctx)
}

// ConfirmLock is Confirm after Lock. It also waits for the Override to be saved.
func (c *Controller) ConfirmLock(ctx context.Context) error {
	var unsaved error
	if c.o.Override != nil {
		unsaved = c.o.Override.Saved(ctx)
	}
	return errors.Join(c.Confirm(ctx), unsaved)
}

// SetScheduled says whether a hold-open period is on. It holds for ScheduleLease.
func (c *Controller) SetScheduled(on bool) {
	c.applyQuietly(func(now time.Duration) {
		overridden := c.o.Override != nil && c.o.Override.Active()
		c.machine.SetScheduled(now, on && !overridden)
	})
}

// Status returns the state of the door.
func (c *Controller) Status() Status {
	c.mu.Lock()
	defer c.mu.Unlock()
	m := c.machine
	return Status{Unlocked: m.Unlocked(), Open: m.contact.open, Lockdown: m.lockdown, Mode: m.Mode(), Alarms: m.Alarms()}
}

// apply changes the machine, and then drives the relay and the networked lock to match.
func (c *Controller) apply(change func(now time.Duration) error) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	now := time.Since(c.began)
	err := change(now)
	err = errors.Join(err, c.o.Board.Set(c.machine.Outputs(now)))
	if onlyFire := len(c.machine.causes) == 1 && c.machine.has(Fire); c.networkUnlocked && (onlyFire || !c.machine.Unlocked()) {
		c.networkUnlocked = false
		c.o.Network.Lock()
	}
	return err
}

// applyQuietly is apply for a change that cannot be refused. A failed write
// is retried and reported at the next tick.
func (c *Controller) applyQuietly(change func(now time.Duration)) {
	_ = c.apply(func(now time.Duration) error {
		change(now)
		return nil
	})
}

// forward passes an event on. The networked lock is told of each new cause, since
// it may have relocked by itself, but it is never a fire release.
func (c *Controller) forward(e wire.Event) {
	c.o.Raise(e)
	if e.Type == wire.EventUnlock && e.Reason != string(Fire) && c.o.Network != nil {
		c.networkUnlocked = true
		c.unlockSent = c.o.Network.Unlock()
	}
}
