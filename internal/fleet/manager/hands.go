package manager

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"sync"

	"veind/internal/access"
	"veind/internal/fleet/database"
	"veind/internal/fleet/folder"
	"veind/internal/fleet/link"
	"veind/internal/fleet/releases"
	"veind/internal/fleet/rollout"
	"veind/internal/protocol/control"
	"veind/internal/protocol/wire"
)

// UnlistedError asks for agreement to enrol someone whom the fleet does not
// list. Its text is the warning to show.
type UnlistedError struct{ UnknownID }

func (e *UnlistedError) Error() string {
	text := fmt.Sprintf("The fleet does not list %q", e.ID)
	if e.Similar != "" {
		text += fmt.Sprintf(", though it has %q", e.Similar)
	}
	return text + ". The hand opens no door until it does."
}

// Enrolment asks for a hand to be enrolled.
type Enrolment struct {
	wire.Enrolment
	Door string
	// Agreed goes on past an *UnlistedError.
	Agreed bool
	// Prompt, if set, gets each of the door's prompts.
	Prompt func(string)
}

// Enrol enrols a hand at a door, which then offers it to the fleet.
func (m *Manager) Enrol(ctx context.Context, e Enrolment) (rollout.Outcome, error) {
	if err := access.CheckName(e.Person); err != nil {
		return rollout.Outcome{}, control.Errorf(control.Invalid, "%v", err)
	}
	if _, err := m.names(ctx, Selection{Doors: []string{e.Door}}); err != nil {
		return rollout.Outcome{}, err
	}
	err := m.db.View(ctx, func(tx *database.Tx) error {
		person, err := tx.Person(e.Person)
		if person.Listed || e.Agreed || err != nil && !errors.Is(err, database.ErrNotFound) {
			e.Name = cmp.Or(e.Name, person.Name)
			return ignore(err, database.ErrNotFound)
		}
		known, err := releases.Known(tx)
		return cmp.Or[error](err, &UnlistedError{UnknownID{e.Person, similarAmong(known)(e.Person)}})
	})
	if err == nil {
		err = m.link.Connect(ctx)
	}
	if err != nil {
		return rollout.Outcome{}, err
	}
	_, err = m.link.Command(ctx, e.Door, wire.Command{Action: wire.Enrol, By: database.ActorOf(ctx).Name, Enrolment: e.Enrolment}, e.Prompt)
	if err != nil && ctx.Err() != nil {
		return rollout.Outcome{}, ctx.Err()
	}
	return outcomeOf(e.Door, err), nil
}

func ignore(err, harmless error) error {
	if errors.Is(err, harmless) {
		return nil
	}
	return err
}

// Collection is what Collect brought, and how each door that was asked answered.
type Collection struct {
	Collected []releases.Arrival `json:"collected"`
	Doors     rollout.Outcomes   `json:"doors"`
}

// Collect fetches the hands enrolled at doors, with their limits, for the next
// release. It asks the doors that are chosen by name, or else those that report such hands.
func (m *Manager) Collect(ctx context.Context, doors Selection) (result Collection, err error) {
	names, err := m.names(ctx, doors)
	if err != nil {
		return result, err
	}
	if err := m.observe(ctx); err != nil {
		return result, err
	}
	if len(doors.Doors) == 0 {
		m.AskReports(ctx, names, 0) // a retained report may be older than an enrolment; a silent door's has to do
	}
	var asked []string
	var mu sync.Mutex
	offers := map[string]releases.Offer{}
	reports := map[string]*wire.Report{}
	for _, door := range m.link.Doors(names) {
		if len(doors.Doors) > 0 || door.Report != nil && door.Report.LocalHands > 0 {
			asked, reports[door.Name] = append(asked, door.Name), door.Report
		}
	}
	failures := link.Each(asked, link.LongReplies, func(door string) error {
		if report := reports[door]; report != nil && report.Digest == nil {
			return errors.New(rollout.TooOld) // it would send the hands without their limits
		}
		hands, err := m.link.Collect(ctx, door, database.ActorOf(ctx).Name)
		mu.Lock()
		defer mu.Unlock()
		offers[door] = releases.Offer{Door: door, Arrived: m.folder.Now(), Hands: hands}
		return err
	})
	err = m.withCatalog(ctx, func(catalog *releases.Catalog) error {
		for _, door := range asked {
			if failures[door] == nil {
				var arrivals []releases.Arrival
				arrivals, failures[door] = catalog.Collect(ctx, offers[door])
				result.Collected = append(result.Collected, arrivals...)
			}
		}
		return ctx.Err()
	})
	result.Doors = outcomesOf(asked, failures)
	return result, err
}

// RemoveHand has every door refuse and delete one hand of a person, and deletes it
// here. It returns once that is saved and published; Confirm waits for the goal.
func (m *Manager) RemoveHand(ctx context.Context, person, label string) (rollout.Goal, error) {
	version, err := m.changeList(ctx, nil, func(s *folder.State) error { return s.RemoveHand(person, label) })
	if version == 0 {
		return nil, err
	}
	return rollout.Upgraded(rollout.HasErased(version)), errors.Join(err, m.Repack(ctx))
}

// RemoveKnownHand is RemoveHand for a hand that the fleet has, so that a mistyped label does not pass for a removal.
func (m *Manager) RemoveKnownHand(ctx context.Context, person, label string) (rollout.Goal, error) {
	p, err := m.Person(ctx, person)
	if err != nil {
		return nil, err
	}
	if !containsFold(p.Hands, label) {
		return nil, access.Invalid("hand", "the hands of %s are %q", person, p.Hands)
	}
	return m.RemoveHand(ctx, person, label)
}

// Hands returns the labels of the hands that the fleet has, by person: those in
// the latest release, and those collected since. Do not change the result.
func (m *Manager) Hands(ctx context.Context) (map[string][]string, error) {
	list := m.link.State().Revocations
	return database.Read(ctx, m.db, func(tx *database.Tx) (map[string][]string, error) { return m.labels.get(tx, list) })
}

// labelCache holds the result of Hands for as long as its sources stay the same.
type labelCache struct {
	mu       sync.Mutex
	sources  string
	byPerson map[string][]string
}

func (c *labelCache) get(tx *database.Tx, list wire.Revocations) (map[string][]string, error) {
	index, indexErr := releases.ReadIndex(tx)
	awaiting, awaitingErr := releases.Awaiting(tx, list)
	if err := errors.Join(indexErr, awaitingErr); err != nil {
		return nil, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	sources := fmt.Sprint(index.Latest().File(), list.Version, awaiting)
	if sources == c.sources {
		return c.byPerson, nil
	}
	outline, err := index.Latest().ReadOutline(tx)
	if err := ignore(err, sql.ErrNoRows); err != nil {
		return nil, err
	}
	byPerson, erasures := map[string][]string{}, list.Erasures()
	for _, hand := range slices.Concat(outline.Hands, outline.Unlisted) {
		if !erasures.Covers(hand.Person, hand.Hand, outline.ListVersion) {
			byPerson[hand.Person] = append(byPerson[hand.Person], hand.Hand)
		}
	}
	for _, hand := range awaiting {
		if !slices.Contains(byPerson[hand.Person], hand.Hand) {
			byPerson[hand.Person] = append(byPerson[hand.Person], hand.Hand)
		}
	}
	c.sources, c.byPerson = sources, byPerson
	return byPerson, nil
}
