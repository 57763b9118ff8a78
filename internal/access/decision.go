package access

import (
	"cmp"
	"slices"
	"strings"
	"time"
)

// Request asks whether a person may enter at a certain time.
type Request struct {
	Person string
	// Credentials is empty to ask about the person, whatever they would present.
	Credentials  []Credential
	Time         time.Time
	ClockTrusted bool
	// With is someone else who asks at the same time. Both must be allowed.
	With string
}

// State is what a door holds besides its rules, as far as it bears on one
// request. For a door that holds only its fleet's release, Lockdown and Removed
// are all there is to set.
type State struct {
	// Unavailable says that something which may keep this person out cannot be read.
	Unavailable bool
	Lockdown    bool
	// Removed says that the person, or a credential in the request, was removed or revoked.
	Removed bool
	// Unknown says that a credential in the request is not one that the door holds.
	Unknown bool
	// Managed says that the rules are a fleet's, which Local can only narrow.
	Managed bool
	// Enrolled says that the door has a credential or details of the person.
	Enrolled bool
	// Local holds the details that were given at the door, if any.
	Local *Person
	// CardRevoked says that a card in the request was revoked or removed.
	CardRevoked bool
	// Accept and TwoPeople are the door's settings. They bear only on a request with credentials.
	Accept    Methods
	TwoPeople bool
}

// Decision is the answer to a Request. The zero Decision denies.
type Decision struct {
	Allowed bool   `json:"allowed"`
	Reason  Reason `json:"reason,omitempty"`
	// Duress asks for a silent alarm, whether or not the door opens.
	Duress bool `json:"duress,omitempty"`
	// Name is the person's name, if they have one besides their ID.
	Name string `json:"name,omitempty"`
}

// Decide is the one function that says who may enter. The door calls it for
// each credential, and so does everything that predicts what a door would do.
func (p *Policy) Decide(r Request, s State) Decision {
	person, listed := p.Person(r.Person, s.Local)
	entry := person // at a fleet's door, the person as the fleet has them; both must allow
	if s.Managed {
		person, _ = p.Narrowed(r.Person, s.Local)
		entry = p.rules.People[r.Person]
	}
	var reason Reason
	switch {
	case s.Unavailable:
		reason = Unavailable
	case s.Removed:
		reason = Removed
	case s.CardRevoked:
		reason = CardRevoked
	case s.Lockdown:
		reason = Lockdown
	case s.Unknown, !r.heldBy(person), !listed && !p.admitsUnlisted(person, s):
		reason = Unlisted
	default:
		now := p.moment(r.Time)
		if s.Managed {
			reason = p.deny(entry, now, r.ClockTrusted)
		}
		reason = cmp.Or(reason, p.deny(person, now, r.ClockTrusted), r.lacks(s))
	}
	return Decision{Allowed: reason == "", Reason: reason, Duress: r.underDuress(person) || r.underDuress(entry), Name: person.Name}
}

// admitsUnlisted says whether someone with no entry in the rules can enter at all.
func (p *Policy) admitsUnlisted(person Person, s State) bool {
	return s.Enrolled && !s.Managed && (p.open || len(person.Groups) > 0)
}

func (r Request) heldBy(person Person) bool {
	return !slices.ContainsFunc(r.Credentials, func(c Credential) bool { return !person.holds(c) })
}

// lacks returns what the door asks for beyond these credentials, or nothing.
func (r Request) lacks(s State) Reason {
	switch shown := MethodOf(r.Credentials); {
	case len(r.Credentials) == 0:
	case s.Accept.Awaits(shown):
		return NoSecondFactor
	case !s.Accept.Has(shown):
		return NotAccepted
	case s.TwoPeople && (r.With == "" || r.With == r.Person):
		return NoSecondPerson
	}
	return ""
}

func (r Request) underDuress(person Person) bool {
	return slices.ContainsFunc(r.Credentials, func(c Credential) bool {
		return c.Kind == Hand && person.DuressHand != "" && strings.EqualFold(c.Label, person.DuressHand) ||
			c.Kind == PINKind && person.DuressPIN != "" && c.PIN == person.DuressPIN
	})
}

// Reason says why a person is denied. Its text goes into events.
type Reason string

// The reasons, in the order in which they are checked.
const (
	Unavailable     Reason = "roster_unavailable"
	Removed         Reason = "removed"
	CardRevoked     Reason = "card_revoked"
	Lockdown        Reason = "lockdown"
	Unlisted        Reason = "unlisted"
	WrongDoor       Reason = "wrong_door"
	ClockUntrusted  Reason = "clock_untrusted"
	NotYetValid     Reason = "not_yet_valid"
	Expired         Reason = "expired"
	OutsideSchedule Reason = "outside_schedule"
	NoSecondFactor  Reason = "second_factor_missing"
	NotAccepted     Reason = "credential_not_accepted"
	NoSecondPerson  Reason = "second_person_missing"
)

// Explain says the reason in words.
func (r Reason) Explain() string {
	return map[Reason]string{
		Unavailable:     "a fault keeps the door from telling who may enter",
		Removed:         "this person was removed",
		Lockdown:        "the door is in lockdown",
		Unlisted:        "the access rules do not list this person",
		WrongDoor:       "none of this person's groups or doors covers this door",
		ClockUntrusted:  "this person has time limits and the clock is not trusted",
		NotYetValid:     "this person's access has not begun",
		Expired:         "this person's access has ended",
		OutsideSchedule: "this person's schedule does not cover this time",
		CardRevoked:     "this card was revoked",
		NoSecondFactor:  "this door asks for a second factor",
		NotAccepted:     "this door does not accept this kind of credential",
		NoSecondPerson:  "this door opens only for two people together",
	}[r]
}
