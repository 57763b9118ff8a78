package roster

import (
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"veind/internal/access"
	"veind/internal/fleet/database"
	"veind/internal/fleet/sheet"
)

// rostersKept is how many earlier rosters can be restored.
const rostersKept = 10

// Earlier is a roster that an import replaced.
type Earlier struct {
	ID int64 `json:"id"`
	// Time and By are those of that import.
	Time   time.Time `json:"time"`
	By     string    `json:"by"`
	People int       `json:"people"`
}

// savedRules is what is stored of an earlier roster, besides its people.
type savedRules struct {
	// Definitions is nil unless the import changed them.
	Definitions *access.Rules `json:"definitions,omitempty"`
}

type savedPerson struct {
	// Details has no cards or PINs, so that a restore brings back none that an operator has withdrawn.
	Details access.Person `json:"details"`
	Row     access.Person `json:"row"`
}

func (p *Plan) keepPrevious(tx *database.Tx) error {
	if p.Before == 0 || len(p.saves) == 0 && len(p.Doorless) == 0 {
		return nil
	}
	var rules savedRules
	if p.RulesChanged {
		rules.Definitions = p.old
	}
	var roster int64
	err := tx.QueryRow("INSERT INTO rosters (time, actor, people, rules) VALUES (?, ?, ?, ?) RETURNING id",
		time.Now().UnixMicro(), tx.Actor().Name, len(p.previous), database.JSON(rules)).Scan(&roster)
	if err != nil {
		return err
	}
	return errors.Join(
		keepPeople(tx, roster, p.previous),
		tx.Exec("DELETE FROM rosters WHERE id <= ?", roster-rostersKept),
		tx.Exec("DELETE FROM roster_people WHERE until <= (SELECT min(id) FROM rosters)"),
	)
}

// text returns the person as they are stored.
func (p savedPerson) text() string {
	encoded, _ := json.Marshal(p) // strings and numbers cannot fail
	return string(encoded)
}

// keepPeople writes only those who differ from the roster before.
func keepPeople(tx *database.Tx, roster int64, people map[string]string) error {
	people = maps.Clone(people)
	var outdated []string
	err := tx.Each("SELECT person, saved FROM roster_people WHERE until IS NULL", nil, func(rows *sql.Rows) error {
		var id, saved string
		err := rows.Scan(&id, &saved)
		if people[id] == saved {
			delete(people, id)
		} else {
			outdated = append(outdated, id)
		}
		return err
	})
	if err == nil {
		err = tx.Exec("UPDATE roster_people SET until = ? WHERE until IS NULL AND person IN (SELECT value FROM json_each(?))", roster, database.JSON(outdated))
	}
	for _, id := range slices.Sorted(maps.Keys(people)) {
		if err == nil {
			err = tx.Exec("INSERT INTO roster_people VALUES (?, ?, NULL, ?)", id, roster, people[id])
		}
	}
	return err
}

// History lists the rosters that can be restored, newest first.
func History(tx *database.Tx) ([]Earlier, error) {
	return database.All(tx, func(e *Earlier) []any { return []any{&e.ID, database.Time(&e.Time), &e.By, &e.People} },
		"SELECT id, time, actor, people FROM rosters ORDER BY id DESC")
}

// Previous returns the import that restores an earlier roster, or with 0 the last one replaced.
func Previous(tx *database.Tx, roster int64) (Import, error) {
	var rules savedRules
	err := tx.QueryRow("SELECT id, rules FROM rosters WHERE ? IN (id, 0) ORDER BY id DESC LIMIT 1", roster).Scan(&roster, database.JSON(&rules))
	if errors.Is(err, sql.ErrNoRows) {
		err = fmt.Errorf("earlier roster: %w", database.ErrNotFound)
	}
	if err != nil {
		return Import{}, err
	}
	in := Import{Rules: rules.Definitions, Rows: []sheet.Row{}, restoring: map[string]*access.Person{}}
	err = tx.Each("SELECT person, saved FROM roster_people WHERE since <= ?1 AND (until IS NULL OR until > ?1)", []any{roster}, func(rows *sql.Rows) error {
		var id string
		var saved savedPerson
		err := rows.Scan(&id, database.JSON(&saved))
		in.Rows, in.restoring[id] = append(in.Rows, sheet.Row{ID: id, Person: saved.Row}), new(saved.Details)
		return err
	})
	return in, err
}
