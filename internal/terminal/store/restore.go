package store

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"aead.dev/minisign"

	"veind/internal/access"
	"veind/internal/sys/disk"
)

// ErrNotAgreed says that a restore would let in someone whom the operator was not shown.
var ErrNotAgreed = errors.New("the restore may let in people who were not agreed to")

// Restoration is what a restore changes.
type Restoration struct {
	// People is everyone who may get in after the restore where they could not
	// before it, and Removed everyone whom it bars.
	People, Removed []string
	// Outdated are those of People whose file is lost, and had changed since the backup.
	Outdated []string
	// Version is that of the release in service afterwards, or 0.
	Version               uint64
	Lockdown, AwaitsFleet bool
	// Rules says that the door gains the backup's rules, and OutdatedRules that
	// they stand in for newer ones that are lost. AwaitsRules says that the
	// door's are lost and the backup has none, so that everyone stays refused.
	Rules, OutdatedRules, AwaitsRules bool
	// RemovalsLost says that the door cannot tell who was removed since the
	// backup, nor whether it was in lockdown. It is then left in lockdown.
	RemovalsLost bool
	// Committed says that it has taken effect, whatever error came after.
	Committed bool
}

// restorePlan is what a snapshot adds to the door. Where both have a person or
// rules, the door's are the newer and stay.
type restorePlan struct {
	Restoration
	records []record
	rules   *access.Rules
	release *storedRelease
}

// PlanRestore tells what Restore would do.
func (s *Store) PlanRestore(snapshot *Snapshot) (Restoration, error) {
	plan, err := s.planRestore(snapshot)
	return plan.Restoration, err
}

func (s *Store) planRestore(snapshot *Snapshot) (restorePlan, error) {
	v, before := s.service.Load(), s.denylist.now()
	d := before.clone()
	d.mergeSnapshot(snapshot)
	plan := restorePlan{Restoration: Restoration{
		Version: v.version, Lockdown: d.lockedDown(s.options.Door), AwaitsFleet: d.AwaitFleet || d.AwaitRelease, RemovalsLost: before.damage != nil,
	}}
	changedSince := func(name string) bool {
		return before.lists(name) && before.Files[name] != snapshot.denylist.Files[name]
	}
	if v.ownRules == nil {
		plan.rules, plan.Rules = snapshot.rules, snapshot.rules != nil
		plan.OutdatedRules, plan.AwaitsRules = plan.Rules && changedSince(rulesFile), !plan.Rules && v.rulesFault() != nil
	}
	for id, p := range snapshot.people {
		p = p.withoutErased(d, v.inConfigModel[id])
		if _, held := v.people[id]; held || p.empty() {
			continue
		}
		p.Enrolments = slices.Clone(p.Enrolments)
		for i := range p.Enrolments {
			p.Enrolments[i].Restored = true
		}
		plan.records, plan.People = append(plan.records, v.withoutTakenCards(p, d)), append(plan.People, id)
		if changedSince(personFile(id)) {
			plan.Outdated = append(plan.Outdated, id)
		}
	}
	if r := snapshot.release; r.Version > v.version {
		if r.gallery.Settings() != v.gallery.Settings() {
			return plan, ErrSettings
		}
		r.gallery = r.gallery.Clone()
		r.erase(d)
		plan.release, plan.Version, plan.People = &r, r.Version, append(plan.People, r.owners()...)
	}
	plan.People = append(plan.People, plan.cardHolders()...)

	// Those whom the door holds already gain if it stops refusing everyone, if
	// other rules come with a release, or if an entry overrules their limits.
	equipped := v.equipped()
	for _, id := range equipped {
		_, local := v.people[id]
		if s.refusal(v, before) != nil || local && (plan.release != nil || plan.Rules && v.people[id].Details != nil) {
			plan.People = append(plan.People, id)
		}
	}
	plan.People, plan.Outdated = sortedSet(slices.DeleteFunc(plan.People, d.bars)), sortedSet(plan.Outdated)
	plan.Removed = slices.DeleteFunc(d.barred(), before.bars)
	// So do those whom the backup has reinstated.
	for _, id := range before.barred() {
		if !d.bars(id) && slices.Contains(equipped, id) {
			plan.People = sortedSet(append(plan.People, id))
		}
	}
	return plan, nil
}

// withoutTakenCards drops the cards that the door has given to someone else.
func (v *service) withoutTakenCards(p record, d *denylist) record {
	if p.Credentials != nil {
		p.Credentials = new(p.Credentials.Without(func(c access.Credential) bool {
			return v.checkCardsFree(p.ID, []access.Card{c.Card}, d, false) != nil
		}))
	}
	return p
}

// cardHolders returns those to whom the restored rules give a card.
func (plan restorePlan) cardHolders() (ids []string) {
	rules := plan.rules
	if plan.release != nil {
		rules = cmp.Or(plan.release.rules, rules)
	}
	for id, person := range cmp.Or(rules, new(access.Rules)).People {
		if len(person.Cards) > 0 {
			ids = append(ids, id)
		}
	}
	return ids
}

