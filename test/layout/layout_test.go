// Package layout has only tests. They hold the folders and imports to the
// design in docs/developer/architecture.md.
package layout

import (
	"os"
	"os/exec"
	"path"
	"slices"
	"strings"
	"testing"
)

// listed returns, for each of our packages, the words that a go list template
// gives. Our own packages are named without "veind/".
func listed(t *testing.T, field string) map[string][]string {
	t.Helper()
	out, err := exec.CommandContext(t.Context(), "go", "list", "-f", `{{.ImportPath}} {{join .`+field+` " "}}`, "veind/...").Output()
	if err != nil {
		t.Fatal(err)
	}
	packages := map[string][]string{}
	for line := range strings.Lines(string(out)) {
		words := strings.Fields(line)
		for i := range words {
			words[i] = strings.TrimPrefix(words[i], "veind/")
		}
		packages[words[0]] = words[1:]
	}
	if len(packages["cmd/veind"]) == 0 {
		t.Fatalf("go list gave %q", out)
	}
	return packages
}

func within(path string, roots ...string) bool {
	return slices.ContainsFunc(roots, func(root string) bool { return strings.HasPrefix(path+"/", root+"/") })
}

const (
	terminal  = "internal/terminal"
	fleet     = "internal/fleet"
	lab       = "internal/lab"
	protocol  = "internal/protocol"
	access    = "internal/access"
	recognise = "internal/recognise"
	sys       = "internal/sys"
	demo      = "internal/demo"
	testkit   = "internal/testkit"
)

var stages = []string{"capture", "pipeline", "model", "gpio", "config"}

func TestEveryPackageHasAPlaceAndANameOfItsOwn(t *testing.T) {
	places := append([]string{"cmd", "vein", "test", terminal, fleet, lab, protocol, access, recognise, sys, demo, testkit}, stages...)
	named := map[string]string{}
	for pkg := range listed(t, "Imports") {
		if !within(pkg, places...) || slices.Contains([]string{terminal, fleet, lab, protocol, sys, testkit}, pkg) {
			t.Errorf("%s has no place in the design", pkg)
		}
		if other, taken := named[path.Base(pkg)]; taken {
			t.Errorf("%s and %s have the same name", pkg, other)
		}
		named[path.Base(pkg)] = pkg
	}
}

func TestTheArchitecturePageNamesEveryPackage(t *testing.T) {
	page, err := os.ReadFile("../../docs/developer/architecture.md")
	if err != nil {
		t.Fatal(err)
	}
	for pkg := range listed(t, "Imports") {
		name := path.Base(pkg)
		if !within(pkg, "model/internal") && !strings.Contains(string(page), "`"+name+"`") && !strings.Contains(string(page), "/"+name+"`") {
			t.Errorf("docs/developer/architecture.md does not say what %s is for", pkg)
		}
	}
}

func TestLibrariesStayInTheirPackages(t *testing.T) {
	homes := map[string][]string{
		"gocv.io":            {"capture", "pipeline"},
		"periph.io":          {"gpio"},
		"github.com/eclipse": {sys + "/mqtt"},
		"modernc.org":        {fleet},
		"testing":            {testkit, "model/internal/veintest"},
		testkit:              {testkit},
	}
	for pkg, imports := range listed(t, "Imports") {
		for _, imported := range imports {
			for library, home := range homes {
				if within(imported, library) && !within(pkg, home...) {
					t.Errorf("%s imports %s", pkg, imported)
				}
			}
		}
	}
}

// The check is of all dependencies, also those by way of another package.
func TestDependenciesRunOneWay(t *testing.T) {
	programs := []string{terminal, fleet, lab, demo}
	forbidden := map[string][]string{
		"cmd/veinctl": {"gocv.io"},
		"vein":        append([]string{sys, protocol, access, recognise, "github.com", "golang.org", "gonum.org", "gocv.io"}, stages...),
		terminal:      {fleet, lab, demo},
		fleet:         {terminal, lab, demo, "gocv.io"},
		lab:           {terminal, fleet, demo},
		protocol:      programs,
		access:        programs,
		recognise:     programs,
		sys:           slices.Concat(programs, stages, []string{protocol, access, recognise}),
	}
	for i, stage := range stages {
		forbidden[stage] = slices.Concat(stages[:i], stages[i+1:], []string{terminal, fleet, demo})
	}
	for pkg, deps := range listed(t, "Deps") {
		for root, others := range forbidden {
			at := slices.IndexFunc(deps, func(dep string) bool { return within(dep, others...) })
			if at >= 0 && within(pkg, root) {
				t.Errorf("%s depends on %s", pkg, deps[at])
			}
		}
	}
}
