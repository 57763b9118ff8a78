package store

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"slices"

	"veind/internal/access"
)

// withdrawal says how a card or PIN left a person. It stays in the denylist,
// so that no older file can bring the credential back.
type withdrawal string

const (
	// byCommand lasts until a command gives the person the same credential again.
	byCommand withdrawal = "command"
	// byRules also ends when new rules give it to them.
	byRules withdrawal = "rules"
)

// credentialKey holds only a digest of a PIN's hash, since the denylist is not encrypted.
func credentialKey(person string, c access.Credential) string {
	if c.Kind == access.CardKind {
		return person + "/" + c.Card.String()
	}
	return fmt.Sprintf("%s/pin %.8x", person, sha256.Sum256([]byte(c.PIN)))
}

// withdrawnFrom returns a test for the cards and PINs that this door has taken from a person.
func (d *denylist) withdrawnFrom(person string) func(access.Credential) bool {
	return func(c access.Credential) bool {
		return len(d.Withdrawn) > 0 && d.Withdrawn[credentialKey(person, c)] != ""
	}
}

func (d *denylist) withdraw(person string, credentials []access.Credential, how withdrawal) {
	for _, c := range credentials {
		if key := credentialKey(person, c); d.Withdrawn[key] != byCommand {
			d.Withdrawn[key] = how
		}
	}
}

// followRules notes the cards that a door's own rules have dropped or given.
func (d *denylist) followRules(before, after *access.Rules, records map[string]record) {
	for id, person := range before.People {
		if slices.Equal(person.Credentials(), after.People[id].Credentials()) {
			continue
		}
		alsoGiven := records[id].credentials().Credentials()
		person = person.Without(func(c access.Credential) bool { return slices.Contains(alsoGiven, c) })
		d.withdraw(id, missingFrom(after.People[id], person), byRules)
	}
	if len(d.Withdrawn) == 0 {
		return
	}
	for id, person := range after.People {
		for _, c := range person.Credentials() {
			if key := credentialKey(id, c); d.Withdrawn[key] == byRules {
				delete(d.Withdrawn, key)
			}
		}
	}
}

// missingFrom returns the cards and PINs of other that p lacks.
func missingFrom(p, other access.Person) []access.Credential {
	held := p.Credentials()
	return slices.DeleteFunc(other.Credentials(), func(c access.Credential) bool { return slices.Contains(held, c) })
}

// person returns all that holds for someone, less what this door has withdrawn.
func (v *service) person(id string, d *denylist) (person access.Person, listed bool) {
	person, listed = v.details(v.people[id].given(), id)
	return person.Without(d.withdrawnFrom(id)), listed
}

// indexCards finds everyone whom a record gives each card. The policy knows those of the rules.
func (v *service) indexCards() {
	v.cards = map[access.Card][]string{}
	if v.managed {
		return
	}
	for id, p := range v.people {
		for _, card := range p.credentials().Cards {
			v.cards[card] = append(v.cards[card], id)
		}
	}
}

// givenTo returns everyone whom the rules or a record give a card, withdrawn or not.
func (v *service) givenTo(card access.Card) []string {
	ids := slices.Clone(v.cards[card])
	if id, held := v.policy.CardHolder(card); held && !slices.Contains(ids, id) {
		ids = slices.Insert(ids, 0, id)
	}
	return ids
}

// holders returns those who have a card that was not withdrawn from them.
func (v *service) holders(card access.Card, d *denylist) []string {
	return slices.DeleteFunc(v.givenTo(card), func(id string) bool { return d.withdrawnFrom(id)(access.ByCard(card)[0]) })
}

// checkCardsFree refuses cards that someone else holds. Rules that are about to be replaced do not count.
func (v *service) checkCardsFree(id string, cards []access.Card, d *denylist, newRules bool) error {
	for _, card := range cards {
		for _, holder := range v.holders(card, d) {
			if holder != id && (!newRules || slices.Contains(v.people[holder].credentials().Cards, card)) {
				return &access.CardTakenError{Card: card, Holder: holder, Other: id}
			}
		}
	}
	return nil
}

