package manager

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"veind/internal/access"
	"veind/internal/fleet/database"
	"veind/internal/fleet/roster"
)

// Group lets its members use some doors at some times.
type Group struct {
	Name string `json:"name"`
	access.Group
	// Revision is empty for a new group.
	Revision string `json:"revision,omitempty"`
	// Members is ignored by SaveGroup.
	Members int `json:"members,omitempty"`
}

// Schedule is weekly periods with a name.
type Schedule struct {
	Name    string          `json:"name"`
	Periods access.Schedule `json:"periods"`
	// Revision is empty for a new schedule.
	Revision string `json:"revision,omitempty"`
}

// Definitions are the site's rules apart from its people. Each list is in order.
type Definitions struct {
	// Timezone is empty if each door uses its own.
	Timezone  string                     `json:"timezone"`
	Groups    []Group                    `json:"groups"`
	Schedules []Schedule                 `json:"schedules"`
	Holidays  []access.Date              `json:"holidays"`
	HoldOpen  map[string]access.Schedule `json:"hold_open"`
}

// Definitions returns the groups, schedules, holidays and hold-open periods.
func (m *Manager) Definitions(ctx context.Context) (d Definitions, err error) {
	err = m.viewSite(ctx, func(tx *database.Tx, s site) error {
		sizes, err := tx.GroupSizes()
		d = Definitions{s.rules.Timezone, []Group{}, []Schedule{}, s.rules.Holidays, s.rules.HoldOpen}
		for _, name := range slices.Sorted(maps.Keys(s.rules.Groups)) {
			d.Groups = append(d.Groups, Group{name, s.rules.Groups[name], revisionOf(s.rules.Groups, name), sizes[strings.ToLower(name)]})
		}
		for _, name := range slices.Sorted(maps.Keys(s.rules.Schedules)) {
			d.Schedules = append(d.Schedules, Schedule{name, s.rules.Schedules[name], revisionOf(s.rules.Schedules, name)})
		}
		return err
	})
	return d, err
}

// Week lays out a schedule, given by name or as periods.
func (m *Manager) Week(ctx context.Context, schedule access.Schedule) (access.Week, error) {
	rules, err := database.Read(ctx, m.db, (*database.Tx).Definitions)
	if err != nil {
		return access.Week{}, err
	}
	week, err := rules.Week(schedule)
	return week, access.InField("schedule", err)
}

// revisionOf is a digest of an entry, or "" if there is none.
func revisionOf[T any](byName map[string]T, name string) string {
	value, ok := byName[name]
	if !ok {
		return ""
	}
	sum := sha256.Sum256(fmt.Appendf(nil, "%#v", value))
	return fmt.Sprintf("%x", sum[:8])
}

// spelling returns the key that a name stands for in any letter case, or else the name.
func spelling[T any](byName map[string]T, name string) string {
	name = strings.TrimSpace(name)
	for key := range byName {
		if strings.EqualFold(key, name) {
			return key
		}
	}
	return name
}

// put adds an entry, or replaces the one that has this revision.
func put[T any](byName map[string]T, kind, name, revision string, value T) error {
	name = spelling(byName, name)
	switch {
	case access.CheckName(name) != nil:
		return access.InField("name", access.CheckName(name))
	case revision == revisionOf(byName, name):
		byName[name] = value
		return nil
	case revision == "":
		return access.Invalid("name", "there is already a %s %q", kind, name)
	default:
		return fmt.Errorf("%s %q: %w", kind, name, database.ErrStale)
	}
}

func remove[T any](byName map[string]T, kind, name string) error {
	name = spelling(byName, name)
	if _, ok := byName[name]; !ok {
		return fmt.Errorf("%s %q: %w", kind, name, database.ErrNotFound)
	}
	delete(byName, name)
	return nil
}

// changeRules applies what change makes of s.rules, which must keep every group
// and schedule that someone has. It reads the people only if some may lose every door.
func (m *Manager) changeRules(ctx context.Context, confirmed bool, change func(*database.Tx, site) error) error {
	return m.updateSite(ctx, func(tx *database.Tx, s site) error {
		if err := change(tx, s); err != nil {
			return err
		}
		if err := s.rules.Validate(); err != nil {
			return access.Invalid("name", "after this change, %v", err)
		}
		before, err := tx.Definitions()
		if err != nil {
			return err
		}
		if !before.MayLeaveDoorless(s.rules) {
			return tx.SaveDefinitions(s.rules)
		}
		plan, err := roster.Compare(tx, roster.Import{Rules: s.rules})
		if err != nil {
			return err
		}
		return plan.Apply(tx, confirmed)
	})
}

