package sheet

import (
	"bytes"
	"encoding/csv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"veind/internal/access"
)

const clean = `id,name,groups,valid_until
007,"O'Neil, Zoë",staff;night,2031-01-31
=1+1,<b>,,
`

func TestSpreadsheetsGiveTheCleanResult(t *testing.T) {
	want := []Row{
		{ID: "007", Person: access.Person{Name: "O'Neil, Zoë", Groups: []string{"staff", "night"}, ValidUntil: "2031-01-31"}},
		{ID: "=1+1", Person: access.Person{Name: "<b>"}},
	}
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	if err != nil {
		t.Fatal(err)
	}
	for name, text := range map[string]string{
		"clean":          clean,
		"Excel":          "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n"),
		"old Mac":        strings.ReplaceAll(clean, "\n", "\r"),
		"UTF-16":         utf16,
		"titles":         "Person\n\"Staff\" list,,,\n\n" + clean,
		"empty rows":     strings.ReplaceAll(clean, "\n", "\n,,,\n\n"),
		"pasted":         strings.Replace(clean, "=1", "id,name,groups,valid_until\n=1", 1),
		"semicolons":     "sep=;\nID;Full Name;Group;Valid-To\n007;O'Neil, Zoë;staff, night;31.01.2031\n=1+1;<b>\n",
		"tabs":           "\tuntil\tid\tname\tgroups\n\t31 Jan 2031\t007\tO'Neil, Zoë\tstaff|night\n\t\t=1+1\t<b>\t\t\t",
		"spaces":         "id , name , groups , until\n 007 , \"O'Neil,  Zoë\", staff ; night , 2031-01-31 00:00:00\n=1+1\u00a0, <b>\n",
		"ignored column": "id,E-Mail,name,groups,until\n007,a@example.com,\"O'Neil, Zoë\",\"staff\nnight\",1/31/2031\n=1+1,,<b>\n",
	} {
		got, err := Read(strings.NewReader(text), Options{Ignore: []string{"email"}})
		if diff := cmp.Diff(want, got, cmpopts.IgnoreFields(Row{}, "Line")); err != nil || diff != "" {
			t.Errorf("%s: %v\n%s", name, err, diff)
		}
	}
}

func TestWhatIsInDoubtIsRefused(t *testing.T) {
	for text, want := range map[string]string{
		"":                               "no row of headings",
		"ada,Ada\n":                      "no row of headings",
		"id,name\n":                      "lists nobody",
		"id,last day\nada,x\n":           `"last day" is none of`,
		"id,until,valid_to\nada\n":       "mean the same",
		"id\nada\n\nada\n":               `line 4: "ada" is on line 2 too`,
		"id,name\n,Ada\n":                "line 2: the row has no id",
		"id,name\nada,King, Ada\n":       `line 2: "Ada" stands under no heading`,
		"id,,name\nada,2020-01-01,Ada\n": "stands under no heading",
		"id,until\nada,01/02/2031\n":     "--dates",
		"id,until\nada,47880\n":          "not a date",
		"id,name\nada,\"Ada\nbob,Bob\n":  "line 2",
		"id\nZo\xeb\n":                   "CSV UTF-8",
		"id\n\"a\x1bb\"\n":               "control character",
		strings.Repeat("x", maxSize+1):   "larger than",
	} {
		if _, err := Read(strings.NewReader(text), Options{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q: got %v, want %q", text, err, want)
		}
	}
}

func TestDateOrder(t *testing.T) {
	for _, c := range []struct {
		order DateOrder
		cell  string
		want  access.Date
	}{
		{DayFirst, "01/02/2031", "2031-02-01"},
		{MonthFirst, "1/2/31", "2031-01-02"},
		{MonthFirst, "2031-02-01", "2031-02-01"},
		{MonthFirst, "1 Feb 2031", "2031-02-01"},
		{MonthFirst, "31/01/2031", ""},
	} {
		if got, err := c.order.parse(c.cell); got != c.want || (err == nil) != (c.want != "") {
			t.Errorf("%s %q: got %q, %v", c.order, c.cell, got, err)
		}
	}
}

func TestCellOfSeparatorsAloneOpensNoDoor(t *testing.T) {
	rows, err := Read(strings.NewReader("id,doors\nada,;\nbob,\n"), Options{})
	if err != nil || rows[0].Doors == nil || rows[1].Doors != nil {
		t.Errorf("got %#v, %v", rows, err)
	}
}

func TestAnyIDSurvivesAnySeparator(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		id := "x" + rapid.StringMatching(`[a-zë,;|"' /#=<>.]{0,12}`).Draw(t, "id") + "x"
		var file bytes.Buffer
		table := csv.NewWriter(&file)
		table.Comma = rapid.SampledFrom([]rune(separators)).Draw(t, "separator")
		if err := table.WriteAll([][]string{{"name", "id"}, {"", id}}); err != nil {
			t.Fatal(err)
		}
		if rows, err := Read(&file, Options{}); err != nil || len(rows) != 1 || rows[0].ID != id {
			t.Fatalf("got %+v, %v", rows, err)
		}
	})
}

func FuzzRoster(f *testing.F) {
	f.Add(clean, true)
	f.Add("sep=;\nID;From;Doors\nada;1.2.31;a,b\n", false)
	f.Fuzz(func(t *testing.T, text string, dayFirst bool) {
		var o Options
		if dayFirst {
			o.Dates = DayFirst
		}
		rows, err := Read(strings.NewReader(text), o)
		if (err == nil) == (len(rows) == 0) {
			t.Fatalf("got %d rows and %v", len(rows), err)
		}
		seen := map[string]bool{}
		for _, row := range rows {
			date, err := access.ParseDate(string(row.ValidUntil))
			if access.CheckName(row.ID) != nil || seen[row.ID] || err != nil || date != row.ValidUntil {
				t.Fatalf("got %+v", row)
			}
			seen[row.ID] = true
		}
	})
}
