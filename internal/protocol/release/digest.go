package release

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"slices"

	"veind/internal/access"
	"veind/internal/protocol/wire"
	"veind/model"
)

// Enforced is what a door enforces, or what its fleet means it to.
type Enforced struct {
	Rules *access.Rules
	// Limits are those given at the door that narrow the rules, by person.
	Limits map[string]access.Person
	// Hands are in the order of Gallery.Hands.
	Hands []model.Hand
	// Revoked are the people whom the fleet has revoked, in any order.
	Revoked []string
	// RevokedCards are in any order too.
	RevokedCards []access.Card
	Lockdown     bool
}

// Digest is the one computation of a digest, for door and manager alike. It
// leaves out the hands of people who are unlisted or revoked, which open nothing.
func (e Enforced) Digest() wire.Digest { return e.DigestWith(e.RulesDigest()) }

// RulesDigest is the part of Digest that reads every person.
func (e Enforced) RulesDigest() string {
	return hashJSON(struct {
		Rules  *access.Rules            `json:"rules"`
		Limits map[string]access.Person `json:"limits,omitempty"`
	}{e.Rules, e.Limits})
}

// DigestWith is Digest for a caller that has kept the RulesDigest.
func (e Enforced) DigestWith(rules string) wire.Digest {
	revoked := slices.Sorted(slices.Values(e.Revoked))
	var hands []wire.HandRef
	for _, hand := range e.Hands {
		if _, isRevoked := slices.BinarySearch(revoked, hand.Person); !isRevoked && e.lists(hand.Person) {
			hands = append(hands, Ref(hand))
		}
	}
	for _, card := range slices.Compact(slices.Sorted(slices.Values(e.RevokedCards))) {
		revoked = append(revoked, "\x00"+card.String()) // no ID has a control character
	}
	return wire.Digest{Rules: rules, Hands: hashJSON(hands), Revoked: hashJSON(revoked), Lockdown: e.Lockdown}
}

// Ref returns the name of an enrolment.
func Ref(hand model.Hand) wire.HandRef {
	return wire.HandRef{Person: hand.Person, Hand: hand.Label, Fingerprint: hand.Fingerprint()}
}

func (e Enforced) lists(person string) bool {
	if e.Rules == nil {
		return true
	}
	_, listed := e.Rules.People[person]
	return listed
}

func hashJSON[T any](value T) string {
	hash := sha256.New()
	_ = json.NewEncoder(hash).Encode(value) // it holds only text, and a hash takes every write
	return hex.EncodeToString(hash.Sum(nil))
}

// Digest is that of the release's Outline.
func (c Contents) Digest(current wire.Revocations) wire.Digest { return c.Outline().Digest(current) }
