package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"

	"veind/internal/access"
	"veind/internal/cli"
	"veind/internal/control"
	"veind/internal/fleet"
	"veind/internal/fleet/library"
	"veind/internal/fleet/link"
	"veind/internal/fleet/rollout"
	"veind/internal/wire"
)

type fleetEnrolCmd struct {
	ID      string `arg:"" help:"The person's ID, as in the roster."`
	At      string `required:"" placeholder:"DOOR" help:"The door at which they stand."`
	Name    string `help:"The name to show until the roster lists them."`
	Hand    string `placeholder:"LABEL" help:"A label for the hand, such as left."`
	Add     bool   `xor:"how" help:"Give someone who is enrolled another hand."`
	Replace bool   `xor:"how" help:"Refresh one of their hands."`
}

func (fleetEnrolCmd) Help() string {
	return `The door's prompts appear here, for you to pass on. The hand stays at that door until 'collect' and 'release' take it to the others. Ctrl-C saves nothing.

Example:
  veinctl fleet enrol ada --at front --hand right`
}

func (c fleetEnrolCmd) Run(ctx context.Context, a *app, f *fleet.Fleet) error {
	if err := access.CheckName(c.ID); err != nil {
		return control.Errorf(control.Invalid, "%v", err)
	}
	state, err := f.State()
	if err != nil {
		return err
	}
	if _, err := state.Select([]string{c.At}, nil); err != nil {
		return err
	}
	l, err := connect(ctx, f, link.Options{})
	if err != nil {
		return err
	}
	defer l.Close()

	who := wire.Enrolment{Person: c.ID, Name: c.Name, Hand: c.Hand, Add: c.Add, Replace: c.Replace}
	_, err = l.Command(ctx, c.At, wire.Command{Action: wire.Enrol, By: manager(), Enrolment: who}, func(prompt string) { cli.Warnf("%s", prompt) })
	switch outcome := outcomeOf(c.At, err); {
	case err == nil:
		return a.say(map[string]string{"person": c.ID, "door": c.At}, "Enrolled %s at %s. Next: veinctl fleet collect", c.ID, c.At)
	case ctx.Err() != nil:
		return ctx.Err()
	case outcome.Stage == rollout.Failed:
		return control.Errorf(control.Refused, "%s: %v", c.At, err)
	default:
		return control.Errorf(control.Unreachable, "%s: %v", c.At, err)
	}
}

type fleetCollectCmd struct {
	doorFlags
}

func (fleetCollectCmd) Help() string {
	return `It asks every door that has reported such hands, or the doors that you name. The hands travel encrypted and signed, and stay at their doors until a release holds them.

Example:
  veinctl fleet collect`
}

func (c fleetCollectCmd) Run(ctx context.Context, a *app, f *fleet.Fleet) error {
	hands, outcomes, err := c.ask(ctx, f)
	if err != nil {
		return err
	}
	result := struct {
		Collected []library.Arrival `json:"collected"`
		Doors     []rollout.Outcome `json:"doors"`
	}{Doors: outcomes}
	var refused map[string]error
	err = withLibrary(f, func(l *library.Library) (err error) {
		result.Collected, refused, err = l.Collect(hands)
		return err
	})
	if err != nil {
		return err
	}
	for i, o := range outcomes {
		if refused[o.Door] != nil {
			outcomes[i] = outcomeOf(o.Door, refused[o.Door])
		}
	}

	err = a.print(result, func() error {
		table := cli.NewTable(os.Stdout)
		for _, hand := range result.Collected {
			table.Row("Collected", describeArrival(hand))
		}
		for _, o := range outcomes {
			if o.Stage != rollout.Done {
				table.Row("Not collected", fmt.Sprintf("%s: %s", o.Door, o.Detail))
			}
		}
		return errors.Join(table.Flush(), printLine("%s for the next release.", cli.Count(len(result.Collected), "new hand", "new hands")))
	})
	if err != nil {
		return err
	}
	return statusOf(outcomes)
}

func (c fleetCollectCmd) ask(ctx context.Context, f *fleet.Fleet) (map[string][]wire.LocalHand, []rollout.Outcome, error) {
	state, err := f.State()
	if err != nil {
		return nil, nil, err
	}
	names, err := c.choose(state)
	if err != nil {
		return nil, nil, err
	}
	l, err := connect(ctx, f, link.Options{Doors: true})
	if err != nil {
		return nil, nil, err
	}
	defer l.Close()
	var doors []string
	for _, door := range l.Doors(names) {
		if len(c.Doors) > 0 || door.Report != nil && door.Report.LocalHands > 0 {
			doors = append(doors, door.Name)
		}
	}

	var mu sync.Mutex
	hands := map[string][]wire.LocalHand{}
	failures := link.Each(doors, link.LongReplies, func(door string) error {
		sent, err := l.Collect(ctx, door, manager())
		mu.Lock()
		defer mu.Unlock()
		hands[door] = sent
		return err
	})
	return hands, outcomesOf(doors, failures), ctx.Err()
}
