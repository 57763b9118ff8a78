package technician

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"veind/internal/access"
	"veind/internal/protocol/control"
	"veind/internal/protocol/wire"
	"veind/internal/terminal/enrol"
	"veind/internal/terminal/socket"
	"veind/internal/terminal/store"
	"veind/model"
)

// lookUp finds a person by ID, in which an accent may be typed as one character
// or as two. Failing that, it returns one whose ID only looks the same.
func (p Parts) lookUp(id string) (entry store.Entry, exact bool) {
	if entry, ok := p.Store.Person(id); ok {
		return entry, true
	}
	id = norm.NFC.String(id)
	for _, other := range p.Store.IDs() {
		known := norm.NFC.String(other)
		if strings.EqualFold(strings.TrimSpace(known), strings.TrimSpace(id)) && !exact {
			entry, _ = p.Store.Person(other)
			exact = known == id
		}
	}
	return entry, exact
}

// find is lookUp with advice for an ID that nobody has.
func (h handlers) find(id string) (store.Entry, error) {
	entry, exact := h.lookUp(id)
	if exact {
		return entry, nil
	}
	if entry.ID == "" && id != "" {
		entry.ID = h.Store.Named(id)
	}
	advice := "'veinctl people list' shows everyone"
	if entry.ID != "" {
		advice = fmt.Sprintf("did you mean %q?", entry.ID)
	}
	return store.Entry{}, control.Errorf(control.NotFound, "nobody has the ID %q: %s", id, advice)
}

func (h handlers) describer() func(store.Entry) control.Person {
	now, trusted := h.Clock.Read()
	return func(entry store.Entry) control.Person {
		person := control.Person{
			ID: entry.ID, Person: entry.Details.Redacted(), Hands: []control.Hand{},
			Managed: entry.Managed, Removed: entry.Removed, Revoked: entry.Revoked,
			Denied: h.denial(entry, access.Request{Person: entry.ID, Time: now, ClockTrusted: trusted}),
		}
		person.RevokedCards = slices.DeleteFunc(slices.Clone(person.Cards), func(card access.Card) bool { return !h.Store.Revocations().CardRevoked(card) })
		for _, hand := range entry.Hands {
			person.Hands = append(person.Hands, control.Hand{Label: hand.Label, Images: hand.Images(), Local: slices.ContainsFunc(entry.Local, hand.Equal)})
		}
		return person
	}
}

// describe returns a person as they are now.
func (h handlers) describe(id string) control.Person {
	entry, _ := h.Store.Person(id)
	return h.describer()(entry)
}

func (h handlers) listPeople(*socket.Call, control.None) ([]control.Person, error) {
	people, describe := []control.Person{}, h.describer()
	for entry := range h.Store.People() {
		people = append(people, describe(entry))
	}
	return people, nil
}

func (h handlers) showPerson(_ *socket.Call, id string) (control.Person, error) {
	entry, err := h.find(id)
	return h.describer()(entry), err
}

func (h handlers) setPerson(call *socket.Call, change control.Change) (control.Person, error) {
	entry, err := h.find(change.Person)
	if err != nil {
		return control.Person{}, err
	}
	if err := h.checkChange(entry, change); err != nil {
		return control.Person{}, err
	}
	if err := h.Store.SetDetails(entry.ID, change.Apply); errors.Is(err, store.ErrManaged) {
		return control.Person{}, enrol.Explain(entry.ID, err)
	} else if err != nil {
		return control.Person{}, fmt.Errorf("nothing was changed: %w", err)
	}
	person := h.describe(entry.ID)
	h.record(call, wire.Event{
		Type: wire.EventPersonChanged, Person: person.ID, Name: person.Name, Detail: person.Limits(),
		Before: entry.Details.Limits(), OldName: entry.Details.NameUnless(person.Name),
	})
	return person, nil
}

func (h handlers) checkChange(entry store.Entry, change control.Change) error {
	if err := enrol.Explain(entry.ID, h.Store.CheckChange(entry.ID, change.Apply)); err != nil {
		return err
	}
	if label := change.DuressHand; label != nil && *label != "" && !hasHand(entry.Hands, *label) {
		return noSuchHand(entry.ID, *label)
	}
	return nil
}

func (h handlers) remove(call *socket.Call, id string) (control.Removal, error) {
	entry, unknown := h.find(id)
	if unknown == nil {
		id = entry.ID
	} else if !h.Store.Status().Incomplete || access.CheckName(id) != nil {
		return control.Removal{}, unknown
	}
	err := h.Store.Remove(id) // in force even after an error
	h.record(call, wire.Event{Type: wire.EventRemoved, Person: id})
	switch {
	case err != nil:
		return control.Removal{}, fmt.Errorf("%w\nA restart would undo the removal: repair the disk, and run this again", err)
	case unknown != nil:
		return control.Removal{}, fmt.Errorf("%w\nThe ID is barred all the same, in case it is in a file that cannot be read", unknown)
	}
	return control.Removal{Person: id, Copies: append([]string{}, h.Store.Copies(id)...)}, nil
}

