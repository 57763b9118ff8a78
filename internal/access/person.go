package access

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"
)

// maxName is the longest ID, name or label, in bytes, as for a folder's name.
const maxName = 255

// Person is what is known of someone besides their ID and their hands. Their
// groups let them in; their own doors, schedule and dates narrow that.
type Person struct {
	Name     string   `toml:"name,omitempty" json:"name,omitempty"`
	Groups   []string `toml:"groups,omitempty" json:"groups,omitempty"`
	Doors    []string `toml:"doors,omitzero" json:"doors,omitzero"`
	Schedule Schedule `toml:"schedule,omitempty" json:"schedule,omitempty"`
	// ValidFrom and ValidUntil are the first and the last day of entry, or
	// with a time of day the moments at which entry begins and ends.
	ValidFrom  Date `toml:"valid_from,omitempty" json:"valid_from,omitempty"`
	ValidUntil Date `toml:"valid_until,omitempty" json:"valid_until,omitempty"`
	// DuressHand is the label of the hand that raises a silent alarm.
	DuressHand string `toml:"duress_hand,omitempty" json:"duress_hand,omitempty"`
	Cards      []Card `toml:"cards,omitempty" json:"cards,omitempty"`
	// PIN and DuressPIN are in no rules file, and hidden from the API's schema. Show a person only Redacted.
	PIN       PINHash `toml:"-" json:"pin,omitempty" hidden:"true"`
	DuressPIN PINHash `toml:"-" json:"duress_pin,omitempty" hidden:"true"`
}

// FieldError is a mistake in one field of a form, a row or a request.
type FieldError struct {
	// Field is the field's name in JSON.
	Field string
	Err   error
}

// Invalid returns a *FieldError.
func Invalid(field, format string, args ...any) error {
	return &FieldError{field, fmt.Errorf(format, args...)}
}

// InField returns err as a *FieldError, or nil if it is nil.
func InField(field string, err error) error {
	if err == nil {
		return nil
	}
	return &FieldError{field, err}
}

func (e *FieldError) Error() string { return e.Err.Error() }
func (e *FieldError) Unwrap() error { return e.Err }

// CheckPerson returns a *FieldError for the first detail that is wrong, or that
// the rules do not define.
func (r *Rules) CheckPerson(p Person) error {
	return cmp.Or(
		InField("name", checkText(p.Name)),
		InField("duress_hand", checkText(p.DuressHand)),
		InField("groups", r.checkGroups(p.Groups)),
		InField("valid_from", checkDate(p.ValidFrom)),
		InField("valid_until", checkDate(p.ValidUntil)),
		InField("valid_until", checkOrder(p.ValidFrom, p.ValidUntil)),
		InField("schedule", r.CheckSchedule(p.Schedule)),
		InField("cards", checkCards(p.Cards)),
		InField("pin", p.PIN.check()),
		InField("duress_pin", p.DuressPIN.check()),
	)
}

func (r *Rules) checkGroups(groups []string) error {
	for _, group := range groups {
		if _, ok := lookUp(r.Groups, group); !ok {
			return fmt.Errorf("there is no group %q%s", group, choices(r.Groups))
		}
	}
	return nil
}

func checkDate(d Date) error {
	if d != "" && !d.valid() {
		return fmt.Errorf("%q is not a date", d)
	}
	return nil
}

func checkOrder(from, until Date) error {
	if from == "" || until == "" {
		return nil
	}
	_, fromZone, _ := from.wall()
	_, untilZone, _ := until.wall()
	zone := cmp.Or(fromZone, untilZone, time.UTC)
	if !from.Start(zone).Before(until.End(zone)) {
		return fmt.Errorf("valid_from %s is after valid_until %s", from, until)
	}
	return nil
}

// checkDates returns why the person's dates exclude a time, which must be in the site's zone.
func (p Person) checkDates(t time.Time) Reason {
	switch {
	case p.ValidFrom != "" && t.Before(p.ValidFrom.Start(t.Location())):
		return NotYetValid
	case p.ValidUntil != "" && !t.Before(p.ValidUntil.End(t.Location())):
		return Expired
	}
	return ""
}

