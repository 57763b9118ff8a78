package main

import (
	"context"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"veind/internal/access"
	"veind/internal/fleet/database"
	"veind/internal/fleet/manager"
	"veind/internal/fleet/releases"
	"veind/internal/fleet/roster"
	"veind/internal/protocol/control"
	"veind/internal/protocol/wire"
	"veind/internal/sys/cli"
)

// draftFlags are common to release and rollback.
type draftFlags struct {
	Roster  string       `type:"existingfile" placeholder:"FILE" help:"Everyone who may enter, as CSV or .xlsx (default: as they are)."`
	Rules   string       `type:"existingfile" placeholder:"TOML" help:"Groups, schedules and holidays (default: as they are)."`
	Mapping mappingFlags `embed:"" group:"With --roster"`
	As      uint64       `placeholder:"VERSION" help:"The new release's version, if not the next."`
	Follow  []string     `placeholder:"ID" help:"After a restore, replace the release of this ID at doors that have no broker."`
	Yes     bool         `help:"Do not ask before removing many people or, after a restore, letting in those that are shown."`
	Whole   bool         `help:"Have every door download the whole release, and not only what changes."`
	DryRun  bool         `xor:"effect" help:"Only show what would change."`
	Push    bool         `xor:"effect" help:"Push the release as soon as it is made."`
	Rollout pushFlags    `embed:"" group:"With --push"`
}

func (d draftFlags) run(ctx context.Context, a *app, m *manager.Manager, draft releases.Draft) error {
	if !d.Push && d.Rollout.choosesDoors() {
		return control.Errorf(control.Invalid, "every release is packed for all doors: add --push to send it to some of them")
	}
	if err := d.fill(ctx, m, &draft); err != nil {
		return err
	}
	var summary releases.Summary
	err := agreeing(ctx, d.Yes, func(agreed bool) (err error) {
		draft.Agreed = agreed
		summary, err = m.Release(ctx, draft)
		return err
	})
	if err != nil {
		return err
	}
	if err := a.print(summary, func() error { return printSummary(summary, d.Push) }); err != nil || !d.Push {
		return err
	}
	return d.Rollout.push(ctx, a, m, summary.Version, d.Yes)
}

func (d draftFlags) fill(ctx context.Context, m *manager.Manager, draft *releases.Draft) (err error) {
	draft.Version, draft.DryRun = d.As, d.DryRun
	if d.Push {
		draft.Hold, draft.Files = d.Rollout.Timeout+d.Rollout.Soak, releases.ChangeOnly
	}
	if d.Whole {
		draft.Files = releases.WholeOnly
	}
	for _, id := range d.Follow {
		draft.Succeeds = append(draft.Succeeds, wire.Policy{ReleaseID: id})
	}
	if d.Rules != "" {
		if draft.Rules, err = access.ReadFile(d.Rules); err != nil {
			return err
		}
	}
	if d.Roster == "" {
		return nil
	}
	kept, err := database.Read(ctx, m.Folder().DB, roster.Mapping)
	if err == nil {
		draft.Roster, err = d.Mapping.readRoster(d.Roster, kept)
	}
	return err
}

func printSummary(s releases.Summary, pushing bool) error {
	table := cli.NewTable(os.Stdout)
	list := func(label string, names []string, note string) {
		if len(names) > 0 {
			table.Row(label, strings.Join(names, ", ")+note)
		}
	}
	list("Added", s.Added, "")
	for _, change := range s.Changed {
		table.Row("Changed", change.Person+": "+strings.Join(change.What, "; "))
	}
	list("Removed", s.Removed, "")
	if s.RulesChanged {
		table.Row("Rules", "changed")
	}
	for _, hand := range s.Collected {
		if hand.HeldBack == "" {
			table.Row("Merged", describeArrival(hand))
		} else {
			table.Row("Held back", describeArrival(hand)+": "+hand.HeldBack)
		}
	}
	list("Rows without hands", s.RowsWithoutHands, " (enrol them, or collect)")
	list("Hands without rows", s.HandsWithoutRows, " (refused at every door; 'erase' deletes them)")
	list("No such duress hand", s.DuressUnknown, " (none of their hands has that label, so none raises the alarm)")
	list("Left alone", s.LeftAlone, " (added by hand, and not in the roster)")
	list("Left out", s.LeftOut, " (the model has a hand of theirs that was erased or removed)")
	list("Revoked", s.Revoked, " (refused despite their rows)")
	list("Unknown doors", s.UnknownDoors, " (named in the roster or rules, but not in the fleet)")
	if err := table.Flush(); err != nil {
		return err
	}

	size := cli.Count(s.People, "person", "people") + " and " + cli.Count(s.Hands, "hand", "hands")
	switch {
	case s.File == "":
		return printLine("Release %d would hold %s. Nothing was written.", s.Version, size)
	case pushing:
		return printLine("Release %d holds %s: %s", s.Version, size, s.File)
	default:
		return printLine("Release %d holds %s: %s. Next: veinctl fleet push", s.Version, size, s.File)
	}
}

func describeArrival(hand releases.Arrival) string {
	return fmt.Sprintf("%s, hand %q, from %s", hand.Person, hand.Hand, hand.Door)
}

type fleetReleaseCmd struct {
	Model string `short:"m" type:"existingfile" placeholder:"FILE" help:"A model from 'veinlab train' (default: that of the latest release)."`
	draftFlags
}

func (fleetReleaseCmd) Help() string {
	return `What you leave out stays as it is. Collected hands are merged in. The roster's columns are id, name, groups, doors, schedule, valid_from, valid_until and duress_hand; only id is required.

Examples:
  veinctl fleet release --model site.vein --roster people.csv --rules access.toml
  veinctl fleet release --roster people.csv --push --canaries 3`
}

func (c fleetReleaseCmd) Run(ctx context.Context, a *app, m *manager.Manager) error {
	return c.run(ctx, a, m, releases.Draft{ModelPath: c.Model})
}

type fleetRollbackCmd struct {
	To uint64 `arg:"" name:"release" help:"The release whose model is to come back."`
	draftFlags
}

func (fleetRollbackCmd) Help() string {
	return `Doors never take an older version, so the model goes out under a new one. Revocations, erasures and collected hands all hold.

Example:
  veinctl fleet rollback 7 --push`
}

func (c fleetRollbackCmd) Run(ctx context.Context, a *app, m *manager.Manager) error {
	if c.To == 0 {
		return control.Errorf(control.Invalid, "releases count from 1: 'veinctl fleet releases' lists them")
	}
	return c.run(ctx, a, m, releases.Draft{From: c.To})
}

type fleetReleasesCmd struct{}

func (fleetReleasesCmd) Help() string {
	return `The last ten are kept for rollback, the newest of each of the last five models, and any that is still announced.

Example:
  veinctl fleet releases`
}

func (fleetReleasesCmd) Run(ctx context.Context, a *app, m *manager.Manager) error {
	kept, err := m.Releases(ctx)
	if err != nil {
		return err
	}
	now, err := m.Now(ctx)
	if err != nil {
		return err
	}
	return a.print(map[string][]manager.KeptRelease{"releases": kept}, func() error {
		table := cli.NewTable(os.Stdout, "RELEASE", "MADE", "PEOPLE", "HANDS", "ANNOUNCED TO")
		for _, r := range kept {
			audience := listSome(r.To)
			if r.ToAll {
				audience = "all doors"
			}
			table.Row(strconv.FormatUint(r.Version, 10), r.Made.In(now.Location()).Format(time.DateTime), strconv.Itoa(r.People), strconv.Itoa(r.Hands), audience)
		}
		return table.Flush()
	})
}
