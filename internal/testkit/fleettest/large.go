package fleettest

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"veind/internal/access"
	"veind/internal/fleet/database"
	"veind/internal/fleet/folder"
	"veind/internal/fleet/roster"
)

// The size of a LargeSite.
const (
	LargePeople = 10_000
	LargeDoors  = 1000
	LargeEvents = 5_000_000
	largeGroups = 50
)

// LargeSite returns the folder of a site with generated people ("p00001"), doors
// ("door0001") and a year of events, but no hands. Making one takes minutes and
// 2 GB, so it is kept in the folder that VEIND_LARGE_SITE names, if that is set.
func LargeSite(b *testing.B) string {
	dir := os.Getenv("VEIND_LARGE_SITE")
	if dir == "" {
		dir = b.TempDir()
	}
	finished := filepath.Join(dir, ".generated")
	if _, err := os.Stat(finished); err == nil {
		return dir
	}
	f, err := folder.Init(b.Context(), dir, folder.Settings{Site: "hq", Brokers: []string{"tcp://127.0.0.1:1"}, URL: "http://127.0.0.1:1"})
	Must(b, err)
	defer f.Close()
	_, err = f.Update(b.Context(), func(s *folder.State) (err error) {
		for i := 0; i < LargeDoors && err == nil; i++ {
			_, err = f.AddDoor(s, fmt.Sprintf("door%04d", i), nil)
		}
		return err
	})
	Must(b, err)
	Must(b, f.DB.Update(b.Context(), func(tx *database.Tx) error {
		return errors.Join(roster.Replace(tx, largeRules()), AddEvents(tx, LargeEvents, LargePeople))
	}))
	Must(b, os.WriteFile(finished, nil, 0o600))
	return dir
}

func largeRules() *access.Rules {
	rules := &access.Rules{
		Timezone: "Europe/London", Schedules: map[string]access.Schedule{"office": "Mon-Fri 08:00-18:00"},
		Groups: map[string]access.Group{}, People: map[string]access.Person{},
	}
	for i := range LargeDoors {
		name := fmt.Sprint("team", i%largeGroups)
		rules.Groups[name] = access.Group{Doors: append(rules.Groups[name].Doors, fmt.Sprintf("door%04d", i)), Schedule: "office"}
	}
	for i := range LargePeople {
		rules.People[fmt.Sprintf("p%05d", i)] = access.Person{Name: fmt.Sprint("Sample Person ", i), Groups: []string{fmt.Sprint("team", i%largeGroups)}}
	}
	return rules
}

// AddEvents archives a year of events and passages, for people named as at a LargeSite.
func AddEvents(tx *database.Tx, events, people int) error {
	return errors.Join(generateEvents(tx, int64(events), people), generatePassages(tx))
}

// generateEvents gives each door identifications, of which one in nine is denied, and now and then an alarm.
func generateEvents(tx *database.Tx, events int64, people int) error {
	const year = 365 * 24 * time.Hour
	return errors.Join(tx.Exec("PRAGMA cache_size = -200000"), tx.Exec(`
		WITH RECURSIVE counter (i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM counter WHERE i + 1 < ?1),
		generated AS (SELECT
			format('door%04d', i % ?2) AS door, i / ?2 + 1 AS seq, (?4 + i * ?5) / 1000000 AS second,
			iif(i % 9973 = 0, 'alarm', 'identify') AS type, iif(i % 9973 = 0, 'raised', iif(i % 9 = 0, 'denied', 'granted')) AS result,
			format('p%05d', i * 7919 % ?3) AS person FROM counter)
		INSERT INTO events SELECT NULL, door, '0123456789abcdef', seq, second * 1000000, type, result, person, true, 0,
			format('{"epoch":"0123456789abcdef","seq":%d,"time":"%s","type":"%s","result":"%s","person":"%s","name":"Sample Person","hand":"right"}',
				seq, strftime('%FT%TZ', second, 'unixepoch'), type, result, person)
		FROM generated`,
		events, LargeDoors, people, time.Now().Add(-year).UnixMicro(), year.Microseconds()/events))
}

// generatePassages makes every grant a passage, so that each person uses three of twelve areas.
func generatePassages(tx *database.Tx) error {
	return tx.Exec(`INSERT INTO passages SELECT id, format('area%d', substr(person, 2) % 10 + seq / 10 % 3), person, time, door, (seq / 30 + id) % 2, true
		FROM events WHERE result = 'granted'`)
}