// HasDoors reports whether the rules give the person any door, at any time.
func (r *Rules) HasDoors(p Person) bool {
	if len(p.Groups) == 0 {
		return len(p.Doors) > 0 || p.Doors == nil && len(r.Groups) == 0
	}
	return (p.Doors == nil || len(p.Doors) > 0) && slices.ContainsFunc(p.Groups, func(name string) bool {
		group, ok := lookUp(r.Groups, name)
		return ok && group.hasDoors()
	})
}

func (g Group) hasDoors() bool { return g.Doors == nil || len(g.Doors) > 0 }

// MayLeaveDoorless reports whether someone whose groups stay could have a door by r, and none by next.
func (r *Rules) MayLeaveDoorless(next *Rules) bool {
	for name, group := range next.Groups {
		if before, ok := lookUp(r.Groups, name); ok && before.hasDoors() && !group.hasDoors() {
			return true
		}
	}
	return len(r.Groups) == 0 && len(next.Groups) > 0
}

// IsMassRemoval reports whether a removal needs confirming: it takes more than
// a tenth of the people, and more than three.
func IsMassRemoval(removed, total int) bool { return removed > 3 && removed*10 > total }

// Differences describes each detail in which next differs from p.
func (p Person) Differences(next Person) []string {
	doors := func(p Person) string {
		if p.Doors != nil && len(p.Doors) == 0 {
			return "no door"
		}
		return strings.Join(p.Doors, ", ")
	}
	var what []string
	for _, field := range [][3]string{
		{"name", p.Name, next.Name},
		{"groups", strings.Join(p.Groups, ", "), strings.Join(next.Groups, ", ")},
		{"doors", doors(p), doors(next)},
		{"schedule", string(p.Schedule), string(next.Schedule)},
		{"valid_from", string(p.ValidFrom), string(next.ValidFrom)},
		{"valid_until", string(p.ValidUntil), string(next.ValidUntil)},
		{"duress_hand", p.DuressHand, next.DuressHand},
	} {
		if field[1] != field[2] {
			what = append(what, fmt.Sprintf("%s %q to %q", field[0], field[1], field[2]))
		}
	}
	if !slices.Equal(p.Cards, next.Cards) {
		what = append(what, fmt.Sprintf("cards %q to %q", maskCards(p.Cards), maskCards(next.Cards)))
	}
	for _, pin := range [][3]PINHash{{"pin", p.PIN, next.PIN}, {"duress_pin", p.DuressPIN, next.DuressPIN}} {
		switch name := string(pin[0]); {
		case pin[1] == pin[2]:
		case pin[2] == "":
			what = append(what, name+" removed")
		default:
			what = append(what, name+" set")
		}
	}
	return what
}

// NameUnless returns the person's name, or "" if it is the same as next.
func (p Person) NameUnless(next string) string {
	if p.Name == next {
		return ""
	}
	return p.Name
}

// CheckName says why a text cannot be a person's ID or a hand's label.
func CheckName(name string) error {
	if strings.TrimSpace(name) == "" {
		return errors.New("a name cannot be empty")
	}
	return checkText(name)
}

func checkText(text string) error {
	switch {
	case len(text) > maxName:
		return fmt.Errorf("a name can have at most %d bytes, not %d", maxName, len(text))
	case !utf8.ValidString(text) || strings.ContainsRune(text, utf8.RuneError):
		return fmt.Errorf("%q is not UTF-8 text", text)
	case strings.ContainsFunc(text, unicode.IsControl):
		return fmt.Errorf("%q holds a control character", text)
	}
	return nil
}

// Limits describes the person's groups, doors, schedule and dates.
func (p Person) Limits() string {
	var parts []string
	for _, part := range [][2]string{
		{"groups", strings.Join(p.Groups, ", ")},
		{"doors", strings.Join(p.Doors, ", ")},
		{"schedule", string(p.Schedule)},
		{"from", string(p.ValidFrom)},
		{"until", string(p.ValidUntil)},
	} {
		if part[1] != "" {
			parts = append(parts, part[0]+" "+part[1])
		}
	}
	return strings.Join(parts, "; ")
}
