package store

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"veind/model"
)

// Maintain brings the files into line with what is in force: it saves the
// denylist, erases the templates of the removed, finishes a restore, and deletes
// what is no longer needed. When there is nothing to do it writes nothing.
func (s *Store) Maintain() error {
	if err := s.lock(); err != nil {
		return err
	}
	defer s.unlock()
	return s.maintain()
}

// maintainBriefly stops waiting for Maintain after eraseWait, so that a write
// which never returns holds up neither a start nor a removal.
func (s *Store) maintainBriefly() {
	done := make(chan struct{})
	go func() {
		defer close(done)
		if s.lock() != nil {
			s.wake.Send()
			return
		}
		defer s.unlock()
		_ = s.maintain() // a failure shows in Status, and Run tries again
	}()
	select {
	case <-done:
	case <-time.After(eraseWait):
	}
}

func (s *Store) maintain() error {
	v, d := s.edit(), s.denylist.now()
	v.dropErased(d)
	s.learned.apply(v.gallery)
	s.swap(v)
	if err := s.denylist.sync(changeWait); err != nil {
		return err
	}
	if err := s.key.Load().writable(); err != nil {
		return err // the files are left alone, in case the key comes back
	}

	v = s.edit()
	// Deleting comes first. It needs no room, and makes room for the rest.
	err := errors.Join(s.unspool(v), s.saveStale(v, true), s.sweep(), s.eraseLearned(), s.saveStale(v, false), s.deliverFiles(), s.eraseFromReleases(v, d))
	s.saveMissingSummary(v)
	v.unfinished = nil
	if err = errors.Join(err, s.sweep()); err == nil {
		v.erased = d.List
	} else {
		v.unfinished = fmt.Errorf("erasure or clearing up is unfinished, and will be tried again: %w", err)
	}
	s.swap(v)
	return err
}

// dropErased takes the erased out of service, and marks their files.
func (v *service) dropErased(d *denylist) {
	if d.empty() {
		return
	}
	for id, p := range v.people {
		v.amend(p.withoutErased(d, v.inConfigModel[id]))
	}
	for _, id := range d.barred() {
		if v.lost(id) != nil && d.erasesPerson(id, d.List.Version) {
			delete(v.unreadable, personFile(id))
			v.stale[id] = true
		}
	}
	for id, hands := range v.hands {
		for _, hand := range hands {
			if d.erases(hand.HandRef, hand.madeAt) {
				v.gallery.RemoveHand(id, hand.Hand)
				v.hands[id] = slices.DeleteFunc(slices.Clone(v.hands[id]), func(other servedHand) bool { return other == hand })
			}
		}
		if len(v.hands[id]) == 0 {
			delete(v.hands, id)
		}
	}
}

// saveStale deletes the files of the stale records that are gone, or else rewrites the others.
func (s *Store) saveStale(v *service, gone bool) error {
	ids := slices.DeleteFunc(slices.Collect(maps.Keys(v.stale)), func(id string) bool {
		_, held := v.people[id]
		return held == gone
	})
	if len(ids) == 0 {
		return nil
	}
	err := s.commit(func(b *batch) error {
		for _, id := range ids {
			p := v.people[id]
			p.ID = id
			if err := b.saveRecord(p); err != nil {
				return err
			}
		}
		return nil
	})
	if err == nil {
		for _, id := range ids {
			delete(v.stale, id)
		}
	}
	return err
}

// eraseFromReleases rewrites the kept releases and changes without the erased.
// One that is not in service is deleted if it cannot be rewritten.
func (s *Store) eraseFromReleases(v *service, d *denylist) error {
	var errs []error
	f := s.files()
	whole := f.wholeUnder(v.version)
	for _, version := range f.releases() {
		if version != whole && s.eraseFromRelease(version, d) != nil {
			errs = append(errs, s.deleteFile(releaseFile(version)))
		}
	}
	for _, version := range f.versions(changePrefix) {
		err := s.eraseFromChange(version, d)
		if err != nil && (version <= whole || version > v.version) {
			err = s.deleteFile(changeFile(version))
		}
		errs = append(errs, err)
	}
	if whole > 0 {
		errs = append(errs, s.eraseFromRelease(whole, d))
	}
	return errors.Join(errs...)
}

func (s *Store) deleteFile(name string) error {
	err := s.commit(func(b *batch) error {
		b.remove(name)
		return nil
	})
	return cmp.Or(err, s.sweep())
}

func (s *Store) eraseFromRelease(version uint64, d *denylist) error {
	if d.empty() {
		return nil
	}
	if index, err := s.files().releaseIndex(version); err != nil || !index.holdsErased(d) {
		return err
	}
	r, err := s.files().loadRelease(version, s.Gallery().ReadNext)
	if err != nil {
		return err
	}
	r.erase(d)
	return cmp.Or(s.commit(func(b *batch) error { return b.saveRelease(r) }), s.sweep())
}

// saveMissingSummary is for a release that came by a restore or from format 1.
// A failure is no fault: the summary is needed only if the release is damaged.
func (s *Store) saveMissingSummary(v *service) {
	f := s.files()
	if v.version == 0 || v.version != f.Release || !f.lists(releaseFile(v.version)) || f.lists(summaryFile(v.version)) {
		return
	}
	var m summary
	if f.readRelease(v.version, m.read) == nil {
		m.Hands, m.People = v.releasedHands(), nil
		_ = s.commit(func(b *batch) error { return b.saveSummary(m) })
	}
}

// Copies says in words where the templates of some people are still kept. It waits
// a moment for a change that is under way, whose files would pass for old ones.
func (s *Store) Copies(people ...string) (copies []string) {
	if s.lockWithin(copiesWait) == nil {
		defer s.unlock()
	}
	for _, person := range people {
		copies = append(copies, s.copiesOf(person)...)
	}
	return copies
}

func (s *Store) copiesOf(person string) (copies []string) {
	v, f := s.service.Load(), s.files()
	if f.key.writable() != nil {
		return []string{"perhaps the door's files, which cannot be read"}
	}
	if len(v.people[person].Enrolments) > 0 || v.stale[person] || v.lost(person) != nil {
		copies = append(copies, "the enrolments made at the door")
	}
	if s.learned.unerased.Load() {
		copies = append(copies, "perhaps the templates that the door has learned")
	}
	for _, version := range f.releases() {
		if index, err := f.releaseIndex(version); err != nil || slices.Contains(index.owners(), person) {
			copies = append(copies, fmt.Sprintf("release %d", version))
		}
	}
	copies = append(copies, f.changesHolding(person)...)
	if unlisted, err := s.unlistedPaths(); copies == nil && (err != nil || len(unlisted) > 0) {
		copies = append(copies, "perhaps old files that the door has yet to delete")
	}
	if path := s.options.ModelPath; path != "" {
		if gallery, err := model.Load(path); err == nil && gallery.Remove(person) > 0 {
			copies = append(copies, path+", which veind never rewrites")
		}
	}
	return copies
}
