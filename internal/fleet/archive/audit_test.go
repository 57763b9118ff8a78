package archive

import (
	"path/filepath"
	"testing"

	"veind/internal/fleet/database"
	"veind/internal/protocol/wire"
)

func TestARenamingAtADoorIsAuditedWithBothNames(t *testing.T) {
	db, err := database.Open(t.Context(), filepath.Join(t.TempDir(), database.File))
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	entries, err := database.Write(t.Context(), db, func(tx *database.Tx) ([]database.AuditEntry, error) {
		var e entry
		e.Event = wire.Event{Type: wire.EventPersonChanged, Person: "ada", Name: "Ada King", OldName: "Ada Byron"}
		if err := audit(tx, e); err != nil {
			return nil, err
		}
		entries, _, err := database.AuditFilter{}.List(tx, database.Page{})
		return entries, err
	})
	if len(entries) != 1 || entries[0].Summary() != "name: Ada Byron -> Ada King" {
		t.Errorf("got %v, %v", entries, err)
	}
}
