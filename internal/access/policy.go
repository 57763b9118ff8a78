package access

import (
	"cmp"
	"slices"
	"strings"
	"time"
)

// Policy is the rules as they apply to one door.
type Policy struct {
	rules   *Rules
	open    bool // there are no rules, so nobody need be listed
	door    string
	zone    *time.Location
	holders map[Card]string
	// periods has the schedules that are named or that groups have, so that a list of people parses each once.
	periods map[Schedule][]period
}

// NewPolicy applies rules to a door. With nil rules, everyone enrolled may enter
// within their own limits. The rules must not change afterwards.
func NewPolicy(rules *Rules, door string) (*Policy, error) {
	policy := &Policy{rules: rules, open: rules == nil, door: door}
	if rules == nil {
		policy.rules = new(Rules)
	}
	var err error
	if policy.holders, err = policy.rules.validate(); err != nil {
		return nil, err
	}
	policy.periods = map[Schedule][]period{}
	for name := range policy.rules.Schedules {
		policy.periods[Schedule(name)], _ = policy.rules.periods(Schedule(name)) // Validate has parsed it
	}
	for _, group := range policy.rules.Groups {
		policy.periods[group.Schedule], _ = policy.rules.periods(group.Schedule) // it fails only for one that is no limit
	}
	policy.zone, err = policy.rules.Zone()
	return policy, err
}

// AtDoor returns the same rules as they apply to another door.
func (p Policy) AtDoor(door string) *Policy {
	p.door = door
	return &p
}

// Rules returns the rules, which are empty if there are none.
func (p *Policy) Rules() *Rules { return p.rules }

// CardHolder returns the person to whom the rules give a card.
func (p *Policy) CardHolder(card Card) (id string, held bool) {
	id, held = p.holders[card]
	return id, held
}

// Zone returns the time zone in which schedules and dates are read.
func (p *Policy) Zone() *time.Location { return p.zone }

// Person returns someone's details, and whether the rules have an entry for
// them. An entry overrules what was given at the door, but keeps a time limit
// or duress hand that it does not mention, whose loss nobody would notice.
// Cards from both places hold.
func (p *Policy) Person(id string, given *Person) (person Person, listed bool) {
	person, listed = p.rules.People[id]
	switch {
	case given == nil:
	case !listed:
		person = *given
	default:
		person.Schedule = cmp.Or(person.Schedule, given.Schedule)
		person.ValidFrom = cmp.Or(person.ValidFrom, given.ValidFrom)
		person.ValidUntil = cmp.Or(person.ValidUntil, given.ValidUntil)
		person.DuressHand = cmp.Or(person.DuressHand, given.DuressHand)
		person.PIN, person.DuressPIN = cmp.Or(given.PIN, person.PIN), cmp.Or(given.DuressPIN, person.DuressPIN)
		for _, card := range given.Cards {
			if !slices.Contains(person.Cards, card) {
				person.Cards = append(slices.Clip(person.Cards), card)
			}
		}
	}
	return person, listed
}

// HoldOpen says whether the door is scheduled to stand unlocked. It never is
// while the clock is not trusted.
func (p *Policy) HoldOpen(now time.Time, clockTrusted bool) bool {
	schedule, ok := lookUp(p.rules.HoldOpen, p.door)
	return ok && clockTrusted && p.covers(schedule, p.moment(now))
}

// deny returns why a listed person may not enter, or nothing if they may.
func (p *Policy) deny(person Person, now moment, clockTrusted bool) Reason {
	permits := p.permits(person)
	if len(permits) == 0 {
		return WrongDoor
	}
	byDates := person.checkDates(now.time)
	anyTime := slices.ContainsFunc(permits, Schedule.unlimited)
	switch {
	case anyTime && person.Schedule.unlimited() && person.ValidFrom == "" && person.ValidUntil == "":
		return ""
	case !clockTrusted:
		return ClockUntrusted
	case byDates != "":
		return byDates
	case !person.Schedule.unlimited() && !p.covers(person.Schedule, now),
		!anyTime && !slices.ContainsFunc(permits, func(s Schedule) bool { return p.covers(s, now) }):
		return OutsideSchedule
	}
	return ""
}

// permits returns a schedule for each way in which the person may use this door.
func (p *Policy) permits(person Person) []Schedule {
	if !p.among(person.Doors) {
		return nil
	}
	// Where the rules have groups, someone given neither group nor door was overlooked.
	if p.open || len(person.Groups) == 0 && (len(person.Doors) > 0 || len(p.rules.Groups) == 0) {
		return []Schedule{""}
	}
	var permits []Schedule
	for _, name := range person.Groups {
		if group, ok := lookUp(p.rules.Groups, name); ok && p.among(group.Doors) {
			permits = append(permits, group.Schedule)
		}
	}
	return permits
}

// among says whether a list takes in this door. A list left out takes in every
// door, and an empty one none.
func (p *Policy) among(doors []string) bool {
	return doors == nil || slices.ContainsFunc(doors, func(door string) bool { return strings.EqualFold(door, p.door) })
}

// covers is false for a schedule that later rules no longer define.
func (p *Policy) covers(s Schedule, now moment) bool {
	periods, parsed := p.periods[s]
	if !parsed {
		periods, _ = p.rules.periods(s)
	}
	return slices.ContainsFunc(periods, now.within)
}

func (p *Policy) moment(t time.Time) moment {
	return momentOf(t.In(p.zone), p.rules.Holidays)
}
