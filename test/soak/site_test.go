//go:build long

package soak

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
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

// liveHeap returns the bytes that the daemon's last collection found in use.
func (s *site) liveHeap() float64 {
	answer, err := http.Get("http://" + s.Config.Metrics.Listen + "/metrics")
	must(s.t, err)
	defer answer.Body.Close()
	text, err := io.ReadAll(answer.Body)
	must(s.t, err)
	return figure(s.t, text, "go_gc_heap_live_bytes")
}

func (s *site) memory(name string) float64 { return memoryOf(s.t, s.Process().Pid, name) }

// memoryOf returns a line of a process's /proc status, such as VmRSS, in bytes.
func memoryOf(t *testing.T, pid int, name string) float64 {
	text, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	must(t, err)
	return 1024 * figure(t, text, name+":")
}

func figure(t *testing.T, text []byte, name string) float64 {
	found := regexp.MustCompile(`(?m)^` + name + `\s+(\S+)`).FindSubmatch(text)
	if found == nil {
		t.Fatalf("the process does not give %s", name)
	}
	figure, err := strconv.ParseFloat(string(found[1]), 64)
	must(t, err)
	return figure
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
