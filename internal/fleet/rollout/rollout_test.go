package rollout_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"veind/internal/fleet/fleettest"
	"veind/internal/fleet/link"
	"veind/internal/fleet/rollout"
	"veind/internal/mosquitto/brokertest"
	"veind/internal/wire"
)

func TestCanariesThatFailStopTheRollout(t *testing.T) {
	for name, c := range map[string]struct {
		before, after func(*fleettest.Door)
		want          string
		offered       uint64
	}{
		"refusal":    {before: func(d *fleettest.Door) { d.Stop(); d.Limits.Size = 1; d.Start() }, want: "too_large"},
		"new fault":  {after: func(d *fleettest.Door) { d.Uplink.SetState(wire.State{Faults: []string{"model"}}) }, want: "a new fault: model", offered: 1},
		"going dark": {after: (*fleettest.Door).Stop, want: "went offline", offered: 1},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			site := fleettest.NewSite(t)
			doors := site.StartDoors("canary", "other")
			if c.before != nil {
				c.before(doors[0])
			}
			manager := site.Link(link.Options{Doors: true})
			site.AwaitOnline(manager)
			plan := rollout.Plan{Version: site.Release("ada"), Canaries: []string{"canary"}, Soak: brokertest.Patience, Patience: fleettest.Patient()}
			plan.Tell = func(o rollout.Outcome, _, _ int) {
				if o.Stage == rollout.Done {
					c.after(doors[0])
				}
			}

			outcomes, err := rollout.Push(t.Context(), site.Fleet, manager, plan)
			if !errors.Is(err, rollout.ErrCanaries) || len(outcomes) != 1 || outcomes[0].Stage != rollout.Failed || !strings.Contains(outcomes[0].Detail, c.want) {
				t.Errorf("got %+v, %v", outcomes, err)
			}
			if a := site.Now().Announcement; a.For("other").Version != 0 || a.For("canary").Version != c.offered || doors[1].Admits("ada") {
				t.Errorf("the announcement is %+v", a)
			}
		})
	}
}

func TestPushToSomeDoorsAndThenAll(t *testing.T) {
	t.Parallel()
	site := fleettest.NewSite(t)
	doors := site.AddDoors("a", "b", "off")
	doors[0].Start()
	doors[1].Start()
	manager := site.Link(link.Options{Doors: true})
	plan := rollout.Plan{Version: site.Release("ada"), Doors: []string{"a"}, Spread: time.Second, Patience: fleettest.Patient()}
	site.AllDone(rollout.Push(t.Context(), site.Fleet, manager, plan))
	if !doors[0].Admits("ada") || doors[1].Admits("ada") {
		t.Error("the release went to the wrong doors")
	}

	plan.Doors, plan.Canaries, plan.Offline = nil, []string{"b"}, false
	outcomes, err := rollout.Push(t.Context(), site.Fleet, manager, plan)
	site.AllDone(outcomes[:2], err)
	if outcomes[2].Stage != rollout.Offline {
		t.Errorf("got %+v", outcomes)
	}
	doors[2].Start().AwaitVersion(plan.Version)
}
