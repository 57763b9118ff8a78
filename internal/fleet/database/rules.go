package database

import (
	"database/sql"
	"errors"
	"maps"
	"slices"
	"sync"

	"veind/internal/access"
)

// The keys of the settings that this package keeps.
const (
	revisionKey = "revision"
	accessKey   = "access_revision"
	timezoneKey = "timezone"
)

// raise adds one to a counter, and returns it.
func (tx *Tx) raise(key string) (count int64, err error) {
	err = tx.QueryRow("INSERT INTO settings VALUES (?, 1) ON CONFLICT DO UPDATE SET value = value + 1 RETURNING value", key).Scan(&count)
	return count, err
}

// counters are raised once for one change, however many people it has.
type counters struct{ revision, access func() (int64, error) }

func (tx *Tx) counters() counters {
	once := func(key string) func() (int64, error) {
		return sync.OnceValues(func() (int64, error) { return tx.raise(key) })
	}
	return counters{once(revisionKey), once(accessKey)}
}

// AccessRevision returns a number that rises whenever Rules changes.
func (tx *Tx) AccessRevision() (revision int64, err error) {
	err = tx.Setting(accessKey, &revision)
	return revision, err
}

// Rules returns what a release is built from: the definitions, and the listed people.
func (tx *Tx) Rules() (*access.Rules, error) { return tx.rulesWith("listed") }

// ScheduledRules is Rules with only those people who have a schedule of their own.
func (tx *Tx) ScheduledRules() (*access.Rules, error) {
	return tx.rulesWith(`listed AND instr(details, '"schedule":')`)
}

func (tx *Tx) rulesWith(people string) (*access.Rules, error) {
	rules, err := tx.Definitions()
	if err != nil {
		return nil, err
	}
	rules.People, err = readMap(tx, "SELECT id, details FROM people WHERE "+people, func(p *access.Person) []any { return []any{JSON(p)} })
	return rules, err
}

// Definitions returns the rules without the people.
func (tx *Tx) Definitions() (*access.Rules, error) {
	var r access.Rules
	var groupsErr, schedulesErr, holdOpenErr, holidaysErr error
	r.Groups, groupsErr = readMap(tx, "SELECT name, doors, schedule FROM groups", func(g *access.Group) []any { return []any{JSON(&g.Doors), &g.Schedule} })
	r.Schedules, schedulesErr = readMap(tx, "SELECT name, periods FROM schedules", single[access.Schedule])
	r.HoldOpen, holdOpenErr = readMap(tx, "SELECT door, schedule FROM hold_open", single[access.Schedule])
	r.Holidays, holidaysErr = All(tx, single[access.Date], "SELECT day FROM holidays ORDER BY day")
	return &r, errors.Join(groupsErr, schedulesErr, holdOpenErr, holidaysErr, tx.Setting(timezoneKey, &r.Timezone))
}

func single[T any](value *T) []any { return []any{value} }

// readMap reads rows whose first column is their key.
func readMap[T any](tx *Tx, query string, columns func(*T) []any) (map[string]T, error) {
	all := map[string]T{}
	return all, tx.Each(query, nil, func(rows *sql.Rows) error {
		var key string
		var value T
		err := rows.Scan(append([]any{&key}, columns(&value)...)...)
		all[key] = value
		return err
	})
}

// SaveDefinitions stores all of the rules but their people, and audits each
// difference. The caller has checked them against the people.
func (tx *Tx) SaveDefinitions(next *access.Rules) error {
	old, err := tx.Definitions()
	if err != nil {
		return err
	}
	if old.Timezone != next.Timezone {
		if err := errors.Join(tx.SetSetting(timezoneKey, next.Timezone), tx.auditAccess("site.timezone", "", old.Timezone, next.Timezone)); err != nil {
			return err
		}
	}
	return errors.Join(
		saveMap(tx, "schedule", "DELETE FROM schedules WHERE name = ?", old.Schedules, next.Schedules, func(name string, s access.Schedule) error {
			return tx.Exec("REPLACE INTO schedules VALUES (?, ?)", name, s)
		}),
		saveMap(tx, "group", "DELETE FROM groups WHERE name = ?", old.Groups, next.Groups, func(name string, g access.Group) error {
			return tx.Exec("REPLACE INTO groups VALUES (?, ?, ?)", name, JSON(g.Doors), g.Schedule)
		}),
		saveMap(tx, "hold_open", "DELETE FROM hold_open WHERE door = ?", old.HoldOpen, next.HoldOpen, func(door string, s access.Schedule) error {
			return tx.Exec("REPLACE INTO hold_open VALUES (?, ?)", door, s)
		}),
		saveMap(tx, "holiday", "DELETE FROM holidays WHERE day = ?", byDay(old.Holidays), byDay(next.Holidays), func(day string, _ access.Date) error {
			return tx.Exec("REPLACE INTO holidays VALUES (?)", day)
		}),
	)
}

func byDay(days []access.Date) map[string]access.Date {
	set := map[string]access.Date{}
	for _, day := range days {
		set[string(day)] = day
	}
	return set
}

// saveMap brings a table from the old entries to the next.
func saveMap[T any](tx *Tx, kind, deletion string, old, next map[string]T, put func(string, T) error) error {
	for _, key := range keysOfBoth(old, next) {
		before, was := old[key]
		after, is := next[key]
		var err error
		switch {
		case !is:
			err = errors.Join(tx.Exec(deletion, key), tx.auditAccess(kind+".remove", key, before, nil))
		case !was:
			err = errors.Join(put(key, after), tx.auditAccess(kind+".add", key, nil, after))
		case !sameJSON(before, after):
			err = errors.Join(put(key, after), tx.auditAccess(kind+".change", key, before, after))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (tx *Tx) auditAccess(action, subject string, before, after any) error {
	_, err := tx.raise(accessKey)
	return errors.Join(err, tx.Audit(action, subject, before, after))
}

func keysOfBoth[T any](a, b map[string]T) []string {
	keys := slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b))
	slices.Sort(keys)
	return slices.Compact(keys)
}
