package releases

import (
	"maps"
	"slices"
	"strings"

	"veind/internal/access"
	"veind/internal/fleet/roster"
	"veind/internal/protocol/release"
	"veind/internal/protocol/wire"
	"veind/model"
)

// Summary is what a release changes, and what in it deserves a second look. Where
// only a change was made from the database, it looks only at the people who changed.
type Summary struct {
	Version uint64 `json:"version"`
	// File is empty after a dry run.
	File   string `json:"file,omitempty"`
	People int    `json:"people"`
	Hands  int    `json:"hands"`

	Added   []string        `json:"added"`
	Changed []roster.Change `json:"changed"`
	Removed []string        `json:"removed"`
	// RulesChanged is about groups, schedules and all else but the people.
	RulesChanged bool      `json:"rules_changed"`
	Collected    []Arrival `json:"collected"`

	RowsWithoutHands []string `json:"rows_without_hands"`
	HandsWithoutRows []string `json:"hands_without_rows"`
	// DuressUnknown have hands, but none with the label of their duress hand.
	DuressUnknown []string `json:"duress_unknown"`
	// Revoked have a row, and stay out all the same.
	Revoked []string `json:"revoked"`
	// UnknownDoors are named by a row or a rule, and are not in the fleet.
	UnknownDoors []string `json:"unknown_doors"`
	// LeftAlone were added by hand, and stay although the roster lacks them.
	LeftAlone []string `json:"left_alone"`
	// LeftOut have a hand in the model that was erased or removed.
	LeftOut []string `json:"left_out"`
}

func (b *build) summarise() Summary {
	before, next := b.before, b.next
	s := Summary{
		Version: b.entry.Version, People: b.entry.People, Hands: b.entry.Hands, Collected: b.arrivals,
		RulesChanged: !sameBesidesPeople(*before.Rules, *next.Rules), UnknownDoors: b.unknownDoors(next.Rules),
		LeftAlone: b.plan.LeftAlone, LeftOut: slices.Compact(b.leftOut),
	}
	oldHands, newHands := b.oldHands, b.newHands
	for _, id := range slices.Sorted(maps.Keys(next.Rules.People)) {
		old, known := before.Rules.People[id]
		what := old.Differences(next.Rules.People[id])
		if !slices.Equal(oldHands[id], newHands[id]) {
			what = append(what, "hands")
		}
		if !known {
			s.Added = append(s.Added, id)
		} else if len(what) > 0 {
			s.Changed = append(s.Changed, roster.Change{Person: id, What: what})
		}
		duress := next.Rules.People[id].DuressHand
		if len(newHands[id]) == 0 && len(next.Rules.People[id].Cards) == 0 {
			s.RowsWithoutHands = append(s.RowsWithoutHands, id)
		} else if duress != "" && !slices.ContainsFunc(newHands[id], func(h wire.HandRef) bool { return strings.EqualFold(h.Hand, duress) }) {
			s.DuressUnknown = append(s.DuressUnknown, id)
		}
		if b.state.Standing(id).Revoked {
			s.Revoked = append(s.Revoked, id)
		}
	}
	s.Removed = missingFrom(next.Rules.People, before.Rules.People)
	s.HandsWithoutRows = missingFrom(next.Rules.People, newHands)
	return s
}

// missingFrom returns, in order, the IDs in others that people lacks.
func missingFrom[V any](people map[string]access.Person, others map[string]V) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(others)), func(id string) bool {
		_, listed := people[id]
		return listed
	})
}

func sameBesidesPeople(a, b access.Rules) bool {
	a.People, b.People = nil, nil
	return release.RulesDigest(&a) == release.RulesDigest(&b)
}

// covers says whether the build has read a person.
func (b *build) covers(person string) bool { return b.part == nil || b.part[person] }

// handsByPerson names the hands of the people whom the build covers.
func (b *build) handsByPerson(gallery *model.Gallery) map[string][]wire.HandRef {
	hands := map[string][]wire.HandRef{}
	for _, hand := range gallery.Hands() {
		if b.covers(hand.Person) {
			hands[hand.Person] = append(hands[hand.Person], release.Ref(hand))
		}
	}
	return hands
}

func (b *build) unknownDoors(rules *access.Rules) []string {
	named := slices.Collect(maps.Keys(rules.HoldOpen))
	for _, group := range rules.Groups {
		named = append(named, group.Doors...)
	}
	for _, person := range rules.People {
		named = append(named, person.Doors...)
	}
	slices.Sort(named)
	doors := b.state.DoorNames()
	return slices.DeleteFunc(slices.Compact(named), func(name string) bool { return containsFold(doors, name) })
}
