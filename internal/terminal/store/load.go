package store

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"veind/internal/access"
	"veind/internal/protocol/wire"
	"veind/model"
	"veind/vein"
)

// load reads everything that the manifest lists.
func (s *Store) load() *service {
	f, d := s.files(), s.denylist.now()
	own := f.local()
	var faults []error
	for _, version := range f.servable() {
		v, err := s.loadRelease(version, own, d)
		if err == nil {
			v.faults = append(v.faults, faults...)
			return v
		}
		faults = append(faults, fmt.Errorf("release %d does not load (%w)", version, err))
	}

	base := storedRelease{gallery: model.NewGallery(vein.DefaultSettings())}
	if s.options.ModelPath != "" {
		if gallery, err := loadModel(s.options.ModelPath); err == nil {
			base.gallery = gallery
		} else {
			faults = append(faults, fmt.Errorf("model.path does not load (%w): repair it and restart veind", err))
		}
	}
	inModel := map[string]bool{}
	for _, hand := range base.gallery.Hands() {
		inModel[hand.Person] = true
	}
	if s.member != nil {
		base.rules = new(access.Rules) // the fleet has yet to list anyone
	}
	base.erase(d)
	v, _ := s.merge(base, own, d) // only rules can fail, and local has checked them
	v.inConfigModel, v.faults = inModel, append(v.faults, faults...)
	if d.Release > 0 {
		v.releaseDamage = fmt.Errorf("release %d cannot be read: the door fetches it again if it can; else install it, or restore a backup", d.Release)
	}
	return v
}

// loadModel refuses a model for cropped images: in a camera's frame it would
// compare backgrounds, which are the same for everyone.
func loadModel(path string) (*model.Gallery, error) {
	gallery, err := model.Load(path)
	if err == nil && gallery.Settings().Region == vein.WholeRegion {
		return nil, fmt.Errorf("%s was trained on cropped images, and a door needs one that finds the hand", path)
	}
	return gallery, err
}

// loadRelease serves a release older than the newest only as far as the newest agrees.
func (s *Store) loadRelease(version uint64, own local, d *denylist) (*service, error) {
	f := s.files()
	var newest summary
	if version < d.Release {
		var err error
		if newest, err = f.loadSummaryChain(d.Release); err != nil {
			return nil, fmt.Errorf("it may admit people whom release %d does not", d.Release)
		}
	}
	base, err := f.loadChain(version, f.loadRelease, model.Read, d)
	if err != nil {
		return nil, err
	}
	if version == d.Release {
		return s.merge(base, own, d)
	}
	base.narrowTo(newest)
	v, err := s.merge(base, own, d)
	if err == nil {
		v.faults = append(v.faults, fmt.Errorf("until release %d comes again, only the hands that it shares with release %d are served", d.Release, version))
	}
	return v, err
}

// reload puts in service what is on disk.
func (s *Store) reload() error {
	next := s.load()
	if next.gallery.Settings() != s.Gallery().Settings() {
		return errors.New("the model now has other pipeline settings: restart veind")
	}
	s.swap(next)
	return s.maintain()
}

func (f files) local() (own local) {
	own.people, own.unreadable = f.records()
	if !f.lists(rulesFile) {
		return own
	}
	rules := new(access.Rules)
	err := f.unseal(rulesFile, new(bytes.Buffer), func(r io.Reader) error { return readHeader(r, rules) })
	if err = cmp.Or(err, rules.Validate()); err != nil {
		own.rulesDamage = fmt.Errorf("the access rules cannot be read (%w): install them again, or restore a backup", err)
	} else {
		own.ownRules = rules
	}
	return own
}

// merge returns the service of a base model, which it takes over, with what was
// given at the door added. What the base has settled since is dropped.
func (s *Store) merge(base storedRelease, own local, d *denylist) (*service, error) {
	v := &service{
		local: own.clone(), version: base.Version, managed: base.rules != nil,
		gallery: base.gallery.Clone(), hands: make(map[string][]servedHand, len(base.Hands)),
	}
	if err := v.setRules(s.options.Door, cmp.Or(base.rules, own.ownRules)); err != nil {
		return nil, err
	}
	for _, hand := range base.Hands {
		v.hands[hand.Person] = append(v.hands[hand.Person], servedHand{hand, base.Revocations, hand.Fingerprint})
	}
	settled := map[string][]wire.SettledHand{}
	for _, hand := range base.Settled {
		if _, enrolled := v.people[hand.Person]; enrolled {
			settled[hand.Person] = append(settled[hand.Person], hand)
		}
	}
	var unfit int
	for id, p := range v.people {
		if base.Version > 0 {
			p = v.withoutSettled(p, settled[id])
			v.amend(p)
		}
		for _, e := range p.withoutErased(d, false).Enrolments {
			if !v.outdated(e, settled[id]) && (p.Settings != v.gallery.Settings() || v.serve(e) != nil) {
				unfit++
			}
		}
	}
	if unfit > 0 {
		v.faults = append(v.faults, fmt.Errorf("%d of the hands enrolled here do not fit the model's settings or size: go back to the old model, or enrol them again", unfit))
	}
	return v, nil
}

// withoutSettled drops the enrolments that the release holds or has settled.
// The limits that the fleet took with them are the fleet's to change from then on.
func (v *service) withoutSettled(p record, settled []wire.SettledHand) record {
	isSettled := func(e enrolment) bool {
		return slices.ContainsFunc(settled, func(s wire.SettledHand) bool { return s.ID == e.ID })
	}
	if _, listed := v.policy.Rules().People[p.ID]; listed && slices.ContainsFunc(p.Enrolments, isSettled) {
		p.setDetails(v.policy.Beyond(p.ID, p.Details))
	}
	p.drop(func(e enrolment) bool {
		released := v.served(p.ID, e.hand.Label).released
		return isSettled(e) || released != e.Replaces && released == e.hand.Fingerprint()
	})
	return p
}

// outdated says whether the release has a newer enrolment of the same hand. The
// two times are by different clocks, so the door only stops serving its own, and
// still offers it for the manager to judge.
func (v *service) outdated(e enrolment, settled []wire.SettledHand) bool {
	released := v.served(e.hand.Person, e.hand.Label).released
	return released != "" && released != e.Replaces && !e.Time.IsZero() && slices.ContainsFunc(settled, func(s wire.SettledHand) bool {
		return strings.EqualFold(s.Hand, e.hand.Label) && s.Enrolled.After(e.Time)
	})
}

// setRules applies rules. They take over the name and groups of everyone they
// list, and a lone door's rules take over the doors too.
func (v *service) setRules(door string, rules *access.Rules) (err error) {
	if v.policy, err = access.NewPolicy(rules, door); err != nil {
		return err
	}
	v.rules = rules
	for id, p := range v.people {
		entry, listed := v.policy.Rules().People[id]
		if !listed || p.Details == nil {
			continue
		}
		limits := *p.Details
		limits.Name, limits.Groups = "", nil
		if !v.managed {
			limits.Doors = nil
		} else if p.Format == 0 {
			limits = withoutOverruled(limits, entry)
		}
		p.setDetails(limits)
		v.amend(p)
	}
	return nil
}
