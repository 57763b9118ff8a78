// Veinctl looks after one door through its daemon's socket, and a fleet of
// doors through their broker.
package main

import (
	"os"
	"slices"

	"github.com/alecthomas/kong"

	"veind/internal/cli"
)

// verb is one line of the help. A command's Help method gives its example.
type verb struct {
	group, name, help string
	command           any
}

// The groups of the help.
const (
	setUp    = "Set up"
	people   = "People"
	operate  = "Operate"
	maintain = "Maintain"
	fleets   = "Fleets"
)

func verbs() []verb {
	return []verb{
		{operate, "status", "Show the door at a glance.", new(statusCmd)},
		{maintain, "safe-state", "Lock the door and turn the ring off, after a crash.", new(safeStateCmd)},
	}
}

func main() {
	// Kong takes longer to study every verb than a quick one takes to run.
	offered := verbs()
	if i := slices.IndexFunc(offered, func(v verb) bool { return len(os.Args) > 1 && v.name == os.Args[1] }); i >= 0 {
		offered = offered[i : i+1]
	}
	var options []kong.Option
	for _, v := range offered {
		options = append(options, kong.DynamicCommand(v.name, v.help, v.group, v.command))
	}
	cli.Main("veinctl", "Look after a vein door terminal, or a fleet of them.", new(app), options...)
}
