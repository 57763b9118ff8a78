package store

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"aead.dev/minisign"

	"veind/internal/protocol/bundle"
	"veind/internal/protocol/wire"
)

// readMembership notes whether the door is in a fleet. Once it has been, the
// loss of its bundle is a fault, for it would hear of no revocation.
func (s *Store) readMembership() {
	if s.options.State == nil {
		return
	}
	member, err := bundle.Load(s.options.State)
	switch d := s.denylist.now(); {
	case errors.Is(err, fs.ErrNotExist) && !d.inFleet():
	case err != nil:
		s.Suspend(fmt.Errorf("the door is in a fleet, and its %s cannot be read (%w): join again, or restore a backup", bundle.File, err))
	case d.Site != "" && d.Site != member.Site:
		s.Suspend(fmt.Errorf("the door holds the people of site %q, and the bundle of site %q: empty its state folder, and join again", d.Site, member.Site))
	default:
		s.member, s.doorKey = &member, wire.KeyName(member.Signing.ID())
		s.denylist.change(func(d *denylist) { d.Site = member.Site })
		s.TrustKey(s.SiteKey(), member.Trusted)
	}
}

// Membership returns the bundle that the door had at its start, which is nil
// for a lone door, or why a fleet's door cannot use it.
func (s *Store) Membership() (*bundle.Membership, error) {
	if fault := s.fleetFault.Load(); fault != nil {
		return nil, *fault
	}
	return s.member, nil
}

func (d *denylist) inFleet() bool {
	return d.Site != "" || d.HeardFleet || d.AwaitFleet || d.List.Version > 0 || d.Release > 0
}

// Suspend refuses everyone until the next start, because the door cannot hear its fleet.
func (s *Store) Suspend(cause error) {
	s.fleetFault.CompareAndSwap(nil, &cause)
	s.notify()
}

// TrustKey makes key the site's signing key in place of present, and reports
// whether it did. It never returns to an earlier key, such as an old bundle's.
func (s *Store) TrustKey(present, key minisign.PublicKey) (isNew bool) {
	s.denylist.change(func(d *denylist) {
		isNew = d.siteKey().Equal(present) && !containsKey(d.SiteKeys, key)
		if isNew {
			d.SiteKeys = append(slices.Clip(d.SiteKeys), key)
		}
	})
	if isNew {
		s.wake.Send()
	}
	return isNew
}

// SiteKey returns the key that the door trusts, which is zero outside a fleet.
func (s *Store) SiteKey() minisign.PublicKey { return s.denylist.now().siteKey() }

func (d *denylist) siteKey() (key minisign.PublicKey) {
	if len(d.SiteKeys) > 0 {
		key = d.SiteKeys[len(d.SiteKeys)-1]
	}
	return key
}

func containsKey(keys []minisign.PublicKey, key minisign.PublicKey) bool {
	return slices.ContainsFunc(keys, func(other minisign.PublicKey) bool { return other.Equal(key) })
}

// Enforce merges a list of the fleet's, whose signature has been checked, into
// the one in force, though its openings may have to wait. It leaves saving to
// Sync, after which Run erases. Current says that the list has just come from
// its source, and not from an old file.
func (s *Store) Enforce(list wire.Revocations, current bool) {
	s.denylist.change(func(d *denylist) {
		if current && list.Version >= d.List.Version {
			d.AwaitRelease = d.AwaitRelease || d.AwaitFleet && list.Announcement > d.Announcement
			d.HeardFleet, d.AwaitFleet = true, false
		}
		d.noteLateErasures(list)
		d.takeList(list, s.options.Door, s.service.Load().version)
	})
}

// ApplyRevocations is Enforce and then Sync.
func (s *Store) ApplyRevocations(list wire.Revocations, current bool) error {
	s.Enforce(list, current)
	return s.Sync()
}

// Revocations returns the fleet's list as it is in force. Do not change it.
func (s *Store) Revocations() wire.Revocations { return s.denylist.now().List }
