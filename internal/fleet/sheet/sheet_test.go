package sheet

import (
	"archive/zip"
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/xuri/excelize/v2"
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
		"semicolons":     "sep=;\nID;Full Name;Group;Valid-To\n007;O'Neil, Zoë;staff, night;31.01.2031\n=1+1;<b>;;\n",
		"tabs":           "\tuntil\tid\tname\tgroups\n\t31 Jan 2031\t007\tO'Neil, Zoë\tstaff|night\n\t\t=1+1\t<b>\t\t\t",
		"spaces":         "id , name , groups , until\n 007 , \"O'Neil,  Zoë\", staff ; night , 2031-01-31 00:00:00\n=1+1\u00a0, <b>, ,\n",
		"ignored column": "id,E-Mail,name,groups,until\n007,a@example.com,\"O'Neil, Zoë\",\"staff\nnight\",1/31/2031\n=1+1,,<b>,,\n",
	} {
		got, err := Read(strings.NewReader(text), Mapping{Columns: map[string]Field{"email": Ignore}})
		if diff := cmp.Diff(want, got, cmpopts.IgnoreFields(Row{}, "Line", "Unterminated")); err != nil || diff != "" {
			t.Errorf("%s: %v\n%s", name, err, diff)
		}
	}
}

func TestWhatIsInDoubtIsRefused(t *testing.T) {
	for text, want := range map[string]string{
		"":                      "no row of headings",
		"ada,Ada\n":             "no row of headings",
		"id,name\n":             "lists nobody",
		"id,floor\nada,x\n":     `"floor" is none of`,
		"id,gone\nada,1/2/27\n": `"gone" holds dates`,
		"id,name,to\nada,Ada,\n\nid,to\nbo,2026-01-31\n": "line 4: a second table",
		"id,name,to\nada,Ada,\nto,id,name\n":             "line 3: a second table",
		"id\nada\nID;Until\nbo;2026-01-31\n":             "line 3: a second table",
		"id,name\nada,Ada\ncode,gone\nbo,2026-01-31\n":   "line 4: the name",
		"id,name,to\nada,Ada\nbo,Bo,\n":                  "line 2: the row is cut short",
		"id,name,to\nada,Ada,2026-01-31\nbo,B":           "line 3: the row is cut short",
		"id,name,to\nada,Ada,2026-01-31\nbo,Bo,":         "line 3: the file seems cut short",
		"id,status\nada,garden leave\n":                  `status "garden leave"`,
		"id,status\nada,\n":                              `status ""`,
		"id,to\nada,2026-01-31\nid,name,to\nbo,Bo,\n":    "line 3: a second table",
		"PK\x03\x04": "not an .xlsx workbook",
		"id\n" + strings.Repeat("x\n", MaxRows+1): "more than 150000 rows",
		"id,until,valid_to\nada\n":                "mean the same",
		"id\nada\n\nada\n":                        `line 4: "ada" is on line 2 too`,
		"id,name\n,Ada\n":                         "line 2: the row has no id",
		"id,name\nada,King, Ada\n":                `line 2: "Ada" stands under no heading`,
		"id,,name\nada,2020-01-01,Ada\n":          "stands under no heading",
		"id,until\nada,01/02/2031\n":              "reads two ways",
		"id,until\nada,47880\n":                   "not a date",
		"id,name\nada,\"Ada\nbob,Bob\n":           "line 2",
		"id\nZo\xeb\n":                            "CSV UTF-8",
		"id\n\"a\x1bb\"\n":                        "control character",
		strings.Repeat("x", MaxSize+1):            "larger than",
	} {
		if _, err := Read(strings.NewReader(text), Mapping{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q: got %v, want %q", text, err, want)
		}
	}
}

func TestEveryHeadingOfAnEndIsRead(t *testing.T) {
	for _, heading := range []string{"To", "Till", "End date", "Expires", "Expiry Date", "Last day", "valid-through"} {
		text := "id\tFrom\t" + heading + "\nada\t2026-01-01\t2026-06-30\n"
		if rows, err := Read(strings.NewReader(text), Mapping{}); err != nil || rows[0].ValidUntil != "2026-06-30" {
			t.Errorf("%s: got %+v, %v", heading, rows, err)
		}
		if rows, err := Read(strings.NewReader(text), Mapping{Columns: map[string]Field{heading: Ignore}}); err == nil {
			t.Errorf("%s can be ignored: %+v", heading, rows)
		}
	}
}

func TestTimesOfDay(t *testing.T) {
	for ends, want := range map[[2]string]access.Date{
		{"2027-04-01 17:00:00", "2030-12-31 23:59:00"}: "2027-04-01 17:00",
		{"2027-04-01 00:00:00", "2030-12-31 12:00:00"}: "2027-04-01 00:00",
		{"2027-04-01 00:00", "2030-12-31"}:             "2027-04-01 00:00",
		{"2027-04-01 00:00:00", "2030-12-31 00:00:00"}: "2027-04-01",
	} {
		rows, err := Read(strings.NewReader("id,from,to\nada,2026-01-01 00:00:00,"+ends[0]+"\nbo,,"+ends[1]+"\n"), Mapping{})
		if err != nil || rows[0].ValidFrom != "2026-01-01" || rows[0].ValidUntil != want {
			t.Errorf("%q: got %+v, %v", ends, rows, err)
		}
	}
}

var personnelMapping = Mapping{
	Columns:     map[string]Field{"works no": ID, "Cost code": Ignore},
	Departments: map[string][]string{"front desk": {"staff", "desk"}, "Remote": {}},
	Statuses:    map[string]bool{"on leave": true},
	Dates:       access.DayFirst,
}

var personnel = []Row{
	{ID: "0041", Person: access.Person{Name: "Ida Test", Groups: []string{"staff", "desk"}, ValidFrom: "2026-04-03"}},
	{ID: "0042", Person: access.Person{Name: "Jon Trial", Doors: []string{}}, Left: true},
	{ID: "0043", Person: access.Person{Name: "Kim Proof", Groups: []string{"Lab"}, ValidUntil: "2027-03-01 17:30"}},
	{ID: "0044", Person: access.Person{Name: "Lee", Doors: []string{}}},
}

func TestMappedPersonnelExport(t *testing.T) {
	const text = `Personnel, week 1

Works no.,Surname,First name,Department,Status,Start date,End date,Cost code
0041,Test,Ida,Front Desk,Active,03/04/2026,,7
0042,Trial,Jon,Lab,Terminated,n/a,,7
0043,Proof,Kim,Lab,On leave,,01/03/2027 17:30,8
0044,,Lee,Remote,ACTIVE,,,9
`
	got, err := Read(strings.NewReader(text), personnelMapping)
	if diff := cmp.Diff(personnel, got, cmpopts.IgnoreFields(Row{}, "Line")); err != nil || diff != "" {
		t.Errorf("%v\n%s", err, diff)
	}
	columns, err := Columns(strings.NewReader(text), Mapping{})
	if err != nil || len(columns) != 8 || columns[0].Field != "" || !columns[6].Dates || len(columns[3].Values) != 3 {
		t.Errorf("before it is mapped: %+v, %v", columns, err)
	}
}

func TestWorkbook(t *testing.T) {
	read := func(change func(*excelize.File) error) ([]Row, error) {
		book := excelize.NewFile()
		zeros, err := book.NewStyle(&excelize.Style{CustomNumFmt: new("0000")})
		for i, row := range [][]any{
			{"Personnel"},
			{"Works no.", "Surname", "First name", "Department", "Status", "Start date", "End date"},
			{41, "Test", "Ida", "Front Desk", "Active", time.Date(2026, 4, 3, 0, 0, 0, 0, time.UTC)},
			{42, "Trial", "Jon", "Lab", "Terminated"},
			{43, "Proof", "Kim", "Lab", "On leave", nil, time.Date(2027, 3, 1, 17, 30, 0, 0, time.UTC)},
			{"0044", "", "Lee", "Remote", "Active"},
		} {
			err = errors.Join(err, book.SetSheetRow("Sheet1", fmt.Sprint("A", i+1), &row))
		}
		var file bytes.Buffer
		if err := errors.Join(err, book.SetCellStyle("Sheet1", "A3", "A5", zeros), change(book), book.Write(&file)); err != nil {
			t.Fatal(err)
		}
		return Read(&file, personnelMapping)
	}
	got, err := read(func(book *excelize.File) error { return book.MergeCell("Sheet1", "A1", "G1") })
	if diff := cmp.Diff(personnel, got, cmpopts.IgnoreFields(Row{}, "Line")); err != nil || diff != "" {
		t.Errorf("%v\n%s", err, diff)
	}
	for want, change := range map[string]func(*excelize.File) error{
		"are merged": func(book *excelize.File) error { return book.MergeCell("Sheet1", "G5", "G6") },
		`"=F5+30" is not a date`: func(book *excelize.File) error {
			return errors.Join(book.SetCellValue("Sheet1", "G3", nil), book.SetCellFormula("Sheet1", "G3", "F5+30"))
		},
		"both list people": func(book *excelize.File) error {
			_, err := book.NewSheet("Temps")
			return errors.Join(err, book.SetCellStr("Temps", "A1", "id"))
		},
	} {
		if _, err := read(change); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestWorkbookThatUnpacksPastTheLimit(t *testing.T) {
	var file bytes.Buffer
	packed := zip.NewWriter(&file)
	_, err := packed.CreateRaw(&zip.FileHeader{Name: "xl/padding.bin", Method: zip.Deflate, UncompressedSize64: maxUnpacked + 1})
	if err := errors.Join(err, packed.Close()); err != nil {
		t.Fatal(err)
	}
	if _, err := Read(&file, Mapping{}); err == nil || !strings.Contains(err.Error(), "at most 128 MB: it unpacks to more") {
		t.Errorf("got %v", err)
	}
}

func TestCellOfSeparatorsAloneOpensNoDoor(t *testing.T) {
	rows, err := Read(strings.NewReader("id,doors\nada,;\nbob,\n"), Mapping{})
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
		if rows, err := Read(&file, Mapping{}); err != nil || len(rows) != 1 || rows[0].ID != id {
			t.Fatalf("got %+v, %v", rows, err)
		}
	})
}

func FuzzRoster(f *testing.F) {
	f.Add(clean, true)
	f.Add("sep=;\nID;From;Doors\nada;1.2.31;a,b\n", false)
	f.Fuzz(func(t *testing.T, text string, dayFirst bool) {
		var o Mapping
		if dayFirst {
			o.Dates = access.DayFirst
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

func FuzzWorksheet(f *testing.F) {
	f.Add(`<row><c t="inlineStr"><is><t>id</t></is></c></row><row r="3"><c r="A3" s="0"><v>7</v></c><c t="s"><v>0</v></c></row><mergeCell ref="A1:A2"/>`, "yyyy-mm-dd")
	f.Fuzz(func(t *testing.T, worksheet, format string) {
		var file bytes.Buffer
		zipper := zip.NewWriter(&file)
		err := zipper.AddFS(fstest.MapFS{
			"xl/_rels/workbook.xml.rels": {Data: []byte(`<Relationship Id="1" Target="s.xml"/>`)},
			"xl/workbook.xml":            {Data: []byte(`<sheet id="1"/>`)},
			"xl/styles.xml":              {Data: []byte(`<numFmt formatCode="` + format + `"/><cellXfs><xf/></cellXfs>`)},
			"xl/s.xml":                   {Data: []byte(worksheet)},
		})
		if err := errors.Join(err, zipper.Close()); err != nil {
			t.Fatal(err)
		}
		if rows, err := Read(&file, Mapping{}); (err == nil) == (len(rows) == 0) {
			t.Fatalf("got %d rows and %v", len(rows), err)
		}
	})
}
