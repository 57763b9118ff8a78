package console

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"veind/internal/access"
	"veind/internal/fleet/manager"
	"veind/internal/fleet/operators"
	"veind/internal/fleet/rollout"
	"veind/internal/protocol/wire"
)

func (c *Console) routeDoors() {
	list, one := c.page("/doors", operators.View, c.showDoors), c.page("/door", operators.View, c.showDoor)
	for _, p := range []page{list, one} {
		p.form("unlock", operators.Unlock, c.unlock)
		p.form("lock", operators.Unlock, c.lock)
		p.form("lockdown", operators.Lockdown, func(r *request) error { return c.lockdown(r, true) })
		p.form("end-lockdown", operators.Lockdown, func(r *request) error { return c.lockdown(r, false) })
	}
	one.form("groups", operators.ManageDoors, c.setDoorGroups)
	one.form("hold-open", operators.ManagePeople, c.setHoldOpen)
}

// door is a door as a page shows it.
type door struct{ manager.DoorStatus }

// badge is a short text, and the class that colours it.
type badge struct{ Text, Tone string }

// Shut reports whether the door has signed that it is in lockdown.
func (d door) Shut() bool {
	return d.Report != nil && d.Report.Digest != nil && d.Report.Digest.Lockdown
}

// Unlocked reports whether the door says that it is unlocked now.
func (d door) Unlocked() bool {
	return d.Online && d.State != nil && d.State.Lock == wire.LockUnlocked
}

// Position describes the lock and the leaf.
func (d door) Position() string {
	if !d.Online || d.State == nil {
		return "State unknown"
	}
	parts := []string{words(d.State.Lock)}
	if d.State.Lock == wire.LockUnknown {
		parts[0] = "Lock unknown"
	}
	if d.State.Door != wire.DoorUnknown && d.State.Door != "" {
		parts = append(parts, string(d.State.Door))
	}
	if mode := d.State.Mode; mode != "" && mode != "normal" && mode != "lockdown" {
		parts = append(parts, strings.ToLower(words(mode)))
	}
	return strings.Join(parts, " · ")
}

// Badge sums the door up.
func (d door) Badge() badge {
	switch {
	case d.Health == manager.Offline:
		return badge{"Offline", "plain"}
	case d.State != nil && len(d.State.Alarms) > 0:
		return badge{"Alarm", "bad"}
	case d.Health == manager.Faulty:
		return badge{"Fault", "bad"}
	case d.Health == manager.Differs:
		return badge{"Not up to date", "warn"}
	case d.Shut():
		return badge{"Lockdown", "bad"}
	}
	return badge{"OK", "good"}
}

// doorFilter is one of the tiles above the doors.
type doorFilter struct {
	Key, Label, Tone string
	Count            int
	matches          func(door) bool
}

func doorFilters() []doorFilter {
	return []doorFilter{
		{Label: "All doors", matches: func(door) bool { return true }},
		{Key: "unlocked", Label: "Unlocked", Tone: "accent", matches: door.Unlocked},
		{Key: "attention", Label: "Need attention", Tone: "bad", matches: func(d door) bool { return d.Online && len(d.Findings()) > 0 }},
		{Key: "offline", Label: "Offline", Tone: "warn", matches: func(d door) bool { return !d.Online }},
	}
}

type doorsView struct {
	*request
	Doors    []door
	Filters  []doorFilter
	Pager    pager
	Groups   []string
	Problems []string
	// Lockdown has the doors for which one is ordered or in force.
	Lockdown rollout.Outcomes
	Events   []event
}

func (c *Console) showDoors(r *request) error {
	all, doorsErr := c.manager.Doors(r.ctx, manager.Selection{})
	recent, eventsErr := c.recentEvents(r, manager.EventQuery{Type: string(wire.EventIdentify)})
	if err := cmp.Or(doorsErr, eventsErr); err != nil {
		return err
	}
	view := doorsView{request: r, Filters: doorFilters(), Problems: c.server.Problems(), Events: recent}
	search, group := strings.ToLower(strings.TrimSpace(r.Query.Get("search"))), r.Query.Get("group")
	for _, status := range all {
		view.Groups = append(view.Groups, status.Groups...)
		if group == "" || slices.Contains(status.Groups, group) {
			view.add(door{status}, strings.Contains(strings.ToLower(status.Name), search))
		}
	}
	view.Groups = slices.Compact(slices.Sorted(slices.Values(view.Groups)))
	view.Pager = r.pager(len(view.Doors))
	view.Doors = view.Doors[min(r.offset(), view.Pager.Last):view.Pager.Last]
	return r.render("doors", "Doors", view)
}

func (v *doorsView) add(d door, found bool) {
	for i, filter := range v.Filters {
		if filter.matches(d) {
			v.Filters[i].Count++
			if found && filter.Key == v.Query.Get("show") {
				v.Doors = append(v.Doors, d)
			}
		}
	}
	switch {
	case d.Shut():
		v.Lockdown = append(v.Lockdown, rollout.Outcome{Door: d.Name, Stage: rollout.Done})
	case d.Lockdown && d.Online:
		v.Lockdown = append(v.Lockdown, rollout.Outcome{Door: d.Name, Stage: rollout.Waiting})
	case d.Lockdown:
		v.Lockdown = append(v.Lockdown, rollout.Outcome{Door: d.Name, Stage: rollout.Offline})
	}
}

