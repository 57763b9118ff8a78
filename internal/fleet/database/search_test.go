package database

import (
	"errors"
	"path/filepath"
	"testing"

	"pgregory.net/rapid"
)

func TestCountsFollowEveryChange(t *testing.T) {
	db, err := Open(t.Context(), filepath.Join(t.TempDir(), File))
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	ids, groups, either := rapid.SampledFrom([]string{"a", "b", "c", "d"}), rapid.SampledFrom([]string{"", "Day", "night"}), rapid.Ptr(rapid.Bool(), true)
	change := func(t *rapid.T, tx *Tx) error {
		id := ids.Draw(t, "id")
		p, _ := tx.Person(id) // or else a new one
		p.ID, p.Listed, p.Groups, p.Visit = id, rapid.Bool().Draw(t, "listed"), rapid.SliceOfNDistinct(groups, 0, 2, rapid.ID).Draw(t, "groups"), nil
		switch rapid.IntRange(0, 3).Draw(t, "kind") {
		case 0:
			return tx.DeletePerson(id)
		case 1:
			p.Visit = new(Visit)
		}
		return tx.SavePerson(p)
	}
	err = db.Update(t.Context(), func(tx *Tx) error {
		rapid.Check(t, func(t *rapid.T) {
			changeErr := change(t, tx)
			f := PeopleFilter{Group: groups.Draw(t, "group"), Listed: either.Draw(t, "listed"), Visitor: either.Draw(t, "visitor"), Except: rapid.SliceOf(ids).Draw(t, "except")}
			want := 0
			eachErr := tx.EachPerson(f, func(Person) error { want++; return nil })
			found, total, err := tx.FindPeople(f, 0, 0)
			if err := errors.Join(changeErr, eachErr, err); err != nil || total != want || len(found) != want {
				t.Fatalf("found %d of %d, want %d: %v", len(found), total, want, err)
			}
		})
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}
