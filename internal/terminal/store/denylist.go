package store

import (
	"errors"
	"maps"
	"reflect"
	"slices"

	"aead.dev/minisign"

	"veind/internal/protocol/wire"
)

// ErrFleetLockdown says that a lockdown goes on because the fleet ordered it.
var ErrFleetLockdown = errors.New("the fleet has locked this door down, and only the fleet can end that")

// denylist holds the removals, the lockdown and the manifest. It is stored
// apart, so that no release or restore can undo them. One in use is never changed.
type denylist struct {
	// Serial rises with each change, and tells the newest of the copies on disk.
	Serial uint64 `json:"serial"`

	// Lockdown, Removed and RemovedHands were ordered at this door.
	Lockdown     bool            `json:"lockdown,omitempty"`
	Removed      map[string]bool `json:"removed,omitempty"`
	RemovedHands map[string]bool `json:"removed_hands,omitempty"` // by handKey
	// Withdrawn holds the cards and PINs that were removed or replaced here, by credentialKey.
	Withdrawn map[string]withdrawal `json:"withdrawn,omitempty"`
	Guesses   map[string]guesses    `json:"guesses,omitempty"`

	// Lost says that the Lockdown stands in for a store that was lost whole.
	Lost bool `json:"lost,omitempty"`

	// List is every list of the fleet's that the door has seen, merged, less the Openings.
	List wire.Revocations `json:"list,omitzero"`
	Site string           `json:"site,omitempty"`
	// SiteKeys are the signing keys that the door has trusted. The last is the present one.
	SiteKeys []minisign.PublicKey `json:"site_keys,omitempty"`
	// HeardFleet says that this board has had the list from its source. After
	// a restore on one that has not, hands are refused until the list and the
	// announced release arrive.
	HeardFleet   bool `json:"heard_fleet,omitempty"`
	AwaitFleet   bool `json:"await_fleet,omitempty"`
	AwaitRelease bool `json:"await_release,omitempty"`

	// ChangeKey opens the fleet's changes. It is dropped when the door's hands
	// may no longer be those of its release, so that the next comes whole.
	ChangeKey []byte `json:"change_key,omitempty"`

	announced
	times
	manifest
	format1

	// inForce indexes List, and erasures List with the Openings: a reinstatement
	// that waits admits nobody, but spares the hands enrolled since an erasure.
	inForce, erasures wire.Erasures
	damage            error // why it could not be read
}

// clone returns a copy whose maps can be changed.
func (d *denylist) clone() *denylist {
	next := *d
	next.Removed, next.RemovedHands, next.Files = cloneMap(d.Removed), cloneMap(d.RemovedHands), cloneMap(d.Files)
	next.Withdrawn, next.Guesses = cloneMap(d.Withdrawn), cloneMap(d.Guesses)
	return &next
}

// cloneMap is maps.Clone, but never returns nil.
func cloneMap[V any](m map[string]V) map[string]V {
	if m == nil {
		return map[string]V{}
	}
	return maps.Clone(m)
}

func handKey(hand wire.HandRef) string { return hand.Person + "/" + hand.Fingerprint }

// empty says that no person or credential was ever removed.
func (d *denylist) empty() bool {
	return len(d.Removed)+len(d.RemovedHands)+len(d.Withdrawn)+len(d.List.People)+len(d.List.Hands) == 0
}

func (d *denylist) bars(person string) bool { return d.Removed[person] || d.inForce.Revoked(person) }

func (d *denylist) lockedDown(door string) bool { return d.Lockdown || d.List.LockdownAt(door).On }

// erases says whether a hand must go from a release or an enrolment that was
// made when the fleet's list had the version madeAt.
func (d *denylist) erases(hand wire.HandRef, madeAt uint64) bool {
	return d.Removed[hand.Person] || len(d.RemovedHands) > 0 && d.RemovedHands[handKey(hand)] || d.erasures.Covers(hand.Person, hand.Hand, madeAt)
}

// erasesPerson is erases for a person's details and all their hands.
func (d *denylist) erasesPerson(person string, madeAt uint64) bool {
	return d.Removed[person] || d.erasures.Of(person).Erases(madeAt)
}