func (c *Console) showDoor(r *request) error {
	name := r.Query.Get("name")
	found, doorErr := c.manager.Doors(r.ctx, only(name))
	defined, rulesErr := c.rules(r)
	recent, eventsErr := c.recentEvents(r, manager.EventQuery{Doors: []string{name}})
	if err := cmp.Or(doorErr, rulesErr, eventsErr); err != nil {
		return err
	}
	view := struct {
		*request
		Door     door
		Rules    rules
		Events   []event
		HoldOpen string
	}{request: r, Door: door{found[0]}, Rules: defined, Events: recent, HoldOpen: holdOpenOf(defined.Definitions, name)}
	return r.render("door", name, view)
}

// only selects one door, and never all, even if the name is empty.
func only(door string) manager.Selection { return manager.Selection{Doors: []string{door}} }

func (c *Console) unlock(r *request) error {
	hold, err := time.ParseDuration(cmp.Or(r.value("hold"), "0"))
	if err != nil {
		return access.InField("hold", manager.ErrHold)
	}
	outcomes, err := c.manager.Unlock(r.ctx, only(r.value("door")), hold)
	if errors.Is(err, manager.ErrHold) {
		return access.InField("hold", err)
	}
	return r.commanded("unlocked", outcomes, err)
}

func (c *Console) lock(r *request) error {
	outcomes, err := c.manager.Lock(r.ctx, only(r.value("door")))
	return r.commanded("locked", outcomes, err)
}

// commanded says how one door answered a command.
func (r *request) commanded(did string, outcomes rollout.Outcomes, err error) error {
	if err != nil {
		return err
	}
	o := outcomes[0]
	if o.Stage != rollout.Done {
		return r.tell(r.Here(), notice{Text: fmt.Sprintf("%s has not confirmed that it %s.", o.Door, did), Failed: true, List: []string{sentence(o.Detail)}})
	}
	return r.done(r.Here(), "%s has %s.", o.Door, did)
}

// lockdown acts on the page's door, or else on its group of doors, or else on all.
func (c *Console) lockdown(r *request, on bool) error {
	doors, which := manager.Selection{}, "every door"
	if name := r.Query.Get("name"); r.path == "/door" {
		doors, which = only(name), name
	} else if group := r.Query.Get("group"); group != "" {
		doors, which = manager.Selection{Groups: []string{group}}, "the doors of "+group
	}
	q := &question{Title: "End the lockdown of " + which + "?", Text: "People get in again by the usual rules.", Button: "End lockdown"}
	n := notice{Text: "The lockdown of " + which + " is ended."}
	if on {
		q = &question{Title: "Lock down " + which + "?", Text: "Everyone is refused until the lockdown is ended. Exit buttons and fire inputs go on working.", Button: "Lock down"}
		n.Text = "A lockdown of " + which + " is ordered."
	}
	if !r.confirmed() {
		return q
	}
	outcomes, err := c.manager.Lockdown(r.ctx, doors, on, rollout.Wait{Timeout: doorWait})
	if on && err == nil && len(unconfirmed(outcomes)) == 0 {
		return r.redirect(r.Here()) // the page itself says so
	}
	n.Doors = outcomes
	return r.follow(r.Here(), n, nil, err)
}

func (c *Console) setDoorGroups(r *request) error {
	name := r.Query.Get("name")
	state, err := c.manager.Folder().State(r.ctx)
	if err != nil {
		return err
	}
	if err := r.checkUnchanged(state.Doors[name].Groups); err != nil {
		return err
	}
	if err := c.manager.SetDoorGroups(r.ctx, []string{name}, commaList(r.value("groups"))); err != nil {
		return access.InField("groups", err)
	}
	return r.done(r.Here(), "The door's groups are saved.")
}

func commaList(text string) (names []string) {
	for name := range strings.SplitSeq(text, ",") {
		if name = strings.TrimSpace(name); name != "" {
			names = append(names, name)
		}
	}
	return names
}

func holdOpenOf(defined manager.Definitions, door string) string {
	for name, schedule := range defined.HoldOpen {
		if strings.EqualFold(name, door) {
			return string(schedule)
		}
	}
	return ""
}

func (c *Console) setHoldOpen(r *request) error {
	name := r.Query.Get("name")
	defined, err := c.manager.Definitions(r.ctx)
	if err := cmp.Or(err, r.checkUnchanged(holdOpenOf(defined, name))); err != nil {
		return err
	}
	if err := c.manager.SetHoldOpen(r.ctx, name, access.Schedule(r.value("schedule"))); err != nil {
		return err
	}
	return r.done(r.Here(), "The door's open hours are saved.")
}
