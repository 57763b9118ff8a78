package technician

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"veind/internal/access"
	"veind/internal/control"
	"veind/internal/control/server"
	"veind/internal/enrol"
	"veind/internal/roster"
	"veind/internal/wire"
)

// find looks a person up by ID. An accent may be typed as one character or as two.
func (h handlers) find(id string) (roster.Entry, error) {
	if entry, ok := h.roster.Person(id); ok {
		return entry, nil
	}
	id = norm.NFC.String(id)
	advice := "'veinctl people list' shows everyone"
	for _, entry := range h.roster.People() {
		known := norm.NFC.String(entry.ID)
		if known == id {
			return entry, nil
		}
		if strings.EqualFold(known, strings.TrimSpace(id)) || id != "" && strings.EqualFold(entry.Details.Name, id) {
			advice = fmt.Sprintf("did you mean %q?", entry.ID)
		}
	}
	return roster.Entry{}, control.Errorf(control.NotFound, "nobody has the ID %q: %s", id, advice)
}

func (h handlers) describer() func(roster.Entry) control.Person {
	now, trusted := h.Clock.Read()
	return func(entry roster.Entry) control.Person {
		person := control.Person{
			ID: entry.ID, Person: entry.Details, Hands: []control.Hand{},
			Managed: entry.Managed, Removed: entry.Removed, Revoked: entry.Revoked,
			Denied: h.roster.Decide(entry.ID, "", now, trusted).Reason,
		}
		for _, hand := range entry.Hands {
			person.Hands = append(person.Hands, control.Hand{Label: hand.Label, Images: hand.Images(), Local: slices.ContainsFunc(entry.Local, hand.Equal)})
		}
		return person
	}
}

// describe returns a person as they are now.
func (h handlers) describe(id string) control.Person {
	entry, _ := h.roster.Person(id)
	return h.describer()(entry)
}

func (h handlers) listPeople(*server.Call, control.None) ([]control.Person, error) {
	entries, describe := h.roster.People(), h.describer()
	people := make([]control.Person, len(entries))
	for i, entry := range entries {
		people[i] = describe(entry)
	}
	return people, nil
}

func (h handlers) showPerson(_ *server.Call, id string) (control.Person, error) {
	entry, err := h.find(id)
	return h.describer()(entry), err
}

func (h handlers) setPerson(call *server.Call, change control.Change) (control.Person, error) {
	entry, err := h.find(change.Person)
	if err != nil {
		return control.Person{}, err
	}
	details := change.Apply(entry.Details)
	if err := enrol.Explain(entry.ID, h.roster.CheckChange(entry.ID, &details)); err != nil {
		return control.Person{}, err
	}
	isDuress := func(hand control.Hand) bool { return strings.EqualFold(hand.Label, details.DuressHand) }
	if change.DuressHand != nil && details.DuressHand != "" && !slices.ContainsFunc(h.describer()(entry).Hands, isDuress) {
		return control.Person{}, control.Errorf(control.NotFound, "%q has no hand %q: 'veinctl people show' gives the labels", entry.ID, details.DuressHand)
	}
	if err := h.roster.SetDetails(entry.ID, details); err != nil {
		return control.Person{}, fmt.Errorf("nothing was changed: %w", err)
	}
	h.record(call, wire.Event{Type: wire.EventPersonChanged, Person: entry.ID, Name: details.Name, Detail: details.Limits()})
	return h.describe(entry.ID), nil
}

func (h handlers) remove(call *server.Call, id string) (control.Removal, error) {
	entry, unknown := h.find(id)
	if unknown == nil {
		id = entry.ID
	} else if !h.roster.Status().Incomplete || access.CheckName(id) != nil {
		return control.Removal{}, unknown
	}
	err := h.roster.Remove(id) // in force even after an error
	h.record(call, wire.Event{Type: wire.EventRemoved, Person: id})
	switch {
	case err != nil:
		return control.Removal{}, fmt.Errorf("%w\nA restart would undo the removal: mend the disk, and run this again", err)
	case unknown != nil:
		return control.Removal{}, fmt.Errorf("%w\nThe ID is barred all the same, in case it is in a file that cannot be read", unknown)
	}
	return control.Removal{Person: id, Copies: append([]string{}, h.roster.Copies(id)...)}, nil
}

func (h handlers) reinstate(call *server.Call, id string) (control.Person, error) {
	entry, err := h.find(id)
	switch {
	case err != nil:
		return control.Person{}, err
	case !entry.Removed && entry.Revoked:
		return control.Person{}, control.Errorf(control.Refused, "the fleet revoked %q, and only 'veinctl fleet reinstate' undoes that", entry.ID)
	case !entry.Removed:
		return h.describe(entry.ID), nil
	}
	err = h.roster.Reinstate(entry.ID)
	person := h.describe(entry.ID)
	if !person.Removed {
		h.record(call, wire.Event{Type: wire.EventReinstated, Person: entry.ID})
	}
	return person, err
}

func (h handlers) enrol(call *server.Call, request control.EnrolRequest) (control.Enrolment, error) {
	// Only an ID with accents has two spellings, and the search takes a while among thousands.
	if id := request.Person; norm.NFC.String(id) != norm.NFD.String(id) {
		if entry, err := h.find(id); err == nil {
			request.Person = entry.ID
		}
	}
	defer h.sync()
	return h.Desk.Enrol(call.Context(), request, call.User, call.Note)
}

func (h handlers) test(call *server.Call, _ control.None) (control.Trial, error) {
	return h.Desk.Test(call.Context(), call.User, call.Note)
}

func (h handlers) showRules(*server.Call, control.None) (*access.Rules, error) {
	return h.roster.Rules(), nil
}

func (h handlers) setRules(call *server.Call, rules *access.Rules) ([]control.Person, error) {
	if err := h.roster.SetRules(rules); errors.Is(err, roster.ErrManaged) {
		return nil, control.Errorf(control.Refused, "%v", err)
	} else if err != nil {
		return nil, err
	}
	detail := "cleared"
	if rules != nil {
		detail = rules.Summary()
	}
	h.record(call, wire.Event{Type: wire.EventRulesChanged, Detail: detail})
	people, err := h.listPeople(call, control.None{})
	return slices.DeleteFunc(people, func(p control.Person) bool {
		return len(p.Hands) == 0 || p.Denied != access.Unlisted && p.Denied != access.WrongDoor
	}), err
}