// mergeCredentials adds another denylist's withdrawals and wrong PINs. What
// its rules had dropped is for the rules in force to say.
func (d *denylist) mergeCredentials(from *denylist) {
	for key, how := range from.Withdrawn {
		if how == byCommand {
			d.Withdrawn[key] = how
		}
	}
	for key, g := range from.Guesses {
		if g.Wrong > d.Guesses[key].Wrong {
			d.Guesses[key] = g
		}
	}
}

// mergeSnapshot only ever adds to what is shut out, but for the fleet's orders
// that are newer than the door's own.
func (d *denylist) mergeSnapshot(snapshot *Snapshot) {
	from := snapshot.denylist
	if (snapshot.Fleet || from.Site != "" || from.HeardFleet || from.AwaitFleet || from.List.Version > 0) && (!d.HeardFleet || d.List.Version < from.List.Version) {
		d.AwaitFleet, d.AwaitRelease = true, true
	}
	for id := range from.Removed {
		d.Removed[id] = true
	}
	for hand := range from.RemovedHands {
		d.RemovedHands[hand] = true
	}
	d.mergeCredentials(from)
	d.mergeList(from.List)
	d.Lockdown = d.Lockdown || from.Lockdown || d.damage != nil
	d.Site, d.Announcement = cmp.Or(d.Site, from.Site), max(d.Announcement, from.Announcement)
	d.SiteKeys = mergeKeys(d.SiteKeys, from.SiteKeys)
	if from.Release > d.Release {
		d.Release, d.ReleaseID = from.Release, from.ReleaseID
	}
	d.damage, d.Lost, d.ChangeKey = nil, false, nil
}

// mergeKeys joins two histories of the site's key. The door's own present key
// stays so, unless the other history shows that it was left behind.
func mergeKeys(own, other []minisign.PublicKey) []minisign.PublicKey {
	earlier, later := other, own
	if len(own) == 0 || containsKey(other, own[len(own)-1]) {
		earlier, later = own, other
	}
	earlier = slices.DeleteFunc(slices.Clone(earlier), func(key minisign.PublicKey) bool { return containsKey(later, key) })
	return append(earlier, later...)
}

// Restore adds what a snapshot has and the door lacks, in one step. It undoes
// no removal and lowers no version. Agreed must hold all the People of the
// plan. Progress, which must not block, counts the people written.
func (s *Store) Restore(ctx context.Context, snapshot *Snapshot, agreed []string, progress func(done, of int)) (Restoration, error) {
	if err := s.lock(); err != nil {
		return Restoration{}, err
	}
	defer s.unlock()
	plan, err := s.planRestore(snapshot)
	if err != nil {
		return Restoration{}, err
	}
	agreed = slices.Sorted(slices.Values(agreed))
	for _, id := range plan.People {
		if _, ok := slices.BinarySearch(agreed, id); !ok {
			return Restoration{}, fmt.Errorf("%w, such as %q", ErrNotAgreed, id)
		}
	}
	if !plan.RemovalsLost {
		if err := s.denylist.sync(changeWait); err != nil {
			return Restoration{}, err
		}
	}
	b := s.newBatch()
	if err := plan.write(ctx, b, snapshot, progress); err != nil {
		s.sweepOrWake()
		return Restoration{}, err
	}
	s.denylist.change(func(d *denylist) {
		d.mergeSnapshot(snapshot)
		d.Files = b.Files
	})
	s.key.Store(b.key)
	plan.Committed = true
	return plan.Restoration, s.reload()
}

func (plan restorePlan) write(ctx context.Context, b *batch, snapshot *Snapshot, progress func(done, of int)) error {
	if b.key.damage != nil {
		b.key = new(key)
	}
	if err := b.ensureKey(); err != nil {
		return err
	}
	// A person whose file was lost when the backup was made stays refused.
	for _, name := range snapshot.denylist.named(personPrefix) {
		entry := snapshot.denylist.Files[name]
		if _, saved := snapshot.people[entry.Person]; !saved && !b.lists(name) {
			b.Files[name] = fileEntry{b.revision, entry.Person}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(snapshot.Files)) {
		if err := b.seal(restoredPrefix+name, disk.Bytes(snapshot.Files[name])); err != nil {
			return err
		}
	}
	for i, p := range plan.records {
		progress(i, len(plan.records))
		if err := cmp.Or(ctx.Err(), b.saveRecord(p)); err != nil {
			return err
		}
	}
	var errs []error
	if plan.Rules {
		errs = append(errs, b.saveRules(plan.rules))
	}
	if plan.release != nil {
		errs = append(errs, b.saveRelease(*plan.release))
	}
	return cmp.Or(append(errs, ctx.Err())...)
}

// deliverFiles moves the files of a restore to their place, unless the door
// has made its own since. After a power cut it is done at the next start.
func (s *Store) deliverFiles() error {
	f := s.files()
	for _, stored := range f.named(restoredPrefix) {
		present, err := s.options.State.Names()
		if name := strings.TrimPrefix(stored, restoredPrefix); err == nil && !slices.Contains(present, name) {
			err = f.unseal(stored, new(bytes.Buffer), func(data io.Reader) error { return disk.Replace(s.options.State, name, disk.Copy(data)) })
		}
		if err != nil {
			return err
		}
		if err := s.deleteFile(stored); err != nil {
			return err
		}
	}
	return nil
}
