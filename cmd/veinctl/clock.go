package main

import (
	"context"
	"strings"
	"time"

	"veind/internal/control"
)

type clockCmd struct {
	Show  clockShowCmd  `cmd:"" default:"1" help:"Show the door's time, and whether it is trusted."`
	Trust clockTrustCmd `cmd:"" help:"Vouch for the time that the door shows."`
	Set   clockSetCmd   `cmd:"" help:"Give the door the time, and vouch for it."`
}

func (clockCmd) Help() string {
	return `A board with no network and no clock battery boots with a stale time, and refuses people with time limits until someone vouches for it. Your word holds until the next boot. The system's own clock is left as it is.

Examples:
  veinctl clock
  veinctl clock set 2027-01-31 14:05`
}

type clockShowCmd struct{}

func (clockShowCmd) Help() string { return "Example:\n  veinctl clock show" }

func (clockShowCmd) Run(ctx context.Context, a *app) error {
	s, err := call(ctx, a, control.Status, control.None{})
	if err != nil {
		return err
	}
	return a.say(s, "%s", describeClock(s))
}

type clockTrustCmd struct{}

func (clockTrustCmd) Help() string { return "Example:\n  veinctl clock trust" }

func (clockTrustCmd) Run(ctx context.Context, a *app) error { return setClock(ctx, a, time.Time{}) }

type clockSetCmd struct {
	Time []string `arg:"" help:"The date and time, in the zone of the access rules unless it has an offset."`
}

func (clockSetCmd) Help() string {
	return "Examples:\n  veinctl clock set 2027-01-31 14:05\n  veinctl clock set 2027-01-31T14:05:00+01:00"
}

func (c clockSetCmd) Run(ctx context.Context, a *app) error {
	zone, err := doorZone(ctx, a)
	if err != nil {
		return err
	}
	now, ok := parseDateTime(strings.Join(c.Time, " "), zone)
	if !ok {
		return control.Errorf(control.Invalid, "%q is not a date and time: write it as in 2027-01-31 14:05", strings.Join(c.Time, " "))
	}
	return setClock(ctx, a, now)
}

func setClock(ctx context.Context, a *app, now time.Time) error {
	s, err := call(ctx, a, control.SetClock, now)
	if err != nil {
		return err
	}
	return a.say(s, "%s", describeClock(s))
}

// doorZone returns the zone in which the door reads its schedules.
func doorZone(ctx context.Context, a *app) (*time.Location, error) {
	s, err := call(ctx, a, control.Status, control.None{})
	if err != nil {
		return nil, err
	}
	return time.LoadLocation(s.Zone)
}

func parseDateTime(text string, zone *time.Location) (time.Time, bool) {
	text = strings.Replace(text, "T", " ", 1)
	for _, layout := range []string{"2006-01-02 15:04:05Z07:00", time.DateTime, "2006-01-02 15:04"} {
		if t, err := time.ParseInLocation(layout, text, zone); err == nil {
			return t, true
		}
	}
	return time.Time{}, false
}
