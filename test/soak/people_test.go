//go:build long

package soak

import (
	"fmt"

	"veind/internal/access"
	"veind/internal/protocol/wire"
)

const (
	cardholders = 3
	firstCard   = 1000
	duressPIN   = "999999"
	// confirmed has the API wait for the door, and answer 200 only if that has obeyed.
	confirmed = "?wait=30"
)

// cardholder returns the nth person who has a card and a PIN, as they come to the reader.
func cardholder(n int) visitor {
	return visitor{person: fmt.Sprint("holder", n), card: uint64(firstCard + n), keys: fmt.Sprint(493000+n, "#"), sure: true}
}

// refused returns the same presentation, which must not open the door.
func (v visitor) refused(reason string) visitor {
	v.person, v.sure, v.denial = "", false, reason
	return v
}

func (v visitor) typing(pin string) visitor {
	v.keys = pin + "#"
	return v
}

func (s *soak) hire(v visitor) {
	s.server.call("POST /people", fmt.Sprintf(`{"id":%q}`, v.person))
	s.server.call("POST /people/"+v.person+"/cards", fmt.Sprintf(`{"card":"%d"}`, v.card))
	s.setPIN(v)
}

// setPIN waits until the door has the change, and all before it.
func (s *soak) setPIN(v visitor) {
	s.server.call("PUT /people/"+v.person+"/pin", fmt.Sprintf(`{"pin":%q,"duress_pin":%q}`, v.keys[:len(v.keys)-1], duressPIN))
	s.server.awaitDoor()
}

// useReader is the next turn at the reader. Every cardholder is right twice
// for each time that they are wrong, so that none is locked out.
func (s *soak) useReader() {
	v := cardholder(s.readerTurns % cardholders)
	turns := []visitor{
		v, v.typing("123456").refused(wire.DeniedWrongPIN), v.typing(duressPIN),
		{card: 1<<20 + uint64(s.readerTurns), denial: wire.DeniedUnknownCard},
	}
	s.try(turns[s.readerTurns%len(turns)])
	s.readerTurns++
}

// comeAndGo takes a new person through their time at the site. Each change
// must be in force at the door by the time that the server says so.
func (s *soak) comeAndGo() {
	const firstPerson = residents + strangers // among generated people
	s.newcomers++
	card := cardholder(cardholders + s.newcomers)
	shot := func(n int) string { return s.draw(firstPerson+s.newcomers, n) }
	hand := visitor{image: shot(shotsEach), person: card.person, sure: true}
	showHand := func(v visitor) {
		must(s.t, s.show(v))
		s.awaitDecisions()
	}

	s.during(func() {
		showHand(hand.refused(wire.DeniedNoMatch))
		s.try(visitor{card: card.card, denial: wire.DeniedUnknownCard})
		s.hire(card)
		s.try(card)
	})
	s.server.enrol(card.person, func(n int) { must(s.t, s.place(shot(n))) }) // it needs the camera to itself
	s.during(func() {
		s.server.awaitDoor()
		showHand(hand)

		old := card
		card = card.typing("271828")
		s.setPIN(card)
		s.try(old.refused(wire.DeniedWrongPIN))
		s.try(card)

		s.server.call(fmt.Sprint("POST /cards/", card.card, "/revoke", confirmed), "")
		s.try(card.refused(string(access.CardRevoked)))
		showHand(hand)

		s.server.call("POST /people/"+card.person+"/erase"+confirmed, "")
		showHand(hand.refused(""))
	})
}
