// Package store holds who may enter a door. In come the fleet's releases or
// the config's model, the hands and details given at the door, removals and
// lockdown. Out come the gallery in service and a decision for each request.
//
// The denylist holds the removals, the lockdown, and a manifest of every other
// file. It is kept in three copies, and the other files are encrypted. A file
// that the manifest lists and that cannot be read keeps out whoever it concerns.
// Deciding, removing and locking down never wait for a lock or for the disk to
// take effect.
package store

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"
	"weak"

	"veind/internal/access"
	"veind/internal/protocol/bundle"
	"veind/internal/sys/disk"
	"veind/internal/sys/task"
	"veind/model"
)

// Folder is the store's place in the state directory.
const Folder = "roster"

const (
	// saveWait is how long a removal or a lockdown waits to be confirmed on disk.
	saveWait = 3 * time.Second
	// eraseWait is how long a removal, or a start, waits for files to be rewritten.
	eraseWait = 5 * time.Second
	// copiesWait is how long a search for templates waits for a change to end.
	copiesWait = 2 * time.Second
	// changeWait is how long any other change waits for the disk, or for the change before it.
	changeWait = 30 * time.Second
	// retryEvery is how often a write that failed is tried again.
	retryEvery = 15 * time.Second
)

// Options say where a store lives.
type Options struct {
	// Dir is for the store alone.
	Dir disk.Dir
	// State is the folder around Dir. It holds the fleet's bundle, the
	// denylist's third copy and the files of a restore. It may be nil.
	State disk.Dir
	// SpoolDir, if set, is where a release's hands wait while the old ones serve.
	SpoolDir string
	// Door is the name by which the access rules know this door.
	Door string
	// ModelPath, if set, is served until a release is installed. It is only read.
	ModelPath string
	// Accept and TwoPeople are what the door asks people to present.
	Accept    access.Methods
	TwoPeople bool
	// Now dates enrolments. It is time.Now if nil.
	Now func() time.Time
}

// Store is safe for concurrent use.
type Store struct {
	options  Options
	opened   time.Time
	denylist *denylistFile
	// member is nil, and doorKey empty, unless the door has a usable bundle.
	member  *bundle.Membership
	doorKey string
	// fleetFault is why a fleet's door cannot hear its fleet.
	fleetFault atomic.Pointer[error]
	wake       task.Wakeup // has Run call Maintain

	// changing is held for every change to key, service and the manifest. It
	// is a channel so that the wait for it can end.
	changing chan struct{}
	key      atomic.Pointer[key]
	service  atomic.Pointer[service]
	digest   atomic.Pointer[cachedDigest]
	learned  learned
	replaced weak.Pointer[model.Gallery] // the one that was in service before

	listenersMu sync.Mutex
	listeners   []func()
}

// Open reads the store, or starts an empty one. It cannot fail, because the
// exit button must work regardless: see Status for what could not be read.
func Open(options Options) *Store {
	if options.Now == nil {
		options.Now = time.Now
	}
	s := &Store{options: options, opened: time.Now(), wake: task.NewWakeup(), changing: make(chan struct{}, 1)}
	s.denylist = openDenylist(options.Dir, options.State, s.notify)
	s.readMembership()
	s.denylist.change(func(d *denylist) { d.obeyOpenings(options.Door, d.Release) }) // in case the power failed within Install
	s.key.Store(readKey(options.Dir, s.denylist.now().Files))
	loaded := s.load()
	s.learned.load(s.files())
	s.putInService(loaded)
	s.denylist.change(func(d *denylist) { d.nameOwners(loaded.people) })
	s.maintainBriefly()
	return s
}

// Run carries out the fleet's erasures, and the writes that a full or failing
// disk put off, until ctx ends.
func (s *Store) Run(ctx context.Context) {
	for retry := time.Tick(retryEvery); ; {
		select {
		case <-ctx.Done():
			return
		case <-s.wake:
		case <-retry:
			s.endLockouts()
			if saved, _ := s.denylist.saved(); saved == s.denylist.now() && s.service.Load().unfinished == nil {
				continue
			}
		}
		_ = s.Maintain() // a failure shows in Status, and is retried
	}
}

// lock waits for the change before this one.
func (s *Store) lock() error { return s.lockWithin(changeWait) }

func (s *Store) lockWithin(limit time.Duration) error {
	select {
	case s.changing <- struct{}{}:
		return nil
	case <-time.After(limit):
		return errors.New("an earlier change is still waiting for the disk")
	}
}

func (s *Store) unlock() { <-s.changing }

