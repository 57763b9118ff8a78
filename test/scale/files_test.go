//go:build long && linux

package scale

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/xuri/excelize/v2"

	"veind/internal/demo/simdoor"
	"veind/internal/testkit/fleettest"
)

const (
	maxHands = 10_000
	groups   = 50
)

// files is a folder of inputs for the scripts.
type files struct {
	dir    string
	people int
}

// writeFiles makes people from p00000 up, each with a name, a group, an end and
// a card. The first have hands, and p00000 has simdoor.Hand(0).
func writeFiles(b *testing.B, people int) files {
	f := files{b.TempDir(), people}
	definitions := "timezone = \"Europe/London\"\n[schedules]\noffice = \"Mon-Fri 08:00-18:00\"\n[groups.team0]\n"
	for i := 1; i < groups; i++ {
		definitions += fmt.Sprintf("[groups.team%d]\nschedule = \"office\"\n", i)
	}
	rows, rules := [][]string{{"id", "name", "groups", "valid_until", "card"}}, []byte(definitions)
	for i := range people {
		row := []string{personID(i), fmt.Sprint("Sample Person ", i), fmt.Sprint("team", i%groups), "2099-12-31", strconv.Itoa(1_000_000 + i)}
		rows = append(rows, row)
		rules = fmt.Appendf(rules, "[people.%s]\nname = %q\ngroups = [%q]\nvalid_until = %s\ncards = [%s]\n", row[0], row[1], row[2], row[3], row[4])
	}
	staff := csv(rows)
	for name, text := range map[string]string{
		"passphrase": "correct horse battery staple\n", "groups.toml": definitions, "rules.toml": string(rules),
		"staff.csv": staff, "fewer.csv": csv(rows[:1+people*9/10]), "renamed.csv": strings.Replace(staff, "Sample", "Renamed", 1),
	} {
		fleettest.Must(b, os.WriteFile(f.path(name), []byte(text), 0o600))
	}
	writeWorkbook(b, f.path("staff.xlsx"), rows)

	gallery, err := simdoor.Enrol(b.Context(), personID(0))
	fleettest.Must(b, err)
	hand := gallery.NewHand("", "right", fleettest.Pattern("a"), fleettest.Pattern("b"), fleettest.Pattern("c"))
	for i := 1; i < min(people, maxHands); i++ {
		hand.Person = personID(i)
		fleettest.Must(b, gallery.Put(hand))
	}
	fleettest.Must(b, gallery.Save(f.path("site.vein")))
	return f
}

func (f files) path(name string) string { return filepath.Join(f.dir, name) }

func personID(i int) string { return fmt.Sprintf("p%05d", i) }

func csv(rows [][]string) string {
	var text strings.Builder
	for _, row := range rows {
		text.WriteString(strings.Join(row, ",") + "\n")
	}
	return text.String()
}

func writeWorkbook(b *testing.B, path string, rows [][]string) {
	book := excelize.NewFile()
	sheet, err := book.NewStreamWriter("Sheet1")
	fleettest.Must(b, err)
	for i, row := range rows {
		cells := make([]any, len(row))
		for column, cell := range row {
			cells[column] = cell
		}
		fleettest.Must(b, sheet.SetRow(fmt.Sprint("A", i+1), cells))
	}
	fleettest.Must(b, errors.Join(sheet.Flush(), book.SaveAs(path), book.Close()))
}
