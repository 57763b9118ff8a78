//go:build long

package footprint

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"text/tabwriter"
)

var (
	own     = flag.String("checkout", "../..", "the checkout to measure, with its programs in bin/ and any package in dist/")
	against = flag.String("against", "", "another such checkout, to compare with")
)

// row is one figure. Zero stands for no limit.
type row struct {
	name, unit string
	most       float64
	// mostShare is the limit as a share of the other checkout's figure.
	mostShare float64
}

// build is one checkout under measurement.
type build struct {
	*testing.T
	checkout string
	note     func(row, float64)
}

func (b build) programs() string { return filepath.Join(b.checkout, "bin") }

func TestFootprint(t *testing.T) {
	var rows []row
	figures := [2]map[row]float64{{}, {}}
	models := newModels(t)
	for _, part := range []struct {
		name    string
		measure func(build)
	}{
		{"libraries", countLibraries},
		{"package", sizePackage},
		{"few", models.measureFew},
		{"crowd", models.measureCrowd},
		{"writes", models.measureWrites},
		{"card", measureCard},
	} {
		for i, checkout := range []string{*own, *against} {
			if checkout == "" {
				continue
			}
			t.Run(part.name+"/"+[]string{"this", "other"}[i], func(t *testing.T) {
				checkout, err := filepath.Abs(checkout)
				must(t, err)
				part.measure(build{t, checkout, func(r row, figure float64) {
					if figures[i][r] = figure; !slices.Contains(rows, r) {
						rows = append(rows, r)
					}
				}})
			})
		}
	}
	report(t, rows, figures[0], figures[1])
}

func report(t *testing.T, rows []row, this, other map[row]float64) {
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "\tTHIS\tOTHER\tSHARE")
	for _, r := range rows {
		fmt.Fprint(table, r.name)
		for _, figures := range []map[row]float64{this, other} {
			fmt.Fprint(table, "\t")
			if figure, measured := figures[r]; measured {
				fmt.Fprintf(table, "%.4g %s", figure, r.unit)
			}
		}
		fmt.Fprint(table, "\t")
		if this[r] > 0 && other[r] > 0 {
			fmt.Fprintf(table, "1/%.1f", other[r]/this[r])
		}
		fmt.Fprintln(table)
		if r.most > 0 && this[r] > r.most {
			t.Errorf("%s: the limit is %v %s", r.name, r.most, r.unit)
		}
		if limit := r.mostShare * other[r]; limit > 0 && this[r] > limit {
			t.Errorf("%s: the limit is %.4g %s", r.name, limit, r.unit)
		}
	}
	must(t, table.Flush())
}

func countLibraries(b build) {
	listed, err := exec.Command("ldd", filepath.Join(b.programs(), "veind")).Output()
	must(b, err)
	b.note(row{name: "Lines of ldd veind", most: 30}, float64(strings.Count(string(listed), "\n")))
}

func sizePackage(b build) {
	packages, err := filepath.Glob(filepath.Join(b.checkout, "dist", "veind_*+deb12_arm64.deb"))
	if must(b, err); len(packages) == 0 {
		b.Skip("there is no package: make deb-arm64-12")
	}
	script := exec.Command("../../systemd/scripts/deb-size", "12", packages[0])
	script.Stderr = os.Stderr
	out, err := script.Output()
	must(b, err)
	sizes := strings.Fields(string(out))
	for i, r := range []row{
		{name: "Installed, the package alone", unit: "MB"},
		{name: "Installed, with dependencies", unit: "MB", mostShare: 1. / 3},
		{name: "Installed, with recommended packages too", unit: "MB"},
	} {
		bytes, err := strconv.ParseFloat(sizes[i], 64)
		must(b, err)
		b.note(r, bytes/1e6)
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
