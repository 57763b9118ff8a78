// Package update brings a door to the release that its manager has announced.
// In come announcements, from the broker or by polling, and release files from
// a server or a USB stick; out go verified, tested releases to the store, and
// an event for each that is installed or refused.
package update

import (
	"cmp"
	"context"
	"log/slog"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v5"

	"veind/internal/protocol/bundle"
	"veind/internal/protocol/fetch"
	"veind/internal/protocol/release"
	"veind/internal/protocol/wire"
	"veind/internal/sys/task"
	"veind/internal/terminal/store"
)

const (
	// defaultStall is how long a download may make no progress.
	defaultStall = 30 * time.Second

	firstRetry = time.Second
	lastRetry  = 5 * time.Minute
	// recheck is the wait after a fault in the file itself, which only a new
	// upload cures. A new announcement ends any wait.
	recheck = time.Hour
)

// Limits bound a download. Zero values mean the defaults.
type Limits struct {
	// Size is the most that a release may take, packed or unpacked, in bytes.
	Size int64
	// Stall is how long a download may make no progress.
	Stall time.Duration
	// CAFile holds the authority of an HTTPS server, if the system's do not.
	CAFile string
}

// Options are what an Updater works with.
type Options struct {
	Member bundle.Membership
	Store  *store.Store
	// Folder holds a download until it is installed. Nothing else may be in it.
	Folder string
	Limits Limits
	Raise  func(wire.Event)
	// Changed is called whenever Progress has changed. It must not block.
	Changed func()
	Log     *slog.Logger
}

// Updater follows the announcements that it is given, for as long as Run runs.
type Updater struct {
	Options
	client *fetch.Client
	wake   task.Wakeup
	// installing is held while a second gallery is in memory.
	installing sync.Mutex

	mu       sync.Mutex
	target   target
	cancel   context.CancelFunc // ends the work on the present target
	progress *wire.Update
}

// target is what the newest announcement offers this door.
type target struct {
	wire.Offer
	serial uint64
	spread time.Duration
}

// New returns an Updater that has been offered nothing yet.
func New(o Options) (*Updater, error) {
	o.Limits.Size = cmp.Or(o.Limits.Size, release.DefaultLimit)
	o.Limits.Stall = cmp.Or(o.Limits.Stall, defaultStall)
	client, err := fetch.NewClient(o.Limits.CAFile, o.Limits.Stall)
	if err != nil {
		return nil, err
	}
	return &Updater{Options: o, client: client, wake: task.NewWakeup(), cancel: func() {}}, nil
}

// Verify opens a message from the manager. It follows the site's key from
// handover to handover, and never back. A new key is trusted before it is
// saved, so that no disk holds up a revocation.
func (u *Updater) Verify(message []byte, door string, content wire.Content) error {
	trusted := u.Store.SiteKey()
	key, err := wire.Verifier{Site: u.Member.Site, Key: trusted}.Open(message, door, content)
	if err == nil && !key.Equal(trusted) && u.Store.TrustKey(trusted, key) {
		u.Raise(wire.Event{Type: wire.EventKeyChanged, Detail: wire.KeyName(key.ID())})
	}
	return err
}

// Announce takes a signed announcement. One that it has seen before does nothing.
func (u *Updater) Announce(message []byte) error {
	var announcement wire.Announcement
	if err := u.Verify(message, "", &announcement); err != nil {
		return err
	}
	if err := u.Store.Announce(announcement); err != nil {
		return wire.Refuse(wire.OlderVersion, "%v", err)
	}
	u.mu.Lock()
	defer u.mu.Unlock()
	if announcement.Serial <= u.target.serial {
		return nil
	}
	u.target = target{announcement.For(u.Member.Door), announcement.Serial, time.Duration(announcement.SpreadSeconds) * time.Second}
	u.cancel()
	u.wake.Send()
	return nil
}

// Progress returns the update under way, or the last if it was refused, or nil.
func (u *Updater) Progress() *wire.Update {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.progress == nil || u.progress.Version == u.Store.Status().Version {
		return nil // perhaps it came from a USB stick meanwhile
	}
	return u.progress
}

func (u *Updater) setProgress(progress *wire.Update) {
	u.mu.Lock()
	u.progress = progress
	u.mu.Unlock()
	u.Changed()
}

// Run installs what is announced until ctx ends.
func (u *Updater) Run(ctx context.Context) {
	u.sweep(func(version uint64, _ string) bool { return version > u.Store.Status().Version })
	for {
		select {
		case <-ctx.Done():
			return
		case <-u.wake:
		}
		attempt, cancel := context.WithCancel(ctx)
		u.mu.Lock()
		wanted := u.target
		u.cancel = cancel
		select {
		case <-u.wake: // already answered by reading the target
		default:
		}
		u.mu.Unlock()
		u.retryUntilInstalled(attempt, wanted)
		cancel()
	}
}

// InstallAnnounced makes one attempt at the announced release, at once. It is for use in place of Run.
func (u *Updater) InstallAnnounced(ctx context.Context) error {
	u.mu.Lock()
	wanted := u.target
	u.mu.Unlock()
	err := u.attempt(ctx, wanted)
	if err != nil {
		u.setRefusal(wanted, wire.AsRefusal(err))
	} else {
		u.setProgress(nil)
	}
	return err
}

func (u *Updater) setRefusal(wanted target, refusal *wire.Refusal) {
	u.setProgress(&wire.Update{Serial: wanted.serial, Version: wanted.Version, Refusal: refusal, Retrying: transient(refusal.Reason)})
}

// retryUntilInstalled tries one target until it is installed or ctx ends. Each reason
// for a refusal raises one event, however often it recurs.
func (u *Updater) retryUntilInstalled(ctx context.Context, wanted target) {
	retry := backoff.NewExponentialBackOff() // with jitter of half either way
	retry.InitialInterval, retry.MaxInterval = firstRetry, lastRetry
	raised := map[wire.RefusalReason]bool{}
	for pause := rand.N(wanted.spread + 1); task.Sleep(ctx, pause); {
		err := u.attempt(ctx, wanted)
		if err == nil || wanted.Version == u.Store.Status().Version { // a USB stick may have been quicker
			u.sweep(func(uint64, string) bool { return false })
			u.setProgress(nil)
			return
		}
		if ctx.Err() != nil {
			return
		}
		refusal := wire.AsRefusal(err)
		if !raised[refusal.Reason] {
			raised[refusal.Reason] = true
			u.refused(refusal, wanted.Version, "")
		}
		u.setRefusal(wanted, refusal)
		pause = recheck/2 + rand.N(recheck)
		if transient(refusal.Reason) {
			pause = retry.NextBackOff()
		}
	}
}

func (u *Updater) attempt(ctx context.Context, wanted target) error {
	if wanted.Version == 0 || wanted.Version == u.Store.Status().Version {
		return nil
	}
	if err := u.checkNewer(wanted.Version); err != nil {
		return err
	}
	return u.fetchAndInstall(ctx, wanted)
}

func (u *Updater) refused(refusal *wire.Refusal, version uint64, by string) {
	u.Log.Warn("release refused", "version", version, "reason", refusal.Reason, "detail", refusal.Detail)
	event := refusal.Event(wire.EventModelRefused)
	event.Version, event.By = version, by
	u.Raise(event)
}

// transient says whether the cause of a refusal may go by itself.
func transient(reason wire.RefusalReason) bool {
	switch reason {
	case wire.DownloadFailed, wire.CutOff, wire.Stalled, wire.ChangeFailed, wire.DiskFull, wire.DiskFailed:
		return true
	default:
		return false
	}
}
