package store

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"

	"veind/internal/access"
	"veind/internal/protocol/release"
	"veind/internal/protocol/wire"
)

// A release that came by changes is stored as a change too: beside a whole release
// lies one for each later version, until together they outweigh it. Each change
// is kept a second time without its templates, as a release's summary is.

// ErrNeedsWhole says that changes would not give this door the fleet's release.
var ErrNeedsWhole = errors.New("the door needs a whole release")

// ChangeKey returns the key to the fleet's changes, or nil if the next release must come whole.
func (s *Store) ChangeKey() []byte {
	if d := s.denylist.now(); d.Release == s.service.Load().version {
		return d.ChangeKey
	}
	return nil
}

// Changed returns, for Install, the release to which changes lead from the one in service.
func (s *Store) Changed(changes []release.Change) (Release, error) {
	if err := s.lock(); err != nil {
		return Release{}, err
	}
	defer s.unlock()
	v, d, f := s.service.Load(), s.denylist.now(), s.files()
	if v.version != d.Release || !v.managed {
		return Release{}, ErrNeedsWhole
	}
	// Reading the files again shows that they are sound, before more is built on them.
	base, err := f.loadChain(v.version, f.loadHands, v.gallery.ReadNext, d)
	if err != nil {
		return Release{}, errors.Join(ErrNeedsWhole, err)
	}
	base.rules = v.rules
	contents := base.contents()
	contents.ID, contents.Gallery, contents.Rules = d.ReleaseID, base.gallery.Clone(), release.CloneRules(base.rules)
	var version uint64
	for _, change := range changes {
		if err := contents.Apply(change); err != nil {
			return Release{}, errors.Join(ErrNeedsWhole, err)
		}
		version = change.Version
	}
	contents.ChangeKey = d.ChangeKey
	r := ReleaseOf(version, contents)
	r.base = &base
	return r, nil
}

// noteLateErasures has the next release come whole if a list brings an erasure
// from before the release in service, as that of a restored folder may. Only a
// whole release shows which of the hands it covers.
func (d *denylist) noteLateErasures(list wire.Revocations) {
	late := missedBy(d.List, list)
	if slices.ContainsFunc(late.People, func(e wire.Revocation) bool { return e.Erased <= d.ReleaseList }) ||
		slices.ContainsFunc(late.Hands, func(e wire.HandRemoval) bool { return e.Changed <= d.ReleaseList }) {
		d.ChangeKey = nil
	}
}

// contents returns the release for Diff and Apply. The files hold no ID, so the version stands in for it.
func (r storedRelease) contents() release.Contents {
	return release.Contents{
		ID: fmt.Sprint(r.Version), Gallery: r.gallery, Rules: r.rules, Settled: slices.Clip(r.Settled),
		Revocations: wire.Revocations{Version: r.Revocations},
	}
}

// saveNext adds the next release to the batch: as a change if it has a base, and
// else whole, with the whole release under the version in service as the spare.
func (b *batch) saveNext(next storedRelease, base *storedRelease, inService uint64) error {
	if base != nil {
		change, possible := release.Diff(base.contents(), next.contents())
		change.Version, change.Base, change.Revocations.Version = next.Version, base.Version, next.Revocations
		if possible && !(base.weight+change.Weight()).Outweighs(len(next.rules.People), len(next.Hands)) {
			return cmp.Or(b.saveChange(change), b.seal(changeSummaryFile(change.Version), func(w io.Writer) error { return writeHeader(w, change) }))
		}
	}
	spare := releaseFile(b.wholeUnder(inService))
	for _, name := range slices.Concat(b.named(releasePrefix), b.named(summaryPrefix), b.named(changePrefix), b.named(changeSummaryPrefix)) {
		if name != spare {
			b.remove(name)
		}
	}
	return cmp.Or(b.saveRelease(next), b.saveSummary(next.summary))
}

func changeFile(version uint64) string { return fmt.Sprint(changePrefix, version) }

func changeSummaryFile(version uint64) string { return fmt.Sprint(changeSummaryPrefix, version) }

// wholeUnder returns the version of the whole release that this one is, or is made from.
func (m manifest) wholeUnder(version uint64) uint64 {
	for _, whole := range m.releases() {
		if whole <= version {
			return whole
		}
	}
	return 0
}

// servable lists the versions that the door may try to serve, newest first.
func (m manifest) servable() []uint64 {
	if m.lists(changeFile(m.Release)) && !m.lists(releaseFile(m.Release)) {
		return append([]uint64{m.Release}, m.releases()...)
	}
	return m.releases()
}