// OnChange has listener called after each change. It must not block, and may
// read the store but not change it.
func (s *Store) OnChange(listener func()) {
	s.listenersMu.Lock()
	defer s.listenersMu.Unlock()
	s.listeners = append(s.listeners, listener)
}

func (s *Store) notify() {
	s.listenersMu.Lock()
	defer s.listenersMu.Unlock()
	for _, listener := range s.listeners {
		listener()
	}
}

// Gallery returns the hands in service. Ask again for each presentation, and
// change nothing in it. Its settings stay the same for the life of the Store.
func (s *Store) Gallery() *model.Gallery { return s.service.Load().gallery }

// Decide says whether the door opens for a request.
func (s *Store) Decide(request access.Request) access.Decision {
	v, d, id := s.service.Load(), s.denylist.now(), request.Person
	p, enrolled := v.people[id]
	state := access.State{
		Unavailable: s.refusal(v, d) != nil || v.lost(id) != nil,
		Lockdown:    d.lockedDown(s.options.Door),
		Removed:     d.bars(id),
		Enrolled:    enrolled || len(v.hands[id]) > 0,
		Managed:     v.managed,
		Local:       p.given(),
		Accept:      s.options.Accept,
		TwoPeople:   s.options.TwoPeople,
	}
	for _, credential := range request.Credentials {
		switch credential.Kind {
		case access.Hand:
			at := slices.IndexFunc(v.hands[id], func(h servedHand) bool { return h.Hand == credential.Label })
			state.Unknown = state.Unknown || at < 0
			state.Removed = state.Removed || at >= 0 && d.erases(v.hands[id][at].HandRef, v.hands[id][at].madeAt)
		case access.CardKind:
			state.CardRevoked = state.CardRevoked || d.List.CardRevoked(credential.Card) || d.withdrawnFrom(id)(credential)
		case access.PINKind:
			state.Unknown = state.Unknown || d.withdrawnFrom(id)(credential)
		}
	}
	return v.policy.Decide(request, state)
}

// HoldOpen says whether the rules schedule the door to stand unlocked.
func (s *Store) HoldOpen(now time.Time, clockTrusted bool) bool {
	v, d := s.service.Load(), s.denylist.now()
	return s.refusal(v, d) == nil && !d.lockedDown(s.options.Door) && v.policy.HoldOpen(now, clockTrusted)
}

// refusal says why nobody can be let in, lockdown apart, or is nil.
func (s *Store) refusal(v *service, d *denylist) error {
	switch fault := s.fleetFault.Load(); {
	case d.damage != nil:
		return d.damage
	case fault != nil:
		return *fault
	case slices.Contains(d.List.Retired, s.doorKey):
		return errors.New("the fleet has removed this door, or given it new keys: join again with a new bundle")
	case d.AwaitFleet:
		return errors.New("after a restore, the door needs the fleet's current list of removals: connect it to the broker or the file server")
	case d.AwaitRelease:
		return errors.New("after a restore, the door needs the fleet's current release: connect it to the file server")
	}
	return cmp.Or(v.releaseDamage, v.rulesFault())
}

// Status is the store at a glance.
type Status struct {
	// Version is that of the release in service, or 0. Newest is the highest
	// ever installed, and is higher only if that release would not load.
	Version, Newest uint64
	// Revocations is the version of the fleet's list that is safe on disk, and
	// Erased the version up to which its erasures are done, kept releases included.
	Revocations, Erased uint64
	Hands, LocalHands   int
	HasRules, Lockdown  bool
	// Refusing says that every hand is refused, for the reason in Fault.
	Refusing bool
	// Incomplete says that People may lack someone whose file could not be read.
	Incomplete bool
	// Fault is all that is wrong, one cause a line, or nil.
	Fault error
}

// Status waits for nothing.
func (s *Store) Status() Status {
	v, d := s.service.Load(), s.denylist.now()
	saved, unsaved := s.denylist.saved()
	refused := s.refusal(v, d)
	return Status{
		Version: v.version, Newest: max(v.version, d.Release),
		Revocations: saved.List.Version, Erased: v.erased.Version,
		Hands: v.gallery.Len(), LocalHands: v.localHands,
		HasRules: v.rules != nil, Lockdown: d.lockedDown(s.options.Door),
		Refusing:   refused != nil,
		Incomplete: cmp.Or(v.releaseDamage, v.rulesFault()) != nil || len(v.unreadable)+len(v.faults) > 0,
		Fault:      errors.Join(slices.Concat([]error{refused, unsaved, d.lostFault(), s.key.Load().damage, v.unfinished, v.unreadableFault(d)}, v.faults)...),
	}
}
