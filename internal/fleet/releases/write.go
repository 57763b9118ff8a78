package releases

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"

	"veind/internal/fleet/database"
	"veind/internal/protocol/release"
	"veind/internal/protocol/wire"
)

// write stores the release as a change, as a whole file, or as both.
func (b *build) write(ctx context.Context, summary Summary) (err error) {
	change, possible := b.diff(b.baseEntry, b.base)
	b.entry.Least = b.least(change, possible)
	weight := change.Weight()
	possible = possible && b.Files != WholeOnly && !weight.Outweighs(b.entry.People, b.entry.Hands)
	if sinceWhole := b.baseEntry.Weight + weight; possible && b.Files == ChangeOnly && !sinceWhole.Outweighs(b.entry.People, b.entry.Hands) {
		b.entry.Whole, b.entry.Weight = b.baseEntry.WholeVersion(), sinceWhole
	} else if b.part != nil {
		return errNeedsAll
	}
	record := func(tx *database.Tx) error { return b.record(tx, summary) }
	if !possible {
		return b.store(ctx, &b.entry, *b.next, record)
	}

	packed, err := b.packChange(&b.entry, change, b.lists)
	if err != nil {
		return err
	}
	recordBoth := func(tx *database.Tx) error { return errors.Join(record(tx), packed.insert(tx)) }
	if b.entry.Whole == 0 {
		err = b.store(ctx, &b.entry, *b.next, recordBoth)
	} else {
		err = b.storeChange(ctx, recordBoth)
	}
	if err != nil {
		return err
	}
	return b.publishChange(packed)
}

func (b *build) lists(id string) bool {
	_, listed := b.next.Rules.People[id]
	return listed
}

// storeChange is store for a release that has no whole file.
func (b *build) storeChange(ctx context.Context, commit func(*database.Tx) error) error {
	b.entry.Key = b.state.Keys.Public()
	if b.part == nil {
		b.entry.Rules = release.RulesDigest(b.next.Rules)
	}
	return b.update(ctx, func(tx *database.Tx) error {
		if err := commit(tx); err != nil {
			return err
		}
		return b.entry.insert(tx, release.Outline{})
	})
}

// diff returns the change from a kept release to the next, if a door could take one.
func (b *build) diff(entry Entry, contents release.Contents) (release.Change, bool) {
	// A release without a Revision gave doors no key to changes. If the IDs differ,
	// the release is damaged and the contents are those of an earlier one.
	if entry.Revision == 0 || entry.ID != contents.ID || len(b.Succeeds) > 0 {
		return release.Change{}, false
	}
	change, possible := release.Diff(contents, *b.next)
	change.Version, change.Base = b.entry.Version, entry.Version
	change.Revocations = release.Since(b.state.Revocations, entry.ListVersion, change.Put)
	return change, possible
}

// least returns the entry's Least, given the change from the base.
func (b *build) least(change release.Change, possible bool) uint64 {
	latest := b.Latest()
	if b.baseEntry.Version != latest.Version {
		change, possible = b.diff(latest, b.before)
	}
	wasListed := func(id string) bool {
		_, listed := b.before.Rules.People[id]
		return listed
	}
	narrows := !possible || !sameBesidesPeople(*b.before.Rules, *b.next.Rules) ||
		slices.ContainsFunc(slices.Concat(change.Drop, change.Put), func(hand wire.HandRef) bool { return wasListed(hand.Person) })
	for id := range change.Rules.People {
		narrows = narrows || wasListed(id)
	}
	if narrows {
		return b.entry.Version
	}
	return cmp.Or(latest.Least, latest.Version)
}

// record makes the changes in the database that go with the release.
func (b *build) record(tx *database.Tx, summary Summary) error {
	if revision, err := tx.AccessRevision(); err != nil || revision != b.accessRevision {
		return cmp.Or(err, fmt.Errorf("the people or the rules: %w", database.ErrStale))
	}
	if err := b.plan.Apply(tx, true); err != nil {
		return err
	}
	errs := []error{b.commit(tx), addTo(tx, "known_people", slices.Concat(summary.Added, summary.HandsWithoutRows)...)}
	for _, other := range b.Succeeds {
		errs = append(errs, addTo(tx, "release_ids", Name(other.Version, other.ReleaseID)))
		errs = append(errs, addTo(tx, "releases (version)", forgotten(b.Latest().Version, other.Version)...))
	}
	for ref, listVersion := range b.firstSeen {
		errs = append(errs, rememberModelHand(tx, ref, listVersion))
	}
	if path, err := filepath.Abs(b.ModelPath); b.ModelPath != "" {
		errs = append(errs, err, addTo(tx, "model_files", path))
	}
	made := map[string]uint64{"model": b.entry.Model, "people": uint64(summary.People), "hands": uint64(summary.Hands)}
	var revisionErr error
	b.entry.Revision, revisionErr = tx.AccessRevision()
	errs = append(errs, revisionErr, markReleased(tx, *b.next.Rules))
	return errors.Join(append(errs, tx.Audit("release.make", strconv.FormatUint(b.entry.Version, 10), nil, made))...)
}