func (b *batch) saveChange(change release.Change) error {
	return b.seal(changeFile(change.Version), func(w io.Writer) error { return cmp.Or(writeHeader(w, change.Version), change.Encode(w)) })
}

func (f files) loadChange(version uint64) (change release.Change, err error) {
	err = f.unseal(changeFile(version), new(bytes.Buffer), func(r io.Reader) error {
		if err := readHeader(r, new(uint64)); err != nil {
			return err
		}
		return change.Decode(r)
	})
	return change, err
}

func (f files) loadChangeSummary(version uint64) (change release.Change, err error) {
	err = f.unseal(changeSummaryFile(version), new(bytes.Buffer), func(r io.Reader) error { return readHeader(r, &change) })
	return change, err
}

// changesTo follows changes back from a version to one whose whole file is listed.
// It returns that version, and the changes in the order in which they apply.
func (f files) changesTo(version uint64, wholeFile func(uint64) string, load func(uint64) (release.Change, error)) (whole uint64, changes []release.Change, err error) {
	for !f.lists(wholeFile(version)) {
		change, err := load(version)
		if err != nil {
			return 0, nil, err
		}
		changes, version = append(changes, change), change.Base
	}
	slices.Reverse(changes)
	return version, changes, nil
}

// wholeLoader reads a whole release's file.
type wholeLoader func(version uint64, readModel release.ModelReader) (storedRelease, error)

// loadHands is loadRelease, but gives empty rules in place of decoding them.
func (f files) loadHands(version uint64, readModel release.ModelReader) (r storedRelease, err error) {
	r.rules = new(access.Rules)
	err = f.readRelease(version, func(from io.Reader) (err error) {
		if err := cmp.Or(readHeader(from, &r.releaseIndex), readHeader(from, new(struct{}))); err != nil {
			return err
		}
		r.gallery, err = readModel(from)
		return err
	})
	return r, err
}

// loadChain reads a release from its whole file and its changes, less the erased.
func (f files) loadChain(version uint64, loadWhole wholeLoader, readModel release.ModelReader, d *denylist) (r storedRelease, err error) {
	whole, changes, err := f.changesTo(version, releaseFile, f.loadChange)
	if err != nil {
		return r, err
	}
	if r, err = loadWhole(whole, readModel); err != nil {
		return r, err
	}
	if r.erase(d); len(changes) == 0 {
		return r, nil
	}
	contents := r.contents()
	for _, change := range changes {
		r.weight += change.Weight()
		d.eraseFrom(&change)
		if err := contents.Apply(change); err != nil {
			return r, err
		}
	}
	r.Version, r.Revocations, r.Settled = version, contents.Revocations.Version, contents.Settled
	r.erase(d)
	return r, nil
}

// loadSummaryChain is loadChain for a summary.
func (f files) loadSummaryChain(version uint64) (m summary, err error) {
	whole, changes, err := f.changesTo(version, summaryFile, f.loadChangeSummary)
	if err != nil {
		return m, err
	}
	if m, err = f.loadSummary(whole); err != nil {
		return m, err
	}
	m.Version, m.Hands = version, release.HandsAfter(m.Hands, m.Revocations, changes)
	for _, change := range changes {
		change.Rules.Apply(m.rules)
		m.Revocations, m.Settled = change.Revocations.Version, append(m.Settled, change.Settled...)
	}
	return m, nil
}

// eraseFrom takes the hands that must go out of a change, and reports whether there were any.
func (d *denylist) eraseFrom(change *release.Change) bool {
	return change.Erase(func(hand wire.HandRef) bool { return d.erases(hand, change.Revocations.Version) })
}

// eraseFromChange is eraseFromRelease for a change.
func (s *Store) eraseFromChange(version uint64, d *denylist) error {
	if d.empty() {
		return nil
	}
	change, err := s.files().loadChange(version)
	if err != nil || !d.eraseFrom(&change) {
		return err
	}
	return cmp.Or(s.commit(func(b *batch) error { return b.saveChange(change) }), s.sweep())
}

// changesHolding names the changes that hold a hand of a person, or cannot be read.
func (f files) changesHolding(person string) (copies []string) {
	for _, version := range f.versions(changePrefix) {
		if change, err := f.loadChange(version); err != nil || slices.ContainsFunc(change.Put, func(hand wire.HandRef) bool { return hand.Person == person }) {
			copies = append(copies, fmt.Sprintf("release %d", version))
		}
	}
	return copies
}