// equipped returns everyone who has a hand or a card, in order.
func (v *service) equipped() []string {
	ids := slices.Collect(maps.Keys(v.hands))
	for _, holders := range v.cards {
		ids = append(ids, holders...)
	}
	for id, entry := range v.policy.Rules().People {
		if len(entry.Cards) > 0 {
			ids = append(ids, id)
		}
	}
	return sortedSet(ids)
}

// CardHolder returns whose card this is, or was until it was withdrawn; Decide
// says whether it opens. A card that two people have come by is nobody's.
func (s *Store) CardHolder(card access.Card) (person string, known bool) {
	v := s.service.Load()
	switch holders := v.holders(card, s.denylist.now()); {
	case len(holders) == 1:
		return holders[0], true
	case len(holders) == 0 && len(v.givenTo(card)) > 0:
		return v.givenTo(card)[0], true
	}
	return "", false
}

// Cards returns those of a person's cards that are neither revoked nor withdrawn.
func (s *Store) Cards(id string) []access.Card {
	d := s.denylist.now()
	person, _ := s.service.Load().person(id, d)
	return slices.DeleteFunc(person.Cards, d.List.CardRevoked)
}

// Give changes a person's details and gives them cards or PINs, in one step. It
// adds someone who is new. At a fleet's door it can only give back what the
// release holds and this door has withdrawn.
func (s *Store) Give(id string, change Change, give func(*access.Person) error) error {
	if err := s.lock(); err != nil {
		return err
	}
	defer s.unlock()
	v, d := s.edit(), s.denylist.now()
	p, rules, err := s.planDetails(v, id, change)
	if err != nil {
		return err
	}
	held, _ := v.person(id, d)
	wanted := access.Person{}.WithCredentialsOf(held)
	if err := give(&wanted); err != nil {
		return err
	}
	entry, listed := v.policy.Rules().People[id]
	gained := missingFrom(held, wanted)
	inEntry := func(c access.Credential) bool { return slices.Contains(entry.Credentials(), c) }
	if !v.managed && s.member == nil {
		p.Credentials = new(wanted.Without(func(c access.Credential) bool {
			return inEntry(c) && !slices.Contains(p.credentials().Credentials(), c)
		}))
	} else if !listed || slices.ContainsFunc(gained, func(c access.Credential) bool { return !inEntry(c) }) {
		return ErrManaged
	}
	if err := cmp.Or(v.policy.Rules().CheckPerson(wanted), v.checkCardsFree(id, wanted.Cards, d, false)); err != nil {
		return err
	}
	defer s.sweepOrWake()
	if err := s.save(v, p, rules); err != nil {
		return err
	}
	s.denylist.change(func(d *denylist) {
		d.withdraw(id, missingFrom(wanted, held), byCommand)
		for _, c := range gained {
			delete(d.Withdrawn, credentialKey(id, c))
		}
	})
	s.swap(v)
	return s.Sync()
}

// Withdraw is Remove for some of a person's cards and PINs.
func (s *Store) Withdraw(id string, credentials []access.Credential) error {
	s.denylist.change(func(d *denylist) { d.withdraw(id, credentials, byCommand) })
	return s.syncAndErase()
}

// checkRulesCards refuses rules that give out a card which a command gave to someone else.
func (v *service) checkRulesCards(rules *access.Rules, d *denylist) error {
	if rules == nil {
		return nil
	}
	var errs []error
	for id, entry := range rules.People {
		if !slices.ContainsFunc(entry.Cards, func(card access.Card) bool { return len(v.cards[card]) > 0 }) {
			continue
		}
		kept := entry.Without(func(c access.Credential) bool { return d.Withdrawn[credentialKey(id, c)] == byCommand })
		errs = append(errs, v.checkCardsFree(id, kept.Cards, d, true))
	}
	return errors.Join(errs...)
}
