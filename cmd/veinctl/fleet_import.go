package main

import (
	"context"
	"maps"
	"os"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"veind/internal/fleet/manager"
	"veind/internal/fleet/roster"
	"veind/internal/fleet/sheet"
	"veind/internal/sys/cli"
)

// importFlags are common to import and restore.
type importFlags struct {
	DryRun bool `xor:"effect" help:"Only show what would change."`
	Yes    bool `xor:"effect" help:"Do not ask first."`
}

// apply shows the differences, asks, and makes them.
func (f importFlags) apply(ctx context.Context, a *app, m *manager.Manager, in roster.Import) error {
	d, err := m.Compare(ctx, in)
	if err != nil {
		return err
	}
	if err := a.print(d, func() error { return printDifferences(d) }); err != nil || f.DryRun {
		return err
	}
	unchanged := len(d.Added)+len(d.Changed)+len(d.Removed) == 0 && !d.RulesChanged
	if err := confirm(ctx, f.Yes || unchanged, strings.TrimSpace("These changes go to the doors. "+d.Warning)); err != nil {
		return err
	}
	if err := m.Apply(ctx, d.Plan, true); err != nil {
		return err
	}
	if unchanged {
		cli.Warnf("Nobody changes.")
	} else {
		cli.Warnf("Done; 'veinctl fleet people restore' undoes it. %s", toDoors)
	}
	return nil
}

func printDifferences(d manager.Differences) error {
	table := cli.NewTable(os.Stdout)
	list := func(label string, people []string, note string) {
		if len(people) > 0 {
			table.Row(label, strings.Join(people, ", ")+note)
		}
	}
	list("Added", d.Added, "")
	for _, change := range d.Changed {
		table.Row("Changed", change.Person+": "+strings.Join(change.What, "; "))
	}
	list("Removed", d.Removed, "")
	list("No access left", d.Doorless, "")
	list("Left alone", d.LeftAlone, " (added by hand)")
	list("Dismissed", d.Dismissed, " (refused despite their rows)")
	if d.RulesChanged {
		table.Row("Rules", "changed")
	}
	return table.Flush()
}

type fleetPeopleImportCmd struct {
	File string `arg:"" type:"existingfile" help:"The staff list, as CSV or .xlsx."`
	mappingFlags
	importFlags
}

func (fleetPeopleImportCmd) Help() string {
	return `Imported people whom the list lacks lose their access. Those who were added by hand are left alone. The flags that map the list are kept for the next time.

Example:
  veinctl fleet people import staff.xlsx --ignore-column "Cost Centre" --department IT=staff --dates dmy`
}

func (c fleetPeopleImportCmd) Run(ctx context.Context, a *app, m *manager.Manager) error {
	kept, err := m.Mapping(ctx)
	if err != nil {
		return err
	}
	rows, err := c.readRoster(c.File, kept)
	if err != nil {
		return err
	}
	if err := c.apply(ctx, a, m, roster.Import{Rows: rows}); err != nil || c.DryRun {
		return err
	}
	return m.SaveMapping(ctx, kept.With(c.mapping()))
}

type fleetPeopleMapCmd struct {
	mappingFlags
	Reset bool `help:"Forget the mapping first."`
}

func (fleetPeopleMapCmd) Help() string {
	return `The console, 'people import' and 'release --roster' all use it. The fields are id, name, first_name, last_name, groups, department, doors, schedule, valid_from, valid_until, duress_hand, card, status and ignore.

Example:
  veinctl fleet people map --column "Works no=id" --department Sales=staff --leaver Ended --dates dmy`
}

func (c fleetPeopleMapCmd) Run(ctx context.Context, a *app, m *manager.Manager) error {
	mapping, err := m.Mapping(ctx)
	if err != nil {
		return err
	}
	if c.Reset {
		mapping = sheet.Mapping{}
	}
	if mapping = mapping.With(c.mapping()); !reflect.ValueOf(c).IsZero() {
		if err := m.SaveMapping(ctx, mapping); err != nil {
			return err
		}
	}
	return a.print(mapping, func() error { return printMapping(mapping) })
}

func printMapping(m sheet.Mapping) error {
	table := cli.NewTable(os.Stdout, "KIND", "IN THE LIST", "MEANS")
	for _, heading := range slices.Sorted(maps.Keys(m.Columns)) {
		table.Row("column", heading, string(m.Columns[heading]))
	}
	for _, name := range slices.Sorted(maps.Keys(m.Departments)) {
		table.Row("department", name, strings.Join(m.Departments[name], ", "))
	}
	for _, status := range slices.Sorted(maps.Keys(m.Statuses)) {
		table.Row("status", status, map[bool]string{true: "active", false: "leaver"}[m.Statuses[status]])
	}
	if m.Dates != "" {
		table.Row("dates", "01/02/2027", string(m.Dates))
	}
	return table.Flush()
}

type fleetPeopleRestoreCmd struct {
	Roster int64 `arg:"" optional:"" help:"The roster's number in --list (default: the one before the last import)."`
	List   bool  `help:"List the rosters that can be restored."`
	importFlags
}

func (fleetPeopleRestoreCmd) Help() string {
	return `It undoes 'people import' and 'release --roster', and shows who is affected first. The last ten rosters are kept. Dismissals and erasures hold.

Example:
  veinctl fleet people restore`
}

func (c fleetPeopleRestoreCmd) Run(ctx context.Context, a *app, m *manager.Manager) error {
	if !c.List {
		in, err := m.EarlierRoster(ctx, c.Roster)
		if err != nil {
			return err
		}
		return c.apply(ctx, a, m, in)
	}
	earlier, err := m.EarlierRosters(ctx)
	if err != nil {
		return err
	}
	return a.print(earlier, func() error {
		table := cli.NewTable(os.Stdout, "ROSTER", "PEOPLE", "REPLACED", "BY")
		for _, e := range earlier {
			table.Row(strconv.FormatInt(e.ID, 10), strconv.Itoa(e.People), localTime(e.Time, "-"), e.By)
		}
		return table.Flush()
	})
}

// localTime writes a time with this machine's offset, or none for the zero time.
func localTime(t time.Time, none string) string {
	if t.IsZero() {
		return none
	}
	return t.Local().Format("2006-01-02 15:04Z07:00")
}