func (h handlers) removeHand(call *socket.Call, hand control.HandName) (control.Person, error) {
	entry, err := h.find(hand.Person)
	if err != nil {
		return control.Person{}, err
	}
	if !hasHand(slices.Concat(entry.Hands, entry.Local), hand.Label) {
		return control.Person{}, noSuchHand(entry.ID, hand.Label)
	}
	err = h.Store.RemoveHand(entry.ID, hand.Label) // in force even after an error
	h.record(call, wire.Event{Type: wire.EventRemoved, Person: entry.ID, Hand: hand.Label})
	if err != nil {
		return control.Person{}, fmt.Errorf("%w\nA restart would undo the removal: repair the disk first", err)
	}
	return h.describe(entry.ID), nil
}

func hasHand(hands []model.Hand, label string) bool {
	return slices.ContainsFunc(hands, func(hand model.Hand) bool { return strings.EqualFold(hand.Label, label) })
}

func noSuchHand(id, label string) error {
	return control.Errorf(control.NotFound, "%q has no hand %q: 'veinctl people show' gives the labels", id, label)
}

func (h handlers) reinstate(call *socket.Call, id string) (control.Person, error) {
	entry, err := h.find(id)
	switch {
	case err != nil:
		return control.Person{}, err
	case !entry.Removed && entry.Revoked:
		return control.Person{}, control.Errorf(control.Refused, "the fleet revoked %q, and only 'veinctl fleet reinstate' undoes that", entry.ID)
	case !entry.Removed:
		return h.describe(entry.ID), nil
	}
	err = h.Store.Reinstate(entry.ID)
	person := h.describe(entry.ID)
	if !person.Removed {
		h.record(call, wire.Event{Type: wire.EventReinstated, Person: entry.ID})
	}
	return person, err
}

func (h handlers) enrol(call *socket.Call, request control.EnrolRequest) (control.Enrolment, error) {
	defer h.sync()
	return h.enrolAs(call.Context(), request, call.User, call.Note)
}

// enrolAs gives nobody a second ID that looks like their first, since a
// removal of the one would leave the other.
func (p Parts) enrolAs(ctx context.Context, request control.EnrolRequest, by string, prompt func(control.Note)) (control.Enrolment, error) {
	switch entry, exact := p.lookUp(request.Person); {
	case exact:
		request.Person = entry.ID
	case entry.ID != "":
		return control.Enrolment{}, tooLike(request.Person, entry.ID)
	default:
		request.Person = norm.NFC.String(request.Person) // as in a hand folder
	}
	return p.Enroller.Enrol(ctx, request, by, prompt)
}

func tooLike(id, other string) error {
	return control.Errorf(control.Refused, "%q is too like %q: use that ID for the same person, or a plainly different one", id, other)
}

func (h handlers) test(call *socket.Call, _ control.None) (control.Trial, error) {
	return h.Enroller.Test(call.Context(), call.User, call.Note)
}

func (h handlers) showRules(*socket.Call, control.None) (*access.Rules, error) {
	return h.Store.Rules().Redacted(), nil
}

func (h handlers) setRules(call *socket.Call, rules *access.Rules) ([]control.Person, error) {
	before := h.Store.Rules()
	err := h.Store.SetRules(rules)
	if _, taken := errors.AsType[*access.CardTakenError](err); taken || errors.Is(err, store.ErrManaged) {
		return nil, control.Errorf(control.Refused, "%v", err)
	} else if err != nil {
		return nil, err
	}
	event := wire.Event{Type: wire.EventRulesChanged, Detail: "cleared"}
	if rules != nil {
		event.Detail = rules.Summary()
	}
	if before != nil {
		event.Before = before.Summary()
	}
	h.record(call, event)
	return h.keptOut(), nil
}

// keptOut returns those who have a hand or a card, and whom the rules keep out for good.
func (h handlers) keptOut() []control.Person {
	people, describe := []control.Person{}, h.describer()
	for entry := range h.Store.People() {
		p := describe(entry)
		if len(p.Hands)+len(p.Cards) > 0 && slices.Contains([]access.Reason{access.Unlisted, access.WrongDoor, access.Expired}, p.Denied) {
			people = append(people, p)
		}
	}
	return people
}