// SaveGroup adds or changes a group. If that takes every door from many people,
// it fails with a *roster.MassRemovalError unless confirmed.
func (m *Manager) SaveGroup(ctx context.Context, g Group, confirmed bool) error {
	return m.changeRules(ctx, confirmed, func(_ *database.Tx, s site) (err error) {
		if strings.ContainsAny(g.Name, ",;|") {
			return access.Invalid("name", "a group's name cannot hold , ; or |, which separate groups in a roster")
		}
		g.Schedule = access.Schedule(strings.TrimSpace(string(g.Schedule)))
		g.Doors, err = s.doors(g.Doors, s.rules.Groups[spelling(s.rules.Groups, g.Name)].Doors)
		if err := cmp.Or(err, access.InField("schedule", s.rules.CheckSchedule(g.Schedule))); err != nil {
			return err
		}
		return put(s.rules.Groups, "group", g.Name, g.Revision, g.Group)
	})
}

// RemoveGroup deletes a group that has no members.
func (m *Manager) RemoveGroup(ctx context.Context, name string) error {
	return m.changeRules(ctx, false, func(tx *database.Tx, s site) error {
		if err := cmp.Or(remove(s.rules.Groups, "group", name), checkNoMembers(tx, name)); err != nil || len(s.rules.Groups) > 0 {
			return err
		}
		return tx.EachPerson(database.PeopleFilter{Listed: new(true)}, func(p database.Person) error {
			if p.Doors == nil {
				return access.Invalid("name", "with no group left, %s would get every door: give them doors, or remove them, first", cmp.Or(p.Name, p.ID))
			}
			return nil
		})
	})
}

func checkNoMembers(tx *database.Tx, group string) error {
	sizes, err := tx.GroupSizes()
	group = spelling(sizes, strings.ToLower(group))
	if err != nil || sizes[group] == 0 {
		return err
	}
	members, _, err := tx.FindPeople(database.PeopleFilter{Group: group, Listed: new(true)}, 0, 1)
	if err != nil {
		return err
	}
	return access.Invalid("name", "the group still has members, such as %s", cmp.Or(members[0].Name, members[0].ID))
}

// SaveSchedule adds or changes a schedule.
func (m *Manager) SaveSchedule(ctx context.Context, schedule Schedule) error {
	periods := access.Schedule(strings.TrimSpace(string(schedule.Periods)))
	if periods == "" {
		return access.Invalid("periods", `no period is given; write one as in "Mon-Fri 08:00-18:00"`)
	}
	if err := new(access.Rules).CheckSchedule(periods); err != nil {
		return access.InField("periods", err)
	}
	return m.changeRules(ctx, false, func(_ *database.Tx, s site) error {
		if name := strings.TrimSpace(schedule.Name); schedule.Revision == "" && name != "" && readsAsPeriods(name) {
			return access.Invalid("name", "%q already means certain times: choose another name", name)
		}
		return put(s.rules.Schedules, "schedule", schedule.Name, schedule.Revision, periods)
	})
}

// readsAsPeriods reports whether a name, such as "weekdays", means something
// without a definition. Adding or deleting one would change its users' hours unseen.
func readsAsPeriods(name string) bool {
	return new(access.Rules).CheckSchedule(access.Schedule(name)) == nil
}

// RemoveSchedule deletes a schedule that nothing uses.
func (m *Manager) RemoveSchedule(ctx context.Context, name string) error {
	return m.changeRules(ctx, false, func(tx *database.Tx, s site) error {
		rules, err := tx.ScheduledRules()
		if err != nil {
			return err
		}
		if user, used := rules.UserOfSchedule(strings.TrimSpace(name)); used {
			return access.Invalid("name", "the schedule is still used, by %s", user)
		}
		return remove(s.rules.Schedules, "schedule", name)
	})
}

// SetHoliday makes a day a holiday, or an ordinary day again.
func (m *Manager) SetHoliday(ctx context.Context, day string, holiday bool) error {
	return m.changeRules(ctx, false, func(_ *database.Tx, s site) error {
		date, err := access.ParseDateAt(day, s.now)
		if err == nil && (date == "" || date.HasTime()) {
			err = errors.New("a holiday is a whole day, such as 2027-12-25")
		}
		s.rules.Holidays = slices.DeleteFunc(s.rules.Holidays, func(other access.Date) bool { return other == date })
		if holiday {
			s.rules.Holidays = append(s.rules.Holidays, date)
		}
		return access.InField("day", err)
	})
}

// SetHoldOpen says when a door stands unlocked. With no schedule it never does.
func (m *Manager) SetHoldOpen(ctx context.Context, door string, schedule access.Schedule) error {
	return m.changeRules(ctx, false, func(_ *database.Tx, s site) error {
		door = spelling(s.rules.HoldOpen, door)
		if strings.TrimSpace(string(schedule)) == "" {
			delete(s.rules.HoldOpen, door)
			return nil
		}
		if !containsFold(s.state.DoorNames(), door) {
			return access.Invalid("door", "the fleet has no door %q", door)
		}
		s.rules.HoldOpen[door] = schedule
		return access.InField("schedule", s.rules.CheckSchedule(schedule))
	})
}

// SetTimezone sets the zone of every schedule and date, as in "Europe/London".
func (m *Manager) SetTimezone(ctx context.Context, zone string) error {
	return m.changeRules(ctx, false, func(_ *database.Tx, s site) error {
		s.rules.Timezone = strings.TrimSpace(zone)
		_, err := s.rules.Zone()
		return access.InField("timezone", err)
	})
}
