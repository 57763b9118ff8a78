//go:build long && linux

package scale

import (
	"flag"
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"
	"text/tabwriter"
)

const fewPeople = 10

var manyPeople = flag.Int("people", 100_000, "the size of the large site")

// BenchmarkEverything prints what each step costs at both sizes.
func BenchmarkEverything(b *testing.B) {
	checkNothingIsMissing(b)
	var small, large table
	for _, size := range []struct {
		people int
		into   *table
	}{{fewPeople, &small}, {*manyPeople, &large}} {
		b.Run(strconv.Itoa(size.people), func(b *testing.B) {
			files := writeFiles(b, size.people)
			b.Run("door", func(b *testing.B) { newRun(b, files, size.into).play("door") })
			b.Run("site", func(b *testing.B) {
				r := newRun(b, files, size.into)
				r.startBrokerAndFiles()

				for _, script := range []string{"site", "fleet", "serve", "fleet", "api", "console"} {
					r.play(script)
				}
			})
		})
	}
	printBeside(small, large)
}

// table has what the steps cost, in the order in which they ran.
type table []row

type row struct {
	script, step string
	cost
}

// cells gives the time that passed, and then each side's CPU time and peak memory.
func (c cost) cells() string {
	return fmt.Sprintf("%d\t%d\t%d\t%d\t%d\t", c.wall.Milliseconds(), c.manager.cpu.Milliseconds(), c.manager.peakKB>>10, c.door.cpu.Milliseconds(), c.door.peakKB>>10)
}

func printBeside(small, large table) {
	out := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', tabwriter.AlignRight)
	fmt.Fprintf(out, "%d people\t\t\t\t\t%d people\t\t\t\t\t\n", fewPeople, *manyPeople)
	fmt.Fprintln(out, strings.Repeat("ms\tCPU\tMB\tdoor CPU\tdoor MB\t", 2)+"  step")
	for i := range max(len(small), len(large)) {
		var label string
		for _, t := range []table{small, large} {
			if i >= len(t) {
				fmt.Fprint(out, "\t\t\t\t\t")
				continue
			}
			fmt.Fprint(out, t[i].cells())
			label = t[i].script + ": " + t[i].step
		}
		fmt.Fprintf(out, "  %.100s\n", label)
	}
	out.Flush()
}
