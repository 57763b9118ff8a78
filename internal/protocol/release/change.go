package release

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"veind/internal/access"
	"veind/internal/protocol/wire"
	"veind/model"
)

// Change turns one release, its base, into a later one. Its JSON holds no template.
type Change struct {
	Version uint64 `json:"version"`
	ID      string `json:"id"`
	Base    uint64 `json:"base"`
	BaseID  string `json:"base_id"`
	// Follows and Settled hold what the base's lack.
	Follows []string           `json:"follows,omitempty"`
	Settled []wire.SettledHand `json:"settled,omitempty"`
	Rules   RulesChange        `json:"rules"`
	// Revocations has the version of the release's list, but only some entries: see Since.
	Revocations wire.Revocations `json:"revocations"`
	// Drop names the hands that go, and Put those that come, which are in Hands.
	Drop  []wire.HandRef `json:"drop,omitempty"`
	Put   []wire.HandRef `json:"put,omitempty"`
	Hands []model.Hand   `json:"-"`
}

// RulesChange is what differs between two sets of rules. In its maps, nil deletes an entry.
type RulesChange struct {
	Timezone  string                      `json:"timezone,omitempty"`
	Holidays  *[]access.Date              `json:"holidays,omitempty"`
	Schedules map[string]*access.Schedule `json:"schedules,omitempty"`
	HoldOpen  map[string]*access.Schedule `json:"hold_open,omitempty"`
	Groups    map[string]*access.Group    `json:"groups,omitempty"`
	People    map[string]*access.Person   `json:"people,omitempty"`
}

// DiffRules returns the change from one set of rules to another.
func DiffRules(before, after *access.Rules) RulesChange {
	c := RulesChange{
		Timezone: after.Timezone, Schedules: diffMap(before.Schedules, after.Schedules), HoldOpen: diffMap(before.HoldOpen, after.HoldOpen),
		Groups: diffMap(before.Groups, after.Groups), People: diffMap(before.People, after.People),
	}
	if !slices.Equal(before.Holidays, after.Holidays) {
		c.Holidays = new(append([]access.Date{}, after.Holidays...)) // JSON's null would mean no change
	}
	return c
}

// Apply changes the rules in place.
func (c RulesChange) Apply(r *access.Rules) {
	r.Timezone = c.Timezone
	if c.Holidays != nil {
		r.Holidays = *c.Holidays
	}
	r.Schedules, r.HoldOpen = applyMap(r.Schedules, c.Schedules), applyMap(r.HoldOpen, c.HoldOpen)
	r.Groups, r.People = applyMap(r.Groups, c.Groups), applyMap(r.People, c.People)
}

// CloneRules returns a copy to which a RulesChange can be applied.
func CloneRules(r *access.Rules) *access.Rules {
	clone := *r
	clone.Schedules, clone.HoldOpen, clone.Groups, clone.People = maps.Clone(r.Schedules), maps.Clone(r.HoldOpen), maps.Clone(r.Groups), maps.Clone(r.People)
	return &clone
}

func diffMap[V any](before, after map[string]V) map[string]*V {
	diff := map[string]*V{}
	for key := range before {
		if _, stays := after[key]; !stays {
			diff[key] = nil
		}
	}
	for key, value := range after {
		if old, was := before[key]; !was || !sameStored(old, value) {
			diff[key] = new(value)
		}
	}
	return diff
}

// sameStored compares values as a file holds them, where an empty list may equal none.
func sameStored[V any](a, b V) bool {
	if reflect.DeepEqual(a, b) {
		return true
	}
	first, firstErr := json.Marshal(a)
	second, secondErr := json.Marshal(b)
	return firstErr == nil && secondErr == nil && bytes.Equal(first, second)
}

func applyMap[V any](entries map[string]V, diff map[string]*V) map[string]V {
	if entries == nil && len(diff) > 0 {
		entries = map[string]V{}
	}
	for key, value := range diff {
		if value == nil {
			delete(entries, key)
		} else {
			entries[key] = *value
		}
	}
	return entries
}

// Diff returns the change between two releases, less their versions and the
// revocations. It reports false if no change can lead from one to the other.
func Diff(before, after Contents) (Change, bool) {
	if before.ID == "" || before.Rules == nil || after.Rules == nil || !before.Gallery.Alike(after.Gallery) {
		return Change{}, false
	}
	c := Change{
		ID: after.ID, BaseID: before.ID, Rules: DiffRules(before.Rules, after.Rules),
		Follows: added(before.Follows, after.Follows, func(id string) string { return id }),
		Settled: added(before.Settled, after.Settled, func(s wire.SettledHand) [2]string { return [2]string{s.Person, s.ID} }),
	}
	old, next := before.Gallery.Hands(), after.Gallery.Hands()
	for len(old) > 0 || len(next) > 0 {
		switch {
		case len(old) > 0 && len(next) > 0 && old[0].Equal(next[0]):
			old, next = old[1:], next[1:]
		case len(next) == 0 || len(old) > 0 && cmp.Or(cmp.Compare(old[0].Person, next[0].Person), cmp.Compare(old[0].Label, next[0].Label)) <= 0:
			c.Drop, old = append(c.Drop, Ref(old[0])), old[1:]
		default:
			c.Put, c.Hands, next = append(c.Put, Ref(next[0])), append(c.Hands, next[0]), next[1:]
		}
	}
	return c, true
}

