package update

import (
	"context"
	"errors"
	"net/url"
	"slices"

	"veind/internal/protocol/fetch"
	"veind/internal/protocol/release"
	"veind/internal/protocol/wire"
	"veind/internal/terminal/store"
)

// ByChange is the detail of the event for a release that came without a whole file.
const ByChange = "by change"

// fetchAndInstall takes the changes since the door's release if it can, and else a whole release.
func (u *Updater) fetchAndInstall(ctx context.Context, wanted target) error {
	own, key := u.Store.Status().Version, u.Store.ChangeKey()
	if key != nil && wanted.Base >= own {
		err := u.takeChanges(ctx, wanted, own, key)
		if !errors.Is(err, store.ErrNeedsWhole) || ctx.Err() != nil {
			return err
		}
		u.Log.Info("taking a whole release in place of changes", "version", wanted.Version, "cause", err)
	}
	var later []release.SealedChange
	if wanted.Whole != 0 { // these come first, since the whole release is of no use without them
		var err error
		if later, err = u.fetchChanges(ctx, wanted, wanted.Whole); err != nil {
			return err
		}
	}
	return u.download(ctx, wanted, later)
}

// takeChanges wraps store.ErrNeedsWhole in each error that a whole release may cure.
func (u *Updater) takeChanges(ctx context.Context, wanted target, own uint64, key []byte) error {
	sealed, err := u.fetchChanges(ctx, wanted, own)
	if err != nil {
		return errors.Join(err, store.ErrNeedsWhole)
	}
	changes, err := openChanges(sealed, key)
	if err != nil {
		return errors.Join(err, store.ErrNeedsWhole)
	}
	u.installing.Lock()
	defer u.installing.Unlock()
	next, err := u.Store.Changed(changes)
	if err != nil {
		return err
	}
	if err := (release.Contents{Gallery: next.Gallery, Rules: next.Rules}).SelfTest(); err != nil {
		return errors.Join(err, store.ErrNeedsWhole)
	}
	return u.putInService(next, wire.Event{Detail: ByChange})
}

// fetchChanges follows the changes back from the offered release to an earlier
// one, and returns them in the order in which they apply.
func (u *Updater) fetchChanges(ctx context.Context, wanted target, from uint64) (changes []release.SealedChange, err error) {
	size := 0
	for version := wanted.Version; version != from; {
		change, err := u.fetchChange(ctx, wanted.URL, version)
		size += len(change.Body)
		switch {
		case err != nil && transient(wire.AsRefusal(err).Reason) && !errors.Is(err, fetch.ErrMissing):
			return nil, err
		case err != nil:
			return nil, wire.Refuse(wire.ChangeFailed, "the change to release %d: %v", version, err)
		case change.Version != version:
			return nil, wire.Refuse(wire.ChangeFailed, "the server holds the change to release %d in place of that to %d", change.Version, version)
		case change.Base < from || size > release.MaxChange:
			return nil, wire.Refuse(wire.ChangeFailed, "no few changes lead from release %d to %d", from, wanted.Version)
		}
		changes, version = append(changes, change), change.Base
	}
	slices.Reverse(changes)
	return changes, nil
}

func (u *Updater) fetchChange(ctx context.Context, beside string, version uint64) (release.SealedChange, error) {
	address, err := url.JoinPath(beside, "..", release.ChangeName(version))
	if err != nil {
		return release.SealedChange{}, wire.Refuse(wire.Malformed, "%v", err)
	}
	file, err := u.client.Get(ctx, address, 0)
	if err != nil {
		return release.SealedChange{}, err
	}
	defer file.Close()
	return release.ReadChange(file, u.Verify)
}

func openChanges(sealed []release.SealedChange, key []byte) ([]release.Change, error) {
	changes := make([]release.Change, len(sealed))
	for i := range sealed {
		var err error
		if changes[i], err = sealed[i].Open(key); err != nil {
			return nil, err
		}
	}
	return changes, nil
}

// applyLater brings a whole release up to date, and returns the version that it then has.
func applyLater(contents *release.Contents, version uint64, later []release.SealedChange) (uint64, error) {
	changes, err := openChanges(later, contents.ChangeKey)
	for i := 0; i < len(changes) && err == nil; i++ {
		version, err = changes[i].Version, contents.Apply(changes[i])
	}
	if err != nil {
		return 0, wire.Refuse(wire.ChangeFailed, "%v", err)
	}
	return version, nil
}