func (d *denylist) mergeList(list wire.Revocations) {
	d.List = d.List.Merge(list)
	d.indexList()
}

func (d *denylist) indexList() {
	d.inForce = d.List.Erasures()
	d.erasures = d.inForce
	if len(d.Openings.People) > 0 {
		d.erasures = d.List.Merge(d.Openings).Erasures()
	}
}

// barred returns everyone who is removed or revoked, in order.
func (d *denylist) barred() []string {
	return sortedSet(slices.AppendSeq(d.revoked(), maps.Keys(d.Removed)))
}

func (d *denylist) revoked() (ids []string) {
	for _, entry := range d.List.People {
		if entry.Revoked {
			ids = append(ids, entry.Person)
		}
	}
	return ids
}

func sortedSet(ids []string) []string {
	slices.Sort(ids)
	return slices.Compact(ids)
}

// Sync returns nil when every removal and lockdown in force is safe on disk.
// It gives up on a stalled disk after a few seconds, and at once from then on.
func (s *Store) Sync() error {
	err := s.denylist.sync(saveWait)
	if !reflect.DeepEqual(s.denylist.now().List, s.service.Load().erased) {
		s.wake.Send()
	}
	return err
}

// Lockdown says whether the door is in lockdown, its own or the fleet's.
func (s *Store) Lockdown() bool { return s.denylist.now().lockedDown(s.options.Door) }

// EnforceLockdown starts or ends the door's own lockdown, and leaves saving to
// Sync. It returns ErrFleetLockdown if the door stays locked down all the same.
func (s *Store) EnforceLockdown(on bool) error {
	s.denylist.change(func(d *denylist) { d.Lockdown, d.Lost = on, d.Lost && on })
	if !on && s.Lockdown() {
		return ErrFleetLockdown
	}
	return nil
}

// SetLockdown is EnforceLockdown and then Sync.
func (s *Store) SetLockdown(on bool) error {
	refusal := s.EnforceLockdown(on)
	return errors.Join(refusal, s.Sync())
}

// LockDownAsLost is SetLockdown for a door whose store should not have been new.
// Status gives that as a fault until a restore, or the end of the lockdown.
func (s *Store) LockDownAsLost() error {
	s.denylist.change(func(d *denylist) { d.Lockdown, d.Lost = true, true })
	return s.Sync()
}

func (d *denylist) lostFault() error {
	if !d.Lost {
		return nil
	}
	return errors.New("the door has lost its removals, rules and limits, and is locked down: restore a backup or give them again, and only then end the lockdown")
}

// Remove bars a person until Reinstate, and erases their credentials and details.
// It is in force even after an error. Nil means that the removal is safe on disk,
// and Copies then tells what erasure has left.
func (s *Store) Remove(person string) error {
	given := s.service.Load().people[person].credentials()
	s.denylist.change(func(d *denylist) {
		d.Removed[person] = true
		d.withdraw(person, given.Credentials(), byCommand)
	})
	return s.syncAndErase()
}

// RemoveHand is Remove for the person's present enrolment of one hand.
func (s *Store) RemoveHand(person, label string) error {
	v := s.service.Load()
	s.denylist.change(func(d *denylist) {
		for _, hand := range v.enrolmentsOf(person, label) {
			d.RemovedHands[handKey(hand)] = true
		}
	})
	return s.syncAndErase()
}

func (s *Store) syncAndErase() error {
	err := s.Sync()
	if errors.Is(err, errStalled) {
		s.wake.Send()
	} else {
		s.maintainBriefly()
	}
	return err
}

// Reinstate undoes a removal made at this door. Erased hands stay erased, but
// those in the config's model come back, with the limits that they had.
func (s *Store) Reinstate(person string) error {
	if err := s.lock(); err != nil {
		return err
	}
	defer s.unlock()
	if err := s.maintain(); err != nil {
		return errors.Join(errors.New("the erasure must finish first"), err)
	}
	s.denylist.change(func(d *denylist) {
		if d.Removed[person] {
			delete(d.Removed, person)
			d.ChangeKey = nil
		}
	})
	if err := s.Sync(); err != nil || !s.service.Load().inConfigModel[person] {
		return err
	}
	return s.reload()
}
