package console

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"veind/internal/access"
	"veind/internal/fleet/manager"
	"veind/internal/fleet/operators"
)

func (c *Console) routeSchedules() {
	list := c.page("/schedules", operators.View, c.showSchedules)
	list.form("add-holiday", operators.ManagePeople, func(r *request) error { return c.setHoliday(r, true) })
	list.form("remove-holiday", operators.ManagePeople, func(r *request) error { return c.setHoliday(r, false) })
	list.form("timezone", operators.ManagePeople, c.setTimezone)
	one := c.page("/schedule", operators.ManagePeople, c.showSchedule)
	one.form("save", operators.ManagePeople, c.saveSchedule)
	one.form("remove", operators.ManagePeople, c.removeSchedule)
	c.page("/week", operators.View, func(r *request) error { return r.render("week-preview", "Week", c.week(r, r.Query.Get("schedule"))) })
}

// week is what the template "week" draws.
type week struct {
	Days []day
	// Mistake is why the schedule cannot be drawn.
	Mistake string
}

type day struct {
	// Hours says in words what Bars draw.
	Name, Hours string
	Bars        []bar
}

// bar is a part of a drawing's width, in percent.
type bar struct{ Start, Size float64 }

func (c *Console) week(r *request, schedule string) week {
	laid, err := c.manager.Week(r.ctx, access.Schedule(cmp.Or(strings.TrimSpace(schedule), "always")))
	if err != nil {
		_, text := r.explain(err)
		return week{Mistake: text}
	}
	var w week
	for i := range laid.Days {
		weekday := (time.Monday + time.Weekday(i)) % time.Weekday(len(laid.Days))
		w.Days = append(w.Days, dayOf(weekday.String()[:3], laid.Days[weekday]))
	}
	w.Days = append(w.Days, dayOf("Holiday", laid.Holidays))
	return w
}

func dayOf(name string, spans []access.Span) day {
	const minutesPerPercent = 24 * 60 / 100.0
	d := day{Name: name}
	var hours []string
	for _, s := range spans {
		hours = append(hours, fmt.Sprintf("%02d:%02d–%02d:%02d", s.From/60, s.From%60, s.To/60, s.To%60))
		d.Bars = append(d.Bars, bar{float64(s.From) / minutesPerPercent, float64(s.To-s.From) / minutesPerPercent})
	}
	d.Hours = cmp.Or(strings.Join(hours, ", "), "at no time")
	return d
}

func (c *Console) showSchedules(r *request) error {
	definitions, err := c.manager.Definitions(r.ctx)
	if err != nil {
		return err
	}
	weeks := map[string]week{}
	for _, schedule := range definitions.Schedules {
		weeks[schedule.Name] = c.week(r, string(schedule.Periods))
	}
	return r.render("schedules", "Schedules", struct {
		*request
		manager.Definitions
		Weeks map[string]week
	}{r, definitions, weeks})
}

func (c *Console) showSchedule(r *request) error {
	definitions, err := c.manager.Definitions(r.ctx)
	if err != nil {
		return err
	}
	schedule, err := named(r, definitions.Schedules, func(s manager.Schedule) string { return s.Name })
	if err != nil {
		return err
	}
	schedule.Periods = cmp.Or(schedule.Periods, "Mon-Fri 08:00-18:00")
	return r.render("schedule", cmp.Or(schedule.Name, "Add a schedule"), struct {
		*request
		Schedule manager.Schedule
		Week     week
	}{r, schedule, c.week(r, r.Form("save").Text("periods", "", string(schedule.Periods)).Value)})
}

func (c *Console) saveSchedule(r *request) error {
	schedule := manager.Schedule{Name: r.value("name"), Periods: access.Schedule(r.value("periods")), Revision: r.value("revision")}
	if err := c.manager.SaveSchedule(r.ctx, schedule); err != nil {
		return err
	}
	return r.done("/schedules", "The schedule %s is saved.", schedule.Name)
}

func (c *Console) removeSchedule(r *request) error {
	name := r.Query.Get("name")
	if !r.confirmed() {
		return &question{Title: "Remove the schedule " + name + "?", Text: "Only a schedule that nothing uses can be removed.", Button: "Remove"}
	}
	if err := c.manager.RemoveSchedule(r.ctx, name); err != nil {
		return err
	}
	return r.done("/schedules", "The schedule %s is removed.", name)
}

func (c *Console) setHoliday(r *request, holiday bool) error {
	if err := c.manager.SetHoliday(r.ctx, r.value("day"), holiday); err != nil {
		return err
	}
	return r.done(r.Here(), "The holidays are saved.")
}

func (c *Console) setTimezone(r *request) error {
	defined, err := c.manager.Definitions(r.ctx)
	if err := cmp.Or(err, r.checkUnchanged(defined.Timezone)); err != nil {
		return err
	}
	if err := c.manager.SetTimezone(r.ctx, r.value("timezone")); err != nil {
		return err
	}
	return r.done(r.Here(), "The time zone is saved.")
}
