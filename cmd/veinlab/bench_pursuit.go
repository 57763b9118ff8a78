package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"time"

	"veind/internal/lab/bench"
	"veind/internal/sys/cli"
	"veind/model/kernel"
)

type benchPursuitCmd struct {
	Dir     string  `arg:"" help:"Folder with problem.json, dictionary.f32 and signals.f32."`
	Gap     float64 `default:"0.01" placeholder:"FRACTION" help:"How near the optimum the objective must come (default: ${default})."`
	Threads int     `default:"1" placeholder:"N" help:"Threads that share one pursuit (default: ${default})."`
}

func (*benchPursuitCmd) Help() string {
	return `For each signal it finds the fewest sweeps that come within the gap, and prints the median time of nine such pursuits, each from zero.

dictionary.f32 holds up to 256 filters of 8×8 and unit length, and signals.f32 the signals, both row after row as little-endian float32. problem.json gives their sizes, and the least objective of each signal:

  {"filters": 81, "patch": 8, "height": 64, "width": 80,
   "lambda": 0.8, "optimum": [252.3, 240.1]}`
}

func (c *benchPursuitCmd) Validate() error {
	switch {
	case !(c.Gap > 0):
		return errors.New("--gap must be above zero")
	case c.Threads < 1:
		return errors.New("--threads must be at least 1")
	}
	return nil
}

func (c *benchPursuitCmd) Run(ctx context.Context, parent *benchCmd) error {
	problem, err := bench.ReadProblem(c.Dir)
	if err != nil {
		return err
	}
	solutions, err := problem.Solve(ctx, c.Gap, c.Threads)
	if err != nil {
		return err
	}
	if parent.JSON {
		var out struct {
			MS        []float64 `json:"ms"`
			Objective []float64 `json:"objective"`
		}
		for _, s := range solutions {
			out.MS, out.Objective = append(out.MS, bench.Milliseconds(s.Time)), append(out.Objective, s.Objective)
		}
		return cli.JSON(os.Stdout, out)
	}
	table := cli.NewTable(os.Stdout, "SIGNAL", "SWEEPS", "MS", "OBJECTIVE", "OPTIMUM")
	var times []time.Duration
	for i, s := range solutions {
		times = append(times, s.Time)
		table.Row(strconv.Itoa(i+1), strconv.Itoa(s.Sweeps), benchTime(s.Time),
			fmt.Sprintf("%.3f", s.Objective), fmt.Sprintf("%.3f", problem.Optimum[i]))
	}
	if err := table.Flush(); err != nil {
		return err
	}
	fmt.Printf("\nMedian %s ms on %s, %s kernels\n",
		benchTime(bench.SpreadOf(times).Median), cli.Count(c.Threads, "thread", "threads"), kernel.Name())
	return nil
}