// added returns the values of after whose keys are not in before.
func added[V any, K comparable](before, after []V, key func(V) K) []V {
	known := make(map[K]bool, len(before))
	for _, value := range before {
		known[key(value)] = true
	}
	return slices.DeleteFunc(slices.Clone(after), func(value V) bool { return known[key(value)] })
}

// Since returns the entries of a list that a change must carry: those made after
// since, the version of its base's list, and those about the owners of the hands that it puts.
func Since(list wire.Revocations, since uint64, put []wire.HandRef) wire.Revocations {
	owners := map[string]bool{}
	for _, hand := range put {
		owners[hand.Person] = true
	}
	list.People = slices.DeleteFunc(slices.Clone(list.People), func(e wire.Revocation) bool { return e.Changed <= since && !owners[e.Person] })
	list.Hands = slices.DeleteFunc(slices.Clone(list.Hands), func(e wire.HandRemoval) bool { return e.Changed <= since && !owners[e.Person] })
	list.Cards = slices.DeleteFunc(slices.Clone(list.Cards), func(e wire.CardRevocation) bool { return e.Changed <= since })
	list.Lockdowns = slices.DeleteFunc(slices.Clone(list.Lockdowns), func(e wire.LockdownOrder) bool { return e.Changed <= since })
	return list
}

// Erase takes out of the change the hands that it must not put, and reports whether there were any.
func (c *Change) Erase(erased func(wire.HandRef) bool) bool {
	count := len(c.Put)
	c.Put = slices.DeleteFunc(slices.Clone(c.Put), erased)
	c.Hands = slices.DeleteFunc(slices.Clone(c.Hands), func(hand model.Hand) bool { return erased(Ref(hand)) })
	return len(c.Put) < count
}

// erases returns a test of whether the change's list erases a hand of a base
// whose list had the version madeAt. It is nil if the list erases nothing.
func (c Change) erases(madeAt uint64) func(person, label string) bool {
	if len(c.Revocations.Hands) == 0 && !slices.ContainsFunc(c.Revocations.People, func(e wire.Revocation) bool { return e.Erased > 0 }) {
		return nil
	}
	erasures := c.Revocations.Erasures()
	return func(person, label string) bool { return erasures.Covers(person, label, madeAt) }
}

// Apply turns the change's base into its release, in place. After an error the contents are of no use.
func (c *Contents) Apply(change Change) error {
	if c.ID != change.BaseID || c.Rules == nil {
		return fmt.Errorf("the change to release %d was made from another release than %q", change.Version, c.ID)
	}
	if erased := change.erases(c.Revocations.Version); erased != nil {
		for _, hand := range c.Gallery.Hands() {
			if erased(hand.Person, hand.Label) {
				c.Gallery.RemoveHand(hand.Person, hand.Label)
			}
		}
	}
	for _, hand := range change.Drop {
		c.Gallery.RemoveHand(hand.Person, hand.Hand)
	}
	// A base that was packed again may know of erasures that the change does not.
	c.Revocations = c.Revocations.Merge(change.Revocations)
	erasures := c.Revocations.Erasures()
	for _, hand := range change.Hands {
		if erasures.Covers(hand.Person, hand.Label, change.Revocations.Version) {
			continue
		}
		if err := c.Gallery.Put(hand); err != nil {
			return err
		}
	}
	change.Rules.Apply(c.Rules)
	c.ID, c.Follows, c.Settled = change.ID, append(c.Follows, change.Follows...), append(c.Settled, change.Settled...)
	return nil
}

// Weight is about the number of bytes that a file takes.
type Weight int

const (
	personWeight Weight = 64
	handWeight   Weight = 3 << 10
	// fileWeight stands for the cost of one more file: a request, a sync and a line in an index.
	fileWeight Weight = 32 << 10
	// maxWeight bounds the changes since a whole release, which makes them fewer than 128.
	maxWeight Weight = 4 << 20
)

// Weight returns that of the change. Long entries count for more than
// personWeight, so that changes within maxWeight are also within MaxChange.
func (c Change) Weight() Weight {
	text, _ := json.Marshal(c) // Encode reports a failure
	entries := Weight(len(c.Rules.People)+len(c.Drop)+len(c.Settled)) * personWeight
	return fileWeight + max(entries, Weight(len(text))/(MaxChange/maxWeight)) + Weight(len(c.Put))*handWeight
}

// Outweighs says that changes of this weight cost more than a whole release of so many people and hands.
func (w Weight) Outweighs(people, hands int) bool {
	return w > min(maxWeight, Weight(people)*personWeight+Weight(hands)*handWeight)
}
