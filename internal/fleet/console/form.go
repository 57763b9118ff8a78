package console

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"veind/internal/access"
	"veind/internal/fleet/database"
)

// filterForm is the name of the form that a page's query fills.
const filterForm = "filter"

// form makes a template's fields. Each shows what was typed if the form was sent, and else what is saved.
type form struct {
	Action string
	// Error says why the form was not carried out.
	Error string

	name string
	// values is nil unless the form was sent.
	values     url.Values
	errorField string
	// stale says that someone else has saved since the form was filled.
	stale bool
}

// Form returns one of the page's forms.
func (r *request) Form(name string) form {
	f := form{name: name}
	if r.posted.name == name {
		f = r.posted
	}
	f.Action = r.At(r.path + "/" + name)
	return f
}

// Filter returns the form that is filled from the page's query.
func (r *request) Filter() form {
	f := r.Form(filterForm)
	f.Action, f.values = r.path, r.Query
	return f
}

// refuseFilter has the page show a mistake in its query beside the field, and returns any other error.
func (r *request) refuseFilter(err error) error {
	if _, ok := errors.AsType[*access.FieldError](err); !ok {
		return err
	}
	r.posted = form{name: filterForm}
	r.refuse(err)
	return nil
}

// value returns a field of the posted form.
func (r *request) value(name string) string { return r.posted.values.Get(name) }

func (r *request) ticked(name string) bool { return r.value(name) != "" }

func (r *request) number(name string) (int64, error) {
	n, err := strconv.ParseUint(strings.TrimSpace(r.value(name)), 10, 63)
	if err != nil {
		return 0, access.Invalid(name, "give a whole number, such as 30")
	}
	return int64(n), nil
}

// doorLimit reads the template "door-limit": nil for no limit, and empty for no door.
func (r *request) doorLimit() []string {
	if r.value("scope") == "all" {
		return nil
	}
	return append([]string{}, r.posted.values["doors"]...)
}

// field is what the templates in fields.html show.
type field struct {
	ID, Name, Label, Value string
	Hint, Placeholder      string
	Type, Autocomplete     string
	Required               bool
	Options                []option
	Error                  string
	// Theirs is what someone else has saved meanwhile, if that differs from what was typed.
	Theirs string
}

type option struct {
	Value, Label string
	Chosen       bool
}

// Sent reports whether the form is shown again with what was typed.
func (f form) Sent() bool { return f.values != nil }

// Stale reports whether the form was refused since someone else had saved first.
func (f form) Stale() bool { return f.stale }

// Revision returns the revision to send. It moves on only once the operator has been shown what changed.
func (f form) Revision(saved string) string {
	if f.Sent() && !f.stale {
		return f.values.Get("revision")
	}
	return saved
}

// digest is the revision of a setting that has none of its own.
func digest(saved any) string {
	return fmt.Sprintf("%.8x", sha256.Sum256(fmt.Append(nil, saved)))
}

// checkUnchanged fails with database.ErrStale if the form was filled from another value than the saved one.
func (r *request) checkUnchanged(saved any) error {
	if r.ticked("revision") && r.value("revision") != digest(saved) {
		return database.ErrStale
	}
	return nil
}

// Text returns a field with one value.
func (f form) Text(name, label, saved string) field {
	result := field{ID: f.name + "-" + url.QueryEscape(name), Name: name, Label: label, Value: saved, Type: "text", Autocomplete: "off"}
	if f.Sent() {
		result.Value = f.values.Get(name)
	}
	if f.errorField == name {
		result.Error = f.Error
	}
	if f.stale && result.Value != saved {
		result.Theirs = cmp.Or(saved, "nothing")
	}
	return result
}

// Password returns a field that is never filled.
func (f form) Password(name, label, autocomplete string) field {
	result := f.Text(name, label, "")
	result.Value, result.Type, result.Autocomplete, result.Required = "", "password", autocomplete, true
	return result
}

// File returns a field for a file of up to so many bytes.
func (f form) File(label string, limit int) field {
	result := f.Text("file", label, "")
	result.Value, result.Required = strconv.Itoa(limit>>20), true
	result.Hint = "Up to " + result.Value + " MB."
	return result
}

// Choice returns a field with one of some options.
func (f form) Choice(name, label, saved string, options []option) field {
	result := f.Text(name, label, saved)
	result.Options = choose(options, result.Value)
	return result
}

// Choices returns a field with any number of some names.
func (f form) Choices(name, label string, saved, names []string) field {
	result, chosen := f.Text(name, label, ""), saved
	if f.Sent() {
		chosen = f.values[name]
	}
	result.Options, result.Theirs = choose(optionsOf(names), chosen...), ""
	if f.stale && !slices.Equal(slices.Sorted(slices.Values(chosen)), slices.Sorted(slices.Values(saved))) {
		result.Theirs = cmp.Or(strings.Join(saved, ", "), "none")
	}
	return result
}

// doorLimit is what the template "door-limit" shows.
type doorLimit struct{ Scope, Doors field }

// DoorLimit returns the fields of a list of doors for which nil means no limit.
func (f form) DoorLimit(unlimited string, saved, doors []string) doorLimit {
	scope := "some"
	if saved == nil {
		scope = "all"
	}
	return doorLimit{
		f.Choice("scope", "Doors", scope, pairs("all", unlimited, "some", "Only these doors")),
		f.Choices("doors", "Chosen doors", saved, doors),
	}
}

// choose marks the chosen options. It adds those that are missing, such as a
// removed door, so that saving a form changes nothing unseen.
func choose(options []option, chosen ...string) []option {
	options = slices.Clone(options)
	for _, value := range chosen {
		i := slices.IndexFunc(options, func(o option) bool { return o.Value == value })
		if i < 0 {
			i = slices.IndexFunc(options, func(o option) bool { return strings.EqualFold(o.Value, value) })
		}
		if i >= 0 {
			options[i].Chosen = true
		} else if value != "" {
			options = append(options, option{value, value, true})
		}
	}
	return options
}

func optionsOf[S ~string](names []S) (options []option) {
	for _, name := range names {
		options = append(options, option{Value: string(name), Label: string(name)})
	}
	return options
}

// pairs makes options from values, each followed by its label.
func pairs(texts ...string) (options []option) {
	for pair := range slices.Chunk(texts, 2) {
		options = append(options, option{Value: pair[0], Label: pair[1]})
	}
	return options
}

// orNone puts an empty option before the others.
func orNone(label string, options []option) []option { return append(pairs("", label), options...) }
