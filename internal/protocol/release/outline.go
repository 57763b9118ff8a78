package release

import (
	"cmp"
	"maps"
	"slices"

	"veind/internal/access"
	"veind/internal/protocol/wire"
)

// Outline is as much of a release as a digest needs. It holds no template.
type Outline struct {
	// Rules is the digest of the rules.
	Rules string `json:"rules"`
	// Hands are those of listed people, and Unlisted the rest, both in the gallery's order.
	Hands    []wire.HandRef `json:"hands"`
	Unlisted []wire.HandRef `json:"unlisted"`
	// ListVersion is that of the revocation list in the release.
	ListVersion uint64 `json:"list_version"`
}

// RulesDigest returns the part of a digest that stands for a release's rules.
func RulesDigest(rules *access.Rules) string { return Enforced{Rules: rules}.Digest().Rules }

// Outline returns the outline of a release. The zero Contents stands for no release.
func (c Contents) Outline() Outline {
	o := Outline{Rules: RulesDigest(c.Rules), ListVersion: c.Revocations.Version}
	if c.Gallery == nil {
		return o
	}
	for _, hand := range c.Gallery.Hands() {
		if (Enforced{Rules: c.Rules}).lists(hand.Person) {
			o.Hands = append(o.Hands, Ref(hand))
		} else {
			o.Unlisted = append(o.Unlisted, Ref(hand))
		}
	}
	return o
}

// After returns the outline of the release that the changes lead to, less its
// Rules. Each must have among its People the owners of the hands that it puts.
func (o Outline) After(changes ...Change) Outline {
	if len(changes) == 0 {
		return o
	}
	listed := map[string]bool{}
	for _, hand := range o.Hands {
		listed[hand.Person] = true
	}
	for _, c := range changes {
		for id, person := range c.Rules.People {
			listed[id] = person != nil
		}
	}
	next := Outline{ListVersion: changes[len(changes)-1].Revocations.Version}
	for _, hand := range HandsAfter(slices.Concat(o.Hands, o.Unlisted), o.ListVersion, changes) {
		if listed[hand.Person] {
			next.Hands = append(next.Hands, hand)
		} else {
			next.Unlisted = append(next.Unlisted, hand)
		}
	}
	return next
}

// HandsAfter is Contents.Apply for the names of a release's hands, where madeAt
// is the version of its list. The result is in the gallery's order.
func HandsAfter(hands []wire.HandRef, madeAt uint64, changes []Change) []wire.HandRef {
	held := make(map[wire.HandRef]bool, len(hands))
	for _, hand := range hands {
		held[hand] = true
	}
	for _, c := range changes {
		if erased := c.erases(madeAt); erased != nil {
			maps.DeleteFunc(held, func(hand wire.HandRef, _ bool) bool { return erased(hand.Person, hand.Hand) })
		}
		for _, hand := range c.Drop {
			delete(held, hand)
		}
		for _, hand := range c.Put {
			held[hand] = true
		}
		madeAt = c.Revocations.Version
	}
	return slices.SortedFunc(maps.Keys(held), func(a, b wire.HandRef) int {
		return cmp.Or(cmp.Compare(a.Person, b.Person), cmp.Compare(a.Hand, b.Hand))
	})
}

// Digest returns what a door reports when it enforces just this release and
// the current list. Lockdown differs by door, and is for the caller to set.
func (o Outline) Digest(current wire.Revocations) wire.Digest {
	enforced := Enforced{RevokedCards: current.RevokedCards()}
	for _, entry := range current.People {
		if entry.Revoked {
			enforced.Revoked = append(enforced.Revoked, entry.Person)
		}
	}
	var hands []wire.HandRef
	erasures := current.Erasures()
	for _, hand := range o.Hands {
		if !erasures.Revoked(hand.Person) && !erasures.Covers(hand.Person, hand.Hand, o.ListVersion) {
			hands = append(hands, hand)
		}
	}
	digest := enforced.Digest()
	digest.Rules, digest.Hands = o.Rules, hashJSON(hands)
	return digest
}
