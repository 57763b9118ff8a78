package store

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"veind/internal/access"
	"veind/internal/protocol/release"
	"veind/internal/protocol/wire"
	"veind/model"
)

// Release is a version's release.Contents, once its signature is checked.
type Release struct {
	Version uint64
	ID      string
	Follows []string
	Gallery *model.Gallery
	// Rules may be nil, which leaves the door's own rules, if any, in force.
	Rules       *access.Rules
	Revocations wire.Revocations
	Settled     []wire.SettledHand
	ChangeKey   []byte

	// base is what Changed made it from. Follows and Revocations then hold only what is new since.
	base *storedRelease
}

// ReleaseOf returns the Release with these contents.
func ReleaseOf(version uint64, c release.Contents) Release {
	return Release{
		Version: version, ID: c.ID, Follows: c.Follows, Gallery: c.Gallery, Rules: c.Rules,
		Revocations: c.Revocations, Settled: c.Settled, ChangeKey: c.ChangeKey,
	}
}

// brings returns a test of whether a hand is new with the release, as all are in a whole one.
func (r Release) brings() func(wire.HandRef) bool {
	held := map[wire.HandRef]bool{}
	if r.base != nil {
		for _, hand := range r.base.Hands {
			held[hand] = true
		}
	}
	return func(hand wire.HandRef) bool { return !held[hand] }
}

// Why Install refuses a release.
var (
	ErrNotNewer     = errors.New("the release is not newer than the one installed")
	ErrSettings     = errors.New("the release was made with other pipeline settings than this door's")
	ErrOtherHistory = errors.New("the release was made without knowledge of the one installed")
)

// Install stores a release and puts it in service. After an error the old one
// still serves, though the release's removals and lockdown hold.
func (s *Store) Install(r Release) error {
	s.Enforce(r.Revocations, false)
	if err := s.lock(); err != nil {
		return err
	}
	defer s.unlock()
	defer s.maintain() //nolint:errcheck // a failure shows in Status, and Run tries again
	old, d := s.service.Load(), s.denylist.now()
	switch {
	case r.Version <= old.version || r.Version < d.Release:
		return fmt.Errorf("%w: it has version %d, and the door has had %d", ErrNotNewer, r.Version, max(old.version, d.Release))
	case d.held(old.version):
		return errHeld
	case r.base != nil && (r.base.Version != old.version || d.ChangeKey == nil):
		return ErrNeedsWhole
	case r.Gallery.Settings() != old.gallery.Settings():
		return ErrSettings
	case r.ID != "" && d.ReleaseID != "" && r.ID != d.ReleaseID && !slices.Contains(r.Follows, d.ReleaseID):
		return fmt.Errorf("%w, which has version %d and ID %s", ErrOtherHistory, d.Release, d.ReleaseID)
	}

	stored := storedRelease{gallery: r.Gallery.Clone(), summary: summary{
		rules: r.Rules, releaseIndex: releaseIndex{Version: r.Version, Revocations: r.Revocations.Version, Settled: r.Settled},
	}}
	missed, brings := missedBy(r.Revocations, d.List).Erasures(), r.brings()
	stored.keep(func(hand wire.HandRef) bool {
		erasureMissed := brings(hand) && missed.Covers(hand.Person, hand.Hand, 0)
		return !erasureMissed && !d.erases(hand, stored.Revocations)
	})
	next, err := s.merge(stored, old.local, d)
	if err != nil {
		return err
	}
	err = s.commit(func(b *batch) error {
		b.Release, b.ReleaseID, b.ReleaseList = r.Version, r.ID, r.Revocations.Version
		return b.saveNext(stored, r.base, old.version)
	})
	if err != nil {
		return err
	}
	s.swap(next)
	s.denylist.change(func(d *denylist) {
		d.AwaitRelease, d.ChangeKey = false, r.ChangeKey
		d.obeyOpenings(s.options.Door, r.Version)
	})
	return nil
}

// missedBy returns the erasures in held that a release's own list lacks, whatever
// its version. A manager that was restored from a backup makes such a release.
func missedBy(own, held wire.Revocations) (missed wire.Revocations) {
	known := own.Erasures()
	for _, entry := range held.People {
		if known.Of(entry.Person).Erased < entry.Erased {
			missed.People = append(missed.People, entry)
		}
	}
	for _, entry := range held.Hands {
		if !known.Covers(entry.Person, entry.Hand, entry.Changed-1) {
			missed.Hands = append(missed.Hands, entry)
		}
	}
	return missed
}

// storedRelease is a release as the fleet sent it, less the erased. On disk it
// is its summary, then the model file.
type storedRelease struct {
	summary
	gallery *model.Gallery
	// weight is that of the changes from which it was read.
	weight release.Weight
}

// summary is a release without its templates. The newest release's is also
// kept in a file of its own. If that release will not load, the summary says
// which hands of the spare may still be served, and under which rules.
type summary struct {
	releaseIndex
	rules *access.Rules
}

