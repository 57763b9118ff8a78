package store

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"weak"

	"veind/internal/access"
	"veind/internal/protocol/release"
	"veind/internal/protocol/wire"
	"veind/model"
)

// cachedDigest is the costly part of a report, for one service and one denylist.
type cachedDigest struct {
	serials      [2]uint64
	digest       wire.Digest
	localChanges string
	// rules and limits are what digest.Rules was made from.
	rules  weak.Pointer[access.Rules]
	limits map[string]access.Person
}

// next hashes the rules only if they have changed, so that a revocation is confirmed as soon at any size.
func (c *cachedDigest) next(serials [2]uint64, e release.Enforced, localChanges string) *cachedDigest {
	next := &cachedDigest{serials: serials, localChanges: localChanges, rules: weak.Make(e.Rules), limits: e.Limits}
	if c != nil && c.rules == next.rules && reflect.DeepEqual(c.limits, e.Limits) {
		next.digest = e.DigestWith(c.digest.Rules)
	} else {
		next.digest = e.Digest()
	}
	return next
}

// Report returns what the store has to say in the door's report.
func (s *Store) Report() wire.Report {
	v, d := s.service.Load(), s.denylist.now()
	saved, _ := s.denylist.saved()
	cached := s.digest.Load()
	if serials := [2]uint64{v.serial, d.Serial}; cached == nil || cached.serials != serials {
		cached = cached.next(serials, v.enforced(d, s.options.Door), v.localChanges())
		s.digest.Store(cached)
	}
	report := wire.Report{
		Key: wire.KeyName(saved.siteKey().ID()), Revocations: saved.List.Version, Erased: v.erased.Version, Announcement: d.Announcement,
		Waiting: d.Openings.Entries() > 0, Held: d.held(v.version),
		Version: v.version, ReleaseID: d.ReleaseID, Digest: new(cached.digest), LocalLockdown: d.Lockdown,
		LocalHands: v.localHands, LocalChanges: cached.localChanges, LocalLimits: len(cached.limits), LocalRemovals: len(d.RemovedHands),
	}
	for id := range d.Removed {
		if _, listed := v.policy.Rules().People[id]; listed && !d.inForce.Revoked(id) {
			report.LocalRemovals++
		}
	}
	if err := s.refusal(v, d); err != nil {
		report.Refusing = err.Error()
	}
	return report
}

// enforced describes the gallery and rules that Decide works with, not the files that they came from.
func (v *service) enforced(d *denylist, door string) release.Enforced {
	e := release.Enforced{Revoked: d.revoked(), RevokedCards: d.List.RevokedCards(), Lockdown: d.lockedDown(door), Limits: map[string]access.Person{}}
	if v.version == 0 {
		return e
	}
	e.Rules = v.rules
	e.Hands = slices.DeleteFunc(v.gallery.Hands(), func(hand model.Hand) bool {
		served := v.served(hand.Person, hand.Label)
		return v.lost(hand.Person) != nil || d.erases(served.HandRef, served.madeAt)
	})
	for id, p := range v.people {
		_, listed := v.policy.Rules().People[id]
		if limits := v.policy.Beyond(id, p.Details); listed && !d.bars(id) && !reflect.DeepEqual(limits, access.Person{}) {
			e.Limits[id] = limits
		}
	}
	for id, entry := range v.policy.Rules().People {
		if len(d.Withdrawn) > 0 && slices.ContainsFunc(entry.Credentials(), d.withdrawnFrom(id)) && !d.bars(id) {
			e.Limits[id] = e.Limits[id].WithCredentialsOf(entry.Without(d.withdrawnFrom(id)))
		}
		// Someone who is shut out here may have no hand to show it by.
		if len(entry.Cards) > 0 && !d.inForce.Revoked(id) && (d.bars(id) || v.lost(id) != nil) {
			e.Limits[id] = access.Person{Doors: []string{}}
		}
	}
	return e
}

// localChanges differs whenever the hands on offer, or their limits, do.
func (v *service) localChanges() string {
	if v.localHands == 0 {
		return ""
	}
	hash := sha256.New()
	for _, id := range slices.Sorted(maps.Keys(v.people)) {
		if p := v.people[id]; len(p.Enrolments) > 0 {
			_ = json.NewEncoder(hash).Encode(p) // it has been saved as JSON, and a hash takes every write
		}
	}
	return fmt.Sprintf("%x", hash.Sum(nil)[:8])
}

// LocalHands returns the hands enrolled here that no release has settled, in a
// fixed order and from the one numbered skip, until they take maxBytes. More
// says that some are left.
func (s *Store) LocalHands(skip, maxBytes int) (hands []wire.LocalHand, more bool, err error) {
	v, d, now := s.service.Load(), s.denylist.now(), s.options.Now()
	for _, id := range slices.Sorted(maps.Keys(v.people)) {
		p := v.people[id].withoutErased(d, false)
		details, _ := v.details(p.Details, id)
		for _, e := range p.Enrolments {
			if skip > 0 {
				skip--
				continue
			}
			if maxBytes <= 0 {
				return hands, true, nil
			}
			offer := wire.LocalHand{ID: e.ID, Name: details.Name, Limits: p.details(), ListVersion: e.Revocations, Settings: p.Settings, Restored: e.Restored}
			if !e.Time.IsZero() {
				offer.AgeMillis = max(now.Sub(e.Time).Milliseconds(), 1)
			}
			if offer.Hand, err = e.hand.MarshalBinary(); err != nil {
				return nil, false, err
			}
			hands, maxBytes = append(hands, offer), maxBytes-len(offer.Hand)
		}
	}
	return hands, false, nil
}

// Policy returns what the door holds from its fleet.
func (s *Store) Policy() (wire.Policy, error) {
	v, d := s.service.Load(), s.denylist.now()
	policy := wire.Policy{Version: d.Release, ReleaseID: d.ReleaseID, Revocations: d.List}
	if v.version > 0 {
		policy.Rules, policy.Hands = v.rules, v.releasedHands()
	}
	return policy, cmp.Or(d.damage, v.releaseDamage)
}

// releasedHands returns the release's hands, whether or not an enrolment has replaced them.
func (v *service) releasedHands() (hands []wire.HandRef) {
	for _, id := range slices.Sorted(maps.Keys(v.hands)) {
		for _, hand := range v.hands[id] {
			if hand.released != "" {
				hands = append(hands, wire.HandRef{Person: id, Hand: hand.Hand, Fingerprint: hand.released})
			}
		}
	}
	return hands
}
