//go:build long && linux

package scale

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"veind/internal/fleet/api"
	"veind/internal/fleet/console"
	"veind/internal/fleet/operators"
	"veind/internal/fleet/server"
	"veind/internal/testkit/doortest"
	"veind/internal/testkit/fleettest"
)

func TestNothingIsMissing(t *testing.T) { checkNothingIsMissing(t) }

// checkNothingIsMissing fails for each verb and route that no script has.
func checkNothingIsMissing(t testing.TB) {
	verbs, routes := verbsUnder(t, ""), routes(t)
	mux := http.NewServeMux()
	for _, pattern := range routes {
		mux.Handle(pattern, http.NotFoundHandler())
	}
	scripts, err := filepath.Glob("testdata/*.txt")
	fleettest.Must(t, err)
	for _, script := range scripts {
		for _, line := range readScript(t, script) {
			switch words := strings.Fields(strings.TrimPrefix(line, refused)); {
			case words[0] == "veinctl":
				verbs = slices.DeleteFunc(verbs, func(verb string) bool { return strings.HasPrefix(strings.Join(words[1:], " ")+" ", verb+" ") })
			case isMethod(words[0]):
				_, pattern := mux.Handler(httptest.NewRequest(words[0], words[1], nil))
				routes = slices.DeleteFunc(routes, func(route string) bool { return route == pattern })
			}
		}
	}
	if missing := slices.Concat(verbs, routes); len(missing) > 0 {
		t.Fatalf("no script in testdata has:\n%s", strings.Join(missing, "\n"))
	}
}

// verbsUnder reads from the help the verbs that begin with a prefix, and have none under them.
func verbsUnder(t testing.TB, prefix string) (verbs []string) {
	help, err := exec.Command(filepath.Join(doortest.Programs(t), "veinctl"), strings.Fields(prefix+"--help")...).Output()
	fleettest.Must(t, err)
	for _, match := range regexp.MustCompile(`(?m)^  (`+prefix+`[a-z][a-z-]*)  `).FindAllSubmatch(help, -1) {
		verbs = append(verbs, verbsUnder(t, string(match[1])+" ")...)
	}
	if verbs == nil {
		return []string{strings.TrimSpace(prefix)}
	}
	return verbs
}

// routes returns the patterns of the console and of the API.
func routes(t testing.TB) []string {
	site := fleettest.NewSiteAt(t, t.TempDir(), "tcp://127.0.0.1:1")
	s, accounts := server.New(site.Manager, server.Options{}), operators.New(site.DB)
	pages := console.New(site.Manager, s, accounts, console.Options{})
	defer pages.Close()
	const description = api.Prefix + "/openapi.json"
	patterns := append(pages.Routes(), "GET /login", "POST /login", "GET "+description)

	answer := httptest.NewRecorder()
	api.New(site.Manager, s, accounts, nil).ServeHTTP(answer, httptest.NewRequest(http.MethodGet, description, nil))
	var file struct {
		Paths map[string]map[string]json.RawMessage
	}
	fleettest.Must(t, json.Unmarshal(answer.Body.Bytes(), &file))
	for path, methods := range file.Paths {
		for method := range methods {
			patterns = append(patterns, strings.ToUpper(method)+" "+path)
		}
	}
	return patterns
}
