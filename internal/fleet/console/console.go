// Package console is a site's web console. In come a browser's requests; it
// checks the operator's role, calls the manager, and renders HTML.
//
// Each area has one file here and one in templates. Its function registers its
// pages and their forms. A form's handler returns the manager's error as it is,
// and the page is then shown again with what was typed.
package console

import (
	"cmp"
	"context"
	"log/slog"
	"net/http"
	"slices"
	"sync"

	"veind/internal/fleet/manager"
	"veind/internal/fleet/operators"
	"veind/internal/fleet/server"
	"veind/model"
)

// Options are a Console's ties to its caller. All may be left out.
type Options struct {
	// API answers under /api/v1/, and checks logins itself.
	API http.Handler
	Log *slog.Logger
}

// Console is the http.Handler of one site.
type Console struct {
	manager  *manager.Manager
	server   *server.Server
	accounts *operators.Accounts
	log      *slog.Logger
	mux      *http.ServeMux
	handler  http.Handler
	// patterns lists the routes that need a login.
	patterns []string

	notices    cache[notice]
	enrolments cache[*enrolment]
	staffLists cache[staffList]
	// models are those whose upload waits for an answer to a question.
	models cache[*model.Gallery]

	// life ends the enrolments, which outlast their requests.
	life  context.Context
	end   context.CancelFunc
	tasks sync.WaitGroup
}

// New returns a site's console. Close it when done.
func New(m *manager.Manager, s *server.Server, accounts *operators.Accounts, o Options) *Console {
	c := &Console{manager: m, server: s, accounts: accounts, log: cmp.Or(o.Log, slog.New(slog.DiscardHandler)), mux: http.NewServeMux()}
	c.life, c.end = context.WithCancel(context.Background())
	c.notices.limit, c.enrolments.limit, c.staffLists.limit, c.models.limit = maxNotices, maxEnrolments, maxStaffLists, 1
	c.handler = http.NewCrossOriginProtection().Handler(c.mux)
	if o.API != nil {
		c.mux.Handle("/api/v1/", o.API)
	}
	c.routeLogin()
	c.routeDoors()
	c.routeMuster()
	c.routePeople()
	c.routeCards()
	c.routeEnrolment()
	c.routeVisitors()
	c.routeGroups()
	c.routeSchedules()
	c.routeStaffList()
	c.routeEvents()
	c.routeAudit()
	c.routeModels()
	c.routeOperators()
	c.routeSettings()
	c.routeAccount()
	c.route("GET /{$}", operators.View, func(r *request) error { return r.redirect("/doors") })
	c.route("/", operators.View, func(*request) error { return errNoPage })
	return c
}

func (c *Console) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	header := w.Header()
	header.Set("Content-Security-Policy", securityPolicy())
	header.Set("Cache-Control", "no-store")
	header.Set("Cross-Origin-Opener-Policy", "same-origin")
	header.Set("Cross-Origin-Resource-Policy", "same-origin")
	header.Set("Referrer-Policy", "same-origin")
	header.Set("X-Content-Type-Options", "nosniff")
	c.handler.ServeHTTP(w, r)
}

// Routes returns the patterns of the pages and forms that need a login.
func (c *Console) Routes() []string { return slices.Clone(c.patterns) }

// Close calls off the enrolments under way.
func (c *Console) Close() {
	c.end()
	c.tasks.Wait()
}
