package main

import (
	"cmp"
	"context"
	"os"
	"reflect"
	"strconv"
	"strings"
	"time"

	"veind/internal/access"
	"veind/internal/fleet/manager"
	"veind/internal/protocol/control"
	"veind/internal/sys/cli"
)

// toDoors ends the answer to a change that travels in a release.
const toDoors = "'fleet serve' sends this to the doors; without it, run: veinctl fleet release --push"

type fleetPeopleCmd struct {
	List    fleetPeopleListCmd    `cmd:"" default:"1" help:"List people, and whether they could enter now."`
	Show    fleetPeopleShowCmd    `cmd:"" help:"Show one person, and which doors they can open now."`
	Add     fleetPeopleAddCmd     `cmd:"" help:"Add a person by hand."`
	Set     fleetPeopleSetCmd     `cmd:"" help:"Change a person's details."`
	Remove  fleetPeopleRemoveCmd  `cmd:"" help:"Dismiss people: they are refused at every door, at once."`
	Readmit fleetPeopleReadmitCmd `cmd:"" help:"Undo a dismissal, or a roster's removal."`
	Import  fleetPeopleImportCmd  `cmd:"" help:"Show what a staff list changes, and apply it."`
	Map     fleetPeopleMapCmd     `cmd:"" help:"Show or change how staff lists are read."`
	Restore fleetPeopleRestoreCmd `cmd:"" help:"Bring back the people as they were before an import."`
}

func (fleetPeopleCmd) Help() string { return "Example:\n  veinctl fleet people list" }

type fleetPeopleListCmd struct {
	Search string `placeholder:"WORDS" help:"Only those with these words in their name or ID."`
	Group  string `help:"Only this group's members."`
	All    bool   `help:"Also those who were dismissed or have left."`
}

func (fleetPeopleListCmd) Help() string { return "Example:\n  veinctl fleet people list --group staff" }

func (c fleetPeopleListCmd) Run(ctx context.Context, a *app, m *manager.Manager) error {
	query := manager.PeopleQuery{Search: c.Search, Group: c.Group}
	if !c.All {
		query.Standing = manager.Active
	}
	people, t := []manager.Person{}, cli.NewTable(os.Stdout, "ID", "NAME", "HANDS", "NOW", "LIMITS")
	err := m.EachPerson(ctx, query, func(p manager.Person) {
		if a.JSON {
			people = append(people, p)
		} else {
			t.Row(p.ID, cmp.Or(p.Name, "-"), strconv.Itoa(len(p.Hands)), fleetStanding(p), cmp.Or(p.Limits(), "-"))
		}
	})
	if err != nil {
		return err
	}
	return a.print(people, t.Flush)
}

// fleetStanding says in a word whether the person could enter some door now.
func fleetStanding(p manager.Person) string {
	switch {
	case p.Standing != manager.Active:
		return string(p.Standing)
	case p.Denied != "":
		return string(p.Denied)
	case !p.HasCredential():
		return "no_hands"
	case p.HasOnlyCards():
		return "card_only"
	}
	return "allowed"
}

type fleetPeopleShowCmd struct{ personArg }

func (fleetPeopleShowCmd) Help() string { return "Example:\n  veinctl fleet people show ada" }

func (c fleetPeopleShowCmd) Run(ctx context.Context, a *app, m *manager.Manager) error {
	p, personErr := m.Person(ctx, c.ID)
	doors, doorsErr := m.Access(ctx, c.ID)
	now, nowErr := m.Now(ctx)
	if err := cmp.Or(personErr, doorsErr, nowErr); err != nil {
		return err
	}
	result := struct {
		manager.Person
		Access []manager.DoorAccess `json:"access"`
	}{p, doors}
	return a.print(result, func() error { return printFleetPerson(p, doors, now) })
}

func printFleetPerson(p manager.Person, doors []manager.DoorAccess, now time.Time) error {
	rows := [][2]string{
		{"ID", p.ID}, {"Name", p.Name}, {"Groups", strings.Join(p.Groups, ", ")}, {"Doors", strings.Join(p.Doors, ", ")},
		{"Schedule", string(p.Schedule)}, {"From", string(p.ValidFrom)}, {"Until", string(p.ValidUntil)}, {"Duress hand", p.DuressHand},
	}
	for _, label := range p.Hands {
		rows = append(rows, [2]string{"Hand", strconv.Quote(label)})
	}
	rows = append(rows, credentialRows(p)...)
	if p.Consent != nil {
		rows = append(rows, [2]string{"Consent", p.Consent.Time.In(now.Location()).Format(time.DateTime) + ", recorded by " + p.Consent.By})
	}
	source := "by hand"
	if p.Visit != nil {
		source = "as a visitor"
	} else if p.FromRoster {
		source = "by the roster"
	}
	rows = append(rows, [2]string{"Added", source}, [2]string{"Zone", access.ZoneName(now)}, [2]string{"Now", fleetStanding(p)})
	for _, door := range doors {
		verdict := "allowed"
		if !door.Allowed {
			verdict = string(door.Reason) + ": " + door.Reason.Explain()
		}
		rows = append(rows, [2]string{"At " + door.Door, verdict})
	}
	t := cli.NewTable(os.Stdout)
	for _, row := range rows {
		if row[1] != "" {
			t.Row(row[:]...)
		}
	}
	return t.Flush()
}

