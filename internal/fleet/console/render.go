package console

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"fmt"
	"html/template"
	"math"
	"slices"
	"strconv"
	"strings"
	"sync"

	"veind/internal/fleet/operators"
)

var (
	//go:embed templates
	templateFiles embed.FS
	// The style and the script are in each page, so that the login page needs no other file.
	//go:embed assets/console.css
	style string
	//go:embed assets/console.js
	script string
)

var securityPolicy = sync.OnceValue(func() string {
	return fmt.Sprintf("default-src 'none'; style-src %s; script-src %s; img-src data:; connect-src 'self'; "+
		"form-action 'self'; base-uri 'none'; frame-ancestors 'none'", sourceHash(style), sourceHash(script))
})

func sourceHash(source string) string {
	sum := sha256.Sum256([]byte(source))
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}

// templates are parsed at first use, which spares every other command the time.
var templates = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("").Funcs(template.FuncMap{
		"capital": capital, "sentence": sentence, "words": words, "count": count, "number": grouped, "initials": initials, "join": strings.Join,
		"digest": digest, "options": optionsOf[string], "pairs": pairs, "orNone": orNone, "unconfirmed": unconfirmed,
		"roles":     func() []option { return wordOptions(operators.Roles()) },
		"unlimited": func(doors []string) bool { return doors == nil },

		"hint":     func(text string, f field) field { f.Hint = text; return f },
		"example":  func(text string, f field) field { f.Placeholder = text; return f },
		"kind":     func(kind string, f field) field { f.Type = kind; return f },
		"complete": func(token string, f field) field { f.Autocomplete = token; return f },
		"suggest":  func(names []string, f field) field { f.Options = optionsOf(names); return f },
		"required": func(f field) field { f.Required = true; return f },
	}).ParseFS(templateFiles, "templates/*.html"))
})

// section is an entry of the menu.
type section struct {
	Label, Icon string
	// Paths are its pages, of which the first is its own.
	Paths []string
	Needs operators.Permission
}

var sections = []section{
	{"Doors", "door", []string{"/doors", "/door"}, operators.View},
	{"Muster", "check", []string{"/muster"}, operators.View},
	{"People", "person", []string{"/people", "/person", "/new-person", "/cards", "/enrolment"}, operators.View},
	{"Visitors", "visitor", []string{"/visitors", "/visitor"}, operators.View},
	{"Groups", "group", []string{"/groups", "/group"}, operators.View},
	{"Schedules", "week", []string{"/schedules", "/schedule"}, operators.View},
	{"Staff list", "sheet", []string{"/staff-list", "/staff-columns", "/staff-changes"}, operators.ManagePeople},
	{"Events", "chart", []string{"/events"}, operators.ViewHistory},
	{"Audit", "audit", []string{"/audit"}, operators.ViewHistory},
	{"Models", "model", []string{"/models"}, operators.View},
	{"Operators", "shield", []string{"/operators"}, operators.Administer},
	{"API tokens", "key", []string{"/tokens"}, operators.Administer},
	{"Retention", "settings", []string{"/retention"}, operators.Administer},
}

// layout is what surrounds every page.
type layout struct {
	*request
	Title, Site string
	Body        template.HTML
	Style       template.CSS
	Script      template.JS
	Menu        []section
	Posted      form
	Question    *question
	Notice      notice
	// Refresh is where the page's live parts come from.
	Refresh    string
	LockedDown int
}

// Shows reports whether the page belongs to a section.
func (l layout) Shows(s section) bool { return slices.Contains(s.Paths, l.path) }

// render answers with a template, in the layout. It writes nothing if it fails.
func (r *request) render(name, title string, data any) error {
	var body, whole bytes.Buffer
	if err := templates().ExecuteTemplate(&body, name, data); err != nil {
		return err
	}
	l := layout{
		request: r, Title: title, Site: r.console.manager.Folder().Site, Body: template.HTML(body.String()), // the template has escaped it
		Posted: r.posted, Question: r.question, Notice: r.notice, Refresh: r.Here(noticeKey, r.notice.key),
	}
	if !r.isRefresh() {
		l.Style, l.Script = template.CSS(style), template.JS(script)
	}
	for _, s := range sections {
		if r.May(s.Needs) {
			l.Menu = append(l.Menu, s)
		}
	}
	state := r.console.manager.Link().State()
	for door := range state.Doors {
		if state.LockedDown(door) {
			l.LockedDown++
		}
	}
	if err := templates().ExecuteTemplate(&whole, "layout", l); err != nil {
		return err
	}
	r.w.Header().Set("Content-Type", "text/html; charset=utf-8")
	r.w.WriteHeader(r.status)
	_, _ = whole.WriteTo(r.w) // the browser has gone
	return nil
}

// pageSize is the number of rows of a list that one page shows.
const pageSize = 48

// pager is what the template "pager" shows.
type pager struct {
	First, Last, Total int
	Previous, Next     string
}

// offset returns the number of rows before the page that the query asks for.
func (r *request) offset() int {
	offset, _ := strconv.Atoi(r.Query.Get("offset")) // anything else means the first page
	return min(max(offset, 0), math.MaxInt32-pageSize)
}

func (r *request) pager(total int) pager {
	offset := r.offset()
	p := pager{First: min(offset+1, total), Last: min(offset+pageSize, total), Total: total}
	if offset > 0 {
		p.Previous = r.Here("offset", strconv.Itoa(max(min(offset, total)-pageSize, 0)))
	}
	if p.Last < total {
		p.Next = r.Here("offset", strconv.Itoa(p.Last))
	}
	return p
}
