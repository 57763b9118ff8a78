package store

import (
	"bytes"
	"context"
	"fmt"
	"hash/crc32"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"veind/internal/access"
	"veind/internal/protocol/wire"
	"veind/internal/sys/disk"
	"veind/internal/testkit/disktest"
	"veind/model"
	"veind/vein"
)

// tester is what testing.T and rapid.T share.
type tester interface {
	Helper()
	Fatalf(string, ...any)
}

func must(t tester, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

var noon = time.Date(2027, 1, 4, 12, 0, 0, 0, time.UTC)

// patternOf returns blocks of light and dark that depend only on the seed.
func patternOf(seed string) *vein.Pattern {
	const block = 4
	pattern := new(vein.Pattern)
	for i := range pattern {
		cell := i/vein.PatternCols/block*vein.PatternCols + i%vein.PatternCols/block
		pattern[i] = rand.New(rand.NewPCG(uint64(crc32.ChecksumIEEE([]byte(seed))), uint64(cell))).Float32()*2 - 1
	}
	return pattern
}

var madeHands sync.Map

// handOf returns a person's hand; "ada#2" is another enrolment of ada's.
func handOf(name string) model.Hand {
	if hand, ok := madeHands.Load(name); ok {
		return hand.(model.Hand)
	}
	person, _, _ := strings.Cut(name, "#")
	hand := model.NewGallery(vein.DefaultSettings()).NewHand(person, "right", patternOf(name))
	madeHands.Store(name, hand)
	return hand
}

func galleryOf(t tester, names ...string) *model.Gallery {
	gallery := model.NewGallery(vein.DefaultSettings())
	for _, name := range names {
		must(t, gallery.Put(handOf(name)))
	}
	return gallery
}

func releaseOf(t tester, version uint64, names ...string) Release {
	return Release{Version: version, Gallery: galleryOf(t, names...)}
}

func listing(ids ...string) *access.Rules {
	rules := &access.Rules{People: map[string]access.Person{}}
	for _, id := range ids {
		rules.People[id] = access.Person{}
	}
	return rules
}

// to returns the change that gives a person these details and no others.
func to(details access.Person) Change { return func(access.Person) access.Person { return details } }

func list(version uint64, entries ...wire.Revocation) wire.Revocations {
	return wire.Revocations{Version: version, People: entries}
}

func open(dir disk.Dir) *Store { return Open(Options{Dir: dir, Door: "front"}) }

// doorWith returns a store in memory with people enrolled at the door.
func doorWith(t tester, names ...string) (*Store, *disktest.Dir) {
	dir := new(disktest.Dir)
	r := open(dir)
	for _, name := range names {
		must(t, r.Enrol(handOf(name), nil))
	}
	return r, dir
}

// admitted returns who has a hand in service that would open the door.
func admitted(r *Store) string {
	var people []string
	for _, hand := range r.Gallery().Hands() {
		if r.Decide(access.Request{Person: hand.Person, Credentials: access.ByHand(hand.Label), Time: noon, ClockTrusted: true}).Allowed {
			people = append(people, hand.Person)
		}
	}
	return strings.Join(people, " ")
}

func expectAdmitted(t tester, r *Store, want string) {
	t.Helper()
	if got := admitted(r); got != want {
		t.Fatalf("the door admits %q, want %q (fault: %v)", got, want, r.Status().Fault)
	}
}

func expectReason(t tester, r *Store, person string, want access.Reason) {
	t.Helper()
	if got := r.Decide(access.Request{Person: person, Credentials: access.ByHand("right"), Time: noon, ClockTrusted: true}); got.Allowed || got.Reason != want {
		t.Fatalf("%s gets %+v, want reason %q", person, got, want)
	}
}

func snapshotOf(t tester, r *Store) *Snapshot {
	t.Helper()
	var export bytes.Buffer
	must(t, r.Export(&export))
	snapshot, err := ReadSnapshot(&export)
	must(t, err)
	return snapshot
}

func restore(t *testing.T, r *Store, snapshot *Snapshot) Restoration {
	t.Helper()
	done, err := tryRestore(t.Context(), r, snapshot)
	must(t, err)
	return done
}

// tryRestore agrees to whatever the plan shows.
func tryRestore(ctx context.Context, r *Store, snapshot *Snapshot) (Restoration, error) {
	plan, _ := r.PlanRestore(snapshot) // Restore has the same error
	return r.Restore(ctx, snapshot, plan.People, func(int, int) {})
}

// filesHolding returns the files in which the key reveals any of the enrolments.
func filesHolding(t tester, dir disk.Dir, names ...string) (holding []string) {
	t.Helper()
	paths, err := dir.Names()
	must(t, err)
	listed := openDenylist(dir, nil, func() {}).now().Files
	key := readKey(dir, listed)
	for _, path := range paths {
		revision, name, _ := splitPath(path)
		f := files{dir, key, manifest{Files: map[string]fileEntry{keyFile: listed[keyFile], name: {Revision: revision}}}}
		var hands []model.Hand
		switch {
		case strings.HasPrefix(name, personPrefix):
			var p record
			must(t, f.unseal(name, new(bytes.Buffer), p.read))
			hands = p.hands()
		case strings.HasPrefix(name, releasePrefix):
			release, err := f.loadRelease(f.releases()[0], model.Read)
			must(t, err)
			hands = release.gallery.Hands()
		case strings.HasPrefix(name, changePrefix):
			change, err := f.loadChange(f.versions(changePrefix)[0])
			must(t, err)
			hands = change.Hands
		}
		if slices.ContainsFunc(names, func(name string) bool { return slices.ContainsFunc(hands, handOf(name).Equal) }) {
			holding = append(holding, name)
		}
	}
	return holding
}

// spoil changes one byte near the start of each file whose name holds part.
func spoil(t tester, dir disk.Dir, part string) {
	t.Helper()
	paths, _ := dir.Names()
	paths = slices.DeleteFunc(paths, func(path string) bool { return !strings.Contains(path, part) })
	if len(paths) == 0 {
		t.Fatalf("no file is named like %q", part)
	}
	for _, path := range paths {
		data, err := disk.ReadFile(dir, path)
		must(t, err)
		data[20] ^= 1
		must(t, disk.Write(dir, path, disk.Bytes(data)))
	}
}

// describe returns all that a user could see of a store.
func describe(r *Store) string {
	var text strings.Builder
	status := r.Status()
	fmt.Fprintln(&text, status.Version, status.Lockdown, status.HasRules, status.Fault, admitted(r))
	for entry := range r.People() {
		fmt.Fprintln(&text, entry.ID, entry.Details, entry.Removed, entry.Revoked, len(entry.Hands), len(entry.Local))
	}
	return text.String()
}

func writeFile(t tester, dir disk.Dir, name string, write func(io.Writer) error) {
	t.Helper()
	must(t, disk.Replace(dir, name, write))
}