// fleetDetails are the flags of add and set.
type fleetDetails struct {
	personArg
	Details    detailFlags `embed:""`
	DuressHand *string     `placeholder:"LABEL" help:"Which of their hands raises the silent alarm."`
	fleetCredentials
}

// form returns a person's form with the flags laid over it.
func (f fleetDetails) form(ctx context.Context, m *manager.Manager, p manager.Person) (manager.PersonForm, error) {
	change, err := f.Details.change(f.ID, func() (time.Time, error) { return m.Now(ctx) })
	change.DuressHand = f.DuressHand
	if err != nil {
		return manager.PersonForm{}, err
	}
	p.Person.Person = change.Apply(p.Person.Person)
	form := p.Form()
	form.Credentials, err = f.credentialChange(ctx)
	return form, err
}

func saved(a *app, verb string, p manager.Person) error {
	if p.Standing != manager.Active {
		cli.Warnf("They stay out (%s) until: veinctl fleet people readmit %s", p.Standing, p.ID)
	} else if p.Denied != "" {
		cli.Warnf("No door would open for them now: %s.", p.Denied.Explain())
	}
	return a.say(p, "%s %s. %s", verb, p.ID, toDoors)
}

type fleetPeopleAddCmd struct{ fleetDetails }

func (fleetPeopleAddCmd) Help() string {
	return `A roster that lacks them leaves them alone.

Examples:
  veinctl fleet people add ada --name "Ada Lovelace" --group staff
  veinctl fleet people add plumber --door front --until "17:00 today"`
}

func (c fleetPeopleAddCmd) Run(ctx context.Context, a *app, m *manager.Manager) error {
	form, err := c.form(ctx, m, manager.Person{})
	if err != nil {
		return err
	}
	p, err := m.AddPerson(ctx, c.ID, form)
	if err != nil {
		return err
	}
	return saved(a, "Added", p)
}

type fleetPeopleSetCmd struct {
	fleetDetails
	Consent bool `help:"Record that they agree to the use of their hand."`
}

func (fleetPeopleSetCmd) Help() string {
	return `What is not named stays as it is, and an empty value clears a detail. The next roster replaces a detail for which it has a value.

Examples:
  veinctl fleet people set ada --group staff,cleaners --until 2027-12-31
  veinctl fleet people set ada --card 7934321 --pin`
}

func (c fleetPeopleSetCmd) Run(ctx context.Context, a *app, m *manager.Manager) error {
	if reflect.ValueOf(c.Details).IsZero() && reflect.ValueOf(c.fleetCredentials).IsZero() && c.DuressHand == nil && !c.Consent {
		return control.Errorf(control.Invalid, "say what to change, as in --until 2027-12-31; 'veinctl fleet people set --help' lists the rest")
	}
	p, err := m.Person(ctx, c.ID)
	if err != nil {
		return err
	}
	form, err := c.form(ctx, m, p)
	if err != nil {
		return err
	}
	if p, err = m.ChangePerson(ctx, c.ID, p.Revision, form); err == nil && c.Consent {
		p, err = m.RecordConsent(ctx, c.ID, "")
	}
	if err != nil {
		return err
	}
	return saved(a, "Changed", p)
}

type fleetPeopleRemoveCmd struct {
	peopleArgs
	Erase bool `help:"Also delete their hands and details, for good."`
	Yes   bool `help:"Do not ask first."`
}

func (fleetPeopleRemoveCmd) Help() string {
	return `It is 'fleet revoke' for people whom the fleet lists, and asks first if they are more than a tenth of all and more than three.

Example:
  veinctl fleet people remove ada`
}

func (c fleetPeopleRemoveCmd) Run(ctx context.Context, a *app, m *manager.Manager) error {
	if c.Erase {
		if err := confirm(ctx, c.Yes, "The hands and details of "+listSome(c.People)+" will be deleted for good."); err != nil {
			return err
		}
		goal, err := m.ErasePeople(ctx, true, c.People...)
		if err != nil {
			return err
		}
		return c.confirmErasure(ctx, a, m, goal)
	}
	return agreeing(ctx, c.Yes, func(confirmed bool) error {
		goal, err := m.Dismiss(ctx, confirmed, c.People...)
		if err != nil {
			return err
		}
		return c.confirm(ctx, a, m, goal, "The dismissal of "+listSome(c.People))
	})
}

type fleetPeopleReadmitCmd struct {
	personArg
	waitFlags
}

func (fleetPeopleReadmitCmd) Help() string {
	return `Someone who was erased must then be enrolled again.

Example:
  veinctl fleet people readmit ada`
}

func (c fleetPeopleReadmitCmd) Run(ctx context.Context, a *app, m *manager.Manager) error {
	goal, err := m.Readmit(ctx, c.ID)
	switch {
	case err != nil:
		return err
	case goal != nil:
		return c.confirm(ctx, a, m, goal, "The reinstatement of "+c.ID)
	}
	return a.say(map[string]string{"id": c.ID}, "%s is readmitted. %s", c.ID, toDoors)
}
