// Package access decides who may pass a door, and when. It takes the rules, a
// person and the time, and returns a Decision. It reads no clock and keeps no state.
package access

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"
	"time"
	_ "time/tzdata" // a laptop or a minimal board may have no zone files

	"veind/internal/sys/tomlfile"
)

// maxRulesSize is the largest rules file, in bytes: room for 100,000 people with every detail.
const maxRulesSize = 32 << 20

// Rules say who may use which door, and when. The names of schedules, groups
// and doors are compared without regard to letter case; people's IDs are not.
type Rules struct {
	// Timezone is a name such as Europe/London. Empty means the door's own.
	Timezone  string              `toml:"timezone,omitempty" json:"timezone,omitempty"`
	Holidays  []Date              `toml:"holidays,omitempty" json:"holidays,omitempty"`
	Schedules map[string]Schedule `toml:"schedules,omitempty" json:"schedules,omitempty"`
	// HoldOpen says, by door, when that door stands unlocked.
	HoldOpen map[string]Schedule `toml:"hold_open,omitempty" json:"hold_open,omitempty"`
	Groups   map[string]Group    `toml:"groups,omitempty" json:"groups,omitempty"`
	// People are listed by ID.
	People map[string]Person `toml:"people,omitempty" json:"people,omitempty"`
}

// Group lets its members use some doors at some times.
type Group struct {
	// Doors is nil for every door.
	Doors    []string `toml:"doors,omitzero" json:"doors,omitzero"`
	Schedule Schedule `toml:"schedule,omitempty" json:"schedule,omitempty"`
}

// ReadFile reads and checks a rules file.
func ReadFile(path string) (*Rules, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(file, maxRulesSize+1))
	if err != nil {
		return nil, err
	}
	rules, err := Parse(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return rules, nil
}

// Parse reads and checks the text of a rules file.
func Parse(text []byte) (*Rules, error) {
	if len(text) > maxRulesSize {
		return nil, fmt.Errorf("the rules are larger than %d MB", maxRulesSize>>20)
	}
	var rules Rules
	if err := tomlfile.Decode(text, &rules); err != nil {
		return nil, err
	}
	if err := rules.Validate(); err != nil {
		return nil, err
	}
	return &rules, nil
}

// Validate names the first mistake in the rules.
func (r *Rules) Validate() error {
	_, err := r.validate()
	return err
}

// validate also returns each card's person.
func (r *Rules) validate() (map[Card]string, error) {
	if err := r.checkDefinitions(); err != nil {
		return nil, err
	}
	if err := r.checkPeople(); err != nil {
		return nil, err
	}
	return r.CardHolders()
}

func (r *Rules) checkDefinitions() error {
	if _, err := r.Zone(); err != nil {
		return err
	}
	for _, day := range r.Holidays {
		if !day.isDay() {
			return fmt.Errorf("the holiday %q is not a date without a time", day)
		}
	}
	if err := errors.Join(distinct("schedule", r.Schedules), distinct("group", r.Groups), distinct("hold_open door", r.HoldOpen)); err != nil {
		return err
	}
	for _, name := range sortedKeys(r.Schedules) {
		if Schedule(name).unlimited() {
			return fmt.Errorf("schedule %q already means any time: choose another name", name)
		}
		if _, err := r.Schedules[name].parse(); err != nil {
			return fmt.Errorf("schedule %q: %w", name, err)
		}
	}
	for _, door := range sortedKeys(r.HoldOpen) {
		if _, err := r.periods(r.HoldOpen[door]); err != nil {
			return fmt.Errorf("hold_open of door %q: %w", door, err)
		}
	}
	for _, name := range sortedKeys(r.Groups) {
		if err := r.CheckSchedule(r.Groups[name].Schedule); err != nil {
			return fmt.Errorf("group %q: %w", name, err)
		}
	}
	return nil
}

// checkPeople names the mistake of the first person, by ID, who has one.
func (r *Rules) checkPeople() (first error) {
	var firstID string
	for id, person := range r.People {
		if first != nil && id > firstID {
			continue
		}
		if err := errors.Join(CheckName(id), r.CheckPerson(person)); err != nil {
			first, firstID = fmt.Errorf("person %q: %w", id, err), id
		}
	}
	return first
}

// UserOfSchedule describes one group, door or person that has the named schedule, if any does.
func (r *Rules) UserOfSchedule(name string) (user string, used bool) {
	users := map[string]Schedule{}
	for id, person := range r.People {
		users["person "+id] = person.Schedule
	}
	for name, group := range r.Groups {
		users["group "+name] = group.Schedule
	}
	for door, schedule := range r.HoldOpen {
		users["door "+door] = schedule
	}
	for _, user := range sortedKeys(users) {
		if strings.EqualFold(string(users[user]), name) {
			return user, true
		}
	}
	return "", false
}

// Summary counts what the rules hold.
func (r *Rules) Summary() string {
	return fmt.Sprintf("people %d, groups %d, schedules %d, holidays %d, doors held open %d",
		len(r.People), len(r.Groups), len(r.Schedules), len(r.Holidays), len(r.HoldOpen))
}

// Zone returns the zone of every schedule and date.
func (r *Rules) Zone() (*time.Location, error) {
	if r.Timezone == "" {
		return time.Local, nil
	}
	zone, err := time.LoadLocation(r.Timezone)
	if err != nil {
		return nil, fmt.Errorf("timezone %q is unknown: write it as in Europe/London or America/New_York", r.Timezone)
	}
	return zone, nil
}

// periods returns the times that a schedule names or spells out.
func (r *Rules) periods(s Schedule) ([]period, error) {
	if named, ok := lookUp(r.Schedules, string(s)); ok {
		return named.parse()
	}
	periods, err := s.parse()
	if err != nil && !strings.Contains(string(s), ":") {
		return nil, fmt.Errorf("there is no schedule %q%s; periods are written as in %q", s, choices(r.Schedules), examplePeriod)
	}
	return periods, err
}

// CheckSchedule checks a schedule that may be left out.
func (r *Rules) CheckSchedule(s Schedule) error {
	if s.unlimited() {
		return nil
	}
	_, err := r.periods(s)
	return err
}

// lookUp finds a name in any letter case.
func lookUp[V any](byName map[string]V, name string) (value V, ok bool) {
	if value, ok = byName[name]; ok {
		return value, true
	}
	for key, candidate := range byName {
		if strings.EqualFold(key, name) {
			return candidate, true
		}
	}
	return value, false
}

// distinct refuses names that differ only in letter case.
func distinct[V any](kind string, byName map[string]V) error {
	seen := make(map[string]string, len(byName))
	for _, name := range sortedKeys(byName) {
		folded := strings.ToLower(strings.ToUpper(name))
		if other, ok := seen[folded]; ok {
			return fmt.Errorf("%s %q is also written %q: keep one", kind, other, name)
		}
		seen[folded] = name
	}
	return nil
}

// choices lists the defined names, for an error message.
func choices[V any](byName map[string]V) string {
	if len(byName) == 0 {
		return " (the rules define none)"
	}
	return " (the rules have " + strings.Join(sortedKeys(byName), ", ") + ")"
}

func sortedKeys[V any](byName map[string]V) []string {
	return slices.Sorted(maps.Keys(byName))
}
