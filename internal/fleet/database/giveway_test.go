package database

import (
	"errors"
	"fmt"
	"path/filepath"
	"testing"
)

func TestALongChangeGivesWayAndStillEnds(t *testing.T) {
	path := filepath.Join(t.TempDir(), File)
	db, err := Open(t.Context(), path)
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	people := make([]Person, checkEvery+1)
	for i := range people {
		people[i].ID = fmt.Sprint(i)
	}
	tries, busy := 0, 0
	err = db.Update(t.Context(), func(tx *Tx) error {
		tries++
		if err := errors.Join(tx.SavePerson(Person{ID: "first"}), tx.giveWay(0, len(people))); err != nil {
			return err
		}
		// Another program opens the database meanwhile, and is in a hurry every time.
		other, err := Open(t.Context(), path)
		if err != nil {
			return err
		}
		defer other.Close()
		if other.Busy() {
			busy++
		}
		other.Hurry()
		return tx.SavePeople(people)
	})
	count, countErr := Read(t.Context(), db, func(tx *Tx) (int, error) { return tx.CountPeople(PeopleFilter{}) })
	if err := errors.Join(err, countErr); err != nil || tries != timesToGiveWay+1 || busy != timesToGiveWay || count != len(people)+1 || db.Busy() {
		t.Errorf("%d people after %d tries, of which %d showed as busy: %v", count, tries, busy, err)
	}
}
