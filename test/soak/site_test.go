//go:build long

package soak

import (
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"veind/internal/sys/mosquitto"
	"veind/internal/testkit/brokertest"
	"veind/internal/testkit/doortest"
)

// site is one door and a broker.
type site struct {
	*doortest.Door
	t      *testing.T
	dir    string
	broker *mosquitto.Broker
}

func newSite(t *testing.T, keys doortest.Keys) *site {
	s := &site{Door: doortest.New(t, keys), t: t, dir: t.TempDir(), broker: brokertest.Start(t, mosquitto.Options{})}
	s.Set(doortest.Keys{"metrics.listen": doortest.FreeAddress(t)})
	return s
}

// push releases a model that admits the people, and waits until the door serves it.
func (s *site) push(model string, people []string) {
	roster := filepath.Join(s.dir, "people.csv")
	must(s.t, os.WriteFile(roster, []byte("id\n"+strings.Join(people, "\n")), 0o600))
	s.Ctl("fleet", "release", "--model", model, "--roster", roster, "--push", "--wait", "--timeout", "2m")
}

// scrape reads the door's metrics, as Prometheus would.
func (s *site) scrape() {
	request, err := http.NewRequestWithContext(s.t.Context(), http.MethodGet, "http://"+s.Config.Metrics.Listen+"/metrics", nil)
	must(s.t, err)
	request.Close = true // an idle connection would count as the door's
	answer, err := http.DefaultClient.Do(request)
	must(s.t, err)
	defer answer.Body.Close()
	text, err := io.ReadAll(answer.Body)
	must(s.t, err)
	if !strings.Contains(string(text), "veind_decisions_total") {
		s.t.Errorf("the metrics count no decisions:\n%s", text)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
