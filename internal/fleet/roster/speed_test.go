package roster_test

import (
	"fmt"
	"path/filepath"
	"testing"

	"veind/internal/access"
	"veind/internal/fleet/database"
	"veind/internal/fleet/roster"
	"veind/internal/fleet/sheet"
)

// BenchmarkImport brings in 100,000 people, and then drops half.
func BenchmarkImport(b *testing.B) {
	rows := make([]sheet.Row, 100_000)
	for i := range rows {
		rows[i] = sheet.Row{ID: fmt.Sprintf("p%05d", i), Person: access.Person{Name: fmt.Sprint("Sample ", i), ValidUntil: "2099-12-31", Cards: []access.Card{access.Card(i + 1)}}}
	}
	for b.Loop() {
		db, err := database.Open(b.Context(), filepath.Join(b.TempDir(), database.File))
		for _, rows := range [][]sheet.Row{rows, rows[:len(rows)/2]} {
			if err == nil {
				err = db.Update(b.Context(), func(tx *database.Tx) error {
					plan, err := roster.Compare(tx, roster.Import{Rows: rows})
					if err != nil {
						return err
					}
					return plan.Apply(tx, true)
				})
			}
		}
		if err != nil {
			b.Fatal(err)
		}
		db.Close()
	}
}