type releaseIndex struct {
	Version uint64 `json:"version"`
	// Revocations is the version of the fleet's list that the release came with.
	Revocations uint64             `json:"revocations"`
	Settled     []wire.SettledHand `json:"settled,omitempty"`
	// Hands are those in the model, so that erasure need not load it to know.
	// Format 1 has their owners in People instead.
	Hands  []wire.HandRef `json:"hands,omitempty"`
	People []string       `json:"people,omitempty"`
}

func (i releaseIndex) owners() []string {
	ids := slices.Clone(i.People)
	for _, hand := range i.Hands {
		ids = append(ids, hand.Person)
	}
	return ids
}

// holdsErased may be true in vain for format 1, which does not name its hands.
func (i releaseIndex) holdsErased(d *denylist) bool {
	handsRemoved := len(d.RemovedHands)+len(d.List.Hands) > 0
	return slices.ContainsFunc(i.Hands, func(hand wire.HandRef) bool { return d.erases(hand, i.Revocations) }) ||
		slices.ContainsFunc(i.People, func(id string) bool { return handsRemoved || d.erasesPerson(id, i.Revocations) })
}

// erase takes out the hands that must go, and indexes the rest.
func (r *storedRelease) erase(d *denylist) {
	r.keep(func(hand wire.HandRef) bool { return !d.erases(hand, r.Revocations) })
}

func (r *storedRelease) keep(wanted func(wire.HandRef) bool) {
	r.Hands, r.People = nil, nil
	for _, hand := range r.gallery.Hands() {
		if ref := release.Ref(hand); wanted(ref) {
			r.Hands = append(r.Hands, ref)
		} else {
			r.gallery.RemoveHand(hand.Person, hand.Label)
		}
	}
}

// narrowTo makes a spare release admit nobody whom the newest would not.
func (r *storedRelease) narrowTo(newest summary) {
	current := make(map[wire.HandRef]bool, len(newest.Hands))
	for _, hand := range newest.Hands {
		current[hand] = true
	}
	r.keep(func(hand wire.HandRef) bool { return current[hand] })
	r.rules, r.Settled = newest.rules, newest.Settled
}

func (m *summary) read(r io.Reader) error {
	if err := readHeader(r, &m.releaseIndex); err != nil {
		return err
	}
	return readHeader(r, &m.rules)
}

func (m *summary) write(w io.Writer) error {
	return errors.Join(writeHeader(w, m.releaseIndex), writeHeader(w, m.rules))
}

// read takes model.Read, or the ReadNext of the gallery in service, which spares memory.
func (r *storedRelease) read(from io.Reader, readModel release.ModelReader) (err error) {
	if err := r.summary.read(from); err != nil {
		return err
	}
	r.gallery, err = readModel(from)
	return err
}

func releaseFile(version uint64) string { return releasePrefix + strconv.FormatUint(version, 10) }

func summaryFile(version uint64) string { return summaryPrefix + strconv.FormatUint(version, 10) }

func (r *storedRelease) write(w io.Writer) error {
	if err := r.summary.write(w); err != nil {
		return err
	}
	_, err := r.gallery.WriteTo(w)
	return err
}

func (b *batch) saveRelease(r storedRelease) error { return b.encrypt(releaseFile(r.Version), r.write) }

func (b *batch) saveSummary(m summary) error { return b.seal(summaryFile(m.Version), m.write) }

func (f files) loadSummary(version uint64) (m summary, err error) {
	err = f.unseal(summaryFile(version), new(bytes.Buffer), m.read)
	return m, err
}

func (f files) loadRelease(version uint64, readModel release.ModelReader) (r storedRelease, err error) {
	err = f.readRelease(version, func(from io.Reader) error { return r.read(from, readModel) })
	if err == nil && r.Version != version {
		err = fmt.Errorf("its file holds release %d", r.Version)
	}
	return r, err
}

func (f files) releaseIndex(version uint64) (index releaseIndex, err error) {
	err = f.readRelease(version, func(r io.Reader) error { return readHeader(r, &index) })
	return index, err
}

func (f files) readRelease(version uint64, read func(io.Reader) error) error {
	file, err := f.decrypt(releaseFile(version))
	if err != nil {
		return err
	}
	defer file.Close()
	return read(file)
}

// releases lists the versions that are kept whole, newest first.
func (m manifest) releases() []uint64 { return m.versions(releasePrefix) }

func (m manifest) versions(prefix string) (versions []uint64) {
	for _, name := range m.named(prefix) {
		if version, err := strconv.ParseUint(strings.TrimPrefix(name, prefix), 10, 64); err == nil {
			versions = append(versions, version)
		}
	}
	slices.SortFunc(versions, func(a, b uint64) int { return cmp.Compare(b, a) })
	return versions
}
