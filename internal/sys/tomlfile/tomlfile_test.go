package tomlfile

import (
	"bytes"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/pelletier/go-toml/v2"
	"pgregory.net/rapid"
)

type member struct {
	Name string
	Tags []string
}

type club struct {
	Zone   string
	Notes  map[string]string
	People map[string]member
}

// checkAgainstLibrary wants what go-toml makes of the whole document.
func checkAgainstLibrary(t interface{ Fatalf(string, ...any) }, text string) {
	var want club
	wantErr := toml.NewDecoder(bytes.NewReader([]byte(text))).DisallowUnknownFields().Decode(&want)
	for _, size := range []int{1, 2, entriesPerBatch} {
		var got club
		err := decode([]byte(text), &got, size)
		if (err == nil) != (wantErr == nil) || err == nil && !reflect.DeepEqual(got, want) {
			t.Fatalf("in batches of %d: got %+v, %v; want %+v, %v; from:\n%s", size, got, err, want, wantErr, text)
		}
	}
}

var expressions = []string{
	"[people]", "[people.a]", "[people.b]", `[ "people" . 'a' ] # a`, "[notes]", "[[people]]", "[people.a.tags]", "[zone]",
	`name = "x"`, `tags = ["x",` + "\n" + `"y"]`, `a = {name = "y"}`, `b.name = "z"`, `a.tags = []`, `c = "note"`, `zone = "z"`,
	`people.a.name = "p"`, `people.b = {}`, `people.a.tags = ["t"]`, "people = {}", `notes.a = """` + "\n" + `[people]"""`,
	`people = {a.name = "i", b = {name = "j"}, a.tags = ["k"]}`, "people = {c = {}, c = {}}", "# note", "", "name = ",
}

func TestBatchesMeanWhatTheWholeDoes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		lines := rapid.SliceOfN(rapid.SampledFrom(expressions), 0, 6).Draw(t, "lines")
		checkAgainstLibrary(t, strings.Join(lines, "\n"))
	})
	for _, first := range expressions {
		for _, second := range expressions {
			checkAgainstLibrary(t, first+"\r\n"+second)
		}
	}
}

func FuzzDecode(f *testing.F) {
	for _, first := range expressions {
		f.Add(first + "\n[people.z]\nname = 'z'")
	}
	f.Fuzz(func(t *testing.T, text string) {
		if len(text) < maxKeys {
			checkAgainstLibrary(t, text)
		}
	})
}

// layouts are the ways to write many people, each on one line after the first.
var layouts = map[string][3]string{
	"tables":        {"", "[people.p%d]", ""},
	"inline tables": {"[people]", "p%d = {name = 'x'}", ""},
	"dotted keys":   {"", "people.p%d.name = 'x'", ""},
	"dotted inside": {"[people]", "p%d.name = 'x'", ""},
	"one table":     {"people = {", "p%d = {name = 'x'},", "}"},
}

func document(layout [3]string, people int, last string) []byte {
	text := []byte(layout[0] + "\n")
	for i := range people {
		text = fmt.Appendf(text, layout[1]+"\n", i)
	}
	return append(text, last+"\n"+layout[2]...)
}

func TestEveryLayoutIsBatchedAndKeepsItsLines(t *testing.T) {
	const people = 300
	for name, layout := range layouts {
		var got club
		if err := Decode(document(layout, people, ""), &got); err != nil || len(got.People) != people {
			t.Errorf("%s: got %d people, %v", name, len(got.People), err)
		}
		if batches, _ := split(document(layout, people, ""), entriesPerBatch); len(batches) < people/entriesPerBatch {
			t.Errorf("%s: only %d batches", name, len(batches))
		}
		for _, mistake := range []string{fmt.Sprintf(layout[1], 7), "nme = 'x'", "= 1"} {
			if err := Decode(document(layout, people, mistake), new(club)); err == nil || !strings.HasPrefix(err.Error(), "line 302: ") {
				t.Errorf("%s, then %q: got %v", name, mistake, err)
			}
		}
	}
}

func TestListUnderTheWrongHeader(t *testing.T) {
	for want, layout := range map[string][3]string{
		`line 2: there is no setting "people.ada.p0"`: {"[people.ada]", "p%d = {name = 'x'}", ""},
		`line 2: "people.ada" has too many settings`:  {"[people.ada]\nall = {", "p%d = {name = 'x'},", "}"},
		`line 2: there is no setting "p0"`:            {"", "[p%d]", ""},
	} {
		if err := Decode(document(layout, maxKeys, ""), new(club)); err == nil || err.Error() != want {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func BenchmarkDecode(b *testing.B) {
	for name, layout := range layouts {
		for _, people := range []int{10_000, 113_000} {
			text := document(layout, people, "")
			b.Run(fmt.Sprint(name, "/", people), func(b *testing.B) {
				for b.Loop() {
					if err := Decode(text, new(club)); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
	}
}
