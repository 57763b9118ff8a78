package main

import (
	"strings"
	"testing"

	"github.com/alecthomas/kong"
)

func TestPlainStatusReadsFlagsAsKongDoes(t *testing.T) {
	t.Setenv("VEIND_CONFIG", "from-env.toml")
	for line, plain := range map[string]bool{
		"status": true, "status --json -c a.toml": true, "--config=a.toml status --socket s": true,
		"status --help": false, "status now": false, "--config status": false, "fleet status": false, "": false,
	} {
		got, ok := plainStatus(strings.Fields(line))
		if ok != plain {
			t.Errorf("%q: taken is %v", line, ok)
		}
		if want := new(app); ok {
			if _, err := kong.Must(want, commands([]string{"status"})...).Parse(strings.Fields(line)); err != nil || *got != *want {
				t.Errorf("%q gives %+v, and through kong %+v, %v", line, got, want, err)
			}
		}
	}
}

func TestEveryVerbHasHelpWithAnExample(t *testing.T) {
	parser, err := kong.New(new(app), commands(nil)...)
	if err != nil {
		t.Fatal(err)
	}
	for _, verb := range parser.Model.Leaves(true) {
		if verb.Help == "" || !strings.Contains(verb.Detail, "veinctl ") {
			t.Errorf("%q lacks help or an example", verb.Path())
		}
	}
}
