package roster

import (
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/pressly/goose/v3"

	"veind/internal/access"
	"veind/internal/fleet/database"
	"veind/internal/fleet/sheet"
)

func change(t *testing.T, path string, use func(*database.Tx) error) {
	t.Helper()
	db, err := database.Open(t.Context(), path)
	if err == nil {
		err = errors.Join(db.Update(t.Context(), use), db.Close())
	}
	if err != nil {
		t.Fatal(err)
	}
}

func importNames(tx *database.Tx, names map[string]string) error {
	in := Import{Rows: []sheet.Row{}}
	for id, name := range names {
		in.Rows = append(in.Rows, sheet.Row{ID: id, Person: access.Person{Name: name}})
	}
	plan, err := Compare(tx, in)
	if err != nil {
		return err
	}
	return plan.Apply(tx, true)
}

func expectEarlier(t *testing.T, tx *database.Tx, roster int64, want map[string]string) {
	t.Helper()
	in, err := Previous(tx, roster)
	got := map[string]string{}
	for _, row := range in.Rows {
		got[row.ID] += row.Name
	}
	if diff := cmp.Diff(want, got); diff != "" || err != nil {
		t.Errorf("roster %d: %v\n%s", roster, err, diff)
	}
}

func TestEarlierRostersShareThosePeopleWhoStayTheSame(t *testing.T) {
	const imports = rostersKept + 4
	names := func(n int) map[string]string {
		return map[string]string{"steady": "Sam", "changing": fmt.Sprint("Name ", n), fmt.Sprint("shift", n%3): "Kim"}
	}
	change(t, filepath.Join(t.TempDir(), database.File), func(tx *database.Tx) (err error) {
		for n := 1; n <= imports; n++ {
			err = errors.Join(err, importNames(tx, names(n)))
		}
		for n := imports - rostersKept; n < imports; n++ {
			expectEarlier(t, tx, int64(n), names(n))
		}
		var rows int
		if err := tx.QueryRow("SELECT count(*) FROM roster_people").Scan(&rows); err != nil || rows != 1+2*rostersKept {
			t.Errorf("%d rows are stored: %v", rows, err)
		}
		return err
	})
}

func TestRostersThatWereStoredWhole(t *testing.T) {
	const format = 4
	path := filepath.Join(t.TempDir(), database.File)
	old, err := sql.Open("sqlite", path)
	if err != nil {
		t.Fatal(err)
	}
	migrations, err := goose.NewProvider(goose.DialectSQLite3, old, os.DirFS("../database/migrations"))
	if err != nil {
		t.Fatal(err)
	}
	_, upErr := migrations.UpTo(t.Context(), format)
	_, err = old.Exec(`INSERT INTO people VALUES ('ada', '{"name":"New"}', '{"name":"New"}', 1, 'null', 'null', 1, 'new ada', char(10, 10));
		INSERT INTO rosters VALUES (1, 0, 'root', 2, '{"people":{"ada":{"details":{},"row":{"name":"Old"}},"bo":{"details":{},"row":{"name":"Bo"}}}}')`)
	if err := errors.Join(upErr, err, old.Close()); err != nil {
		t.Fatal(err)
	}
	change(t, path, func(tx *database.Tx) error {
		if count, err := tx.CountPeople(database.PeopleFilter{}); count != 1 {
			t.Errorf("counted %d people: %v", count, err)
		}
		err := importNames(tx, map[string]string{"ada": "Newer"})
		expectEarlier(t, tx, 1, map[string]string{"ada": "Old", "bo": "Bo"})
		expectEarlier(t, tx, 2, map[string]string{"ada": "New"})
		return err
	})
}
