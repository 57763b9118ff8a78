//go:build long

package soak

import (
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

var profiles = flag.String("profiles", "", "save heap and goroutine profiles to this folder after each round")

// probedPrograms builds veind and veinctl with testdata/probe.go, and returns their folder.
func probedPrograms(t *testing.T) string {
	dir := t.TempDir()
	const probe = "test/soak/testdata/probe.go"
	overlay, err := json.Marshal(struct{ Replace map[string]string }{
		map[string]string{"cmd/veind/soak_probe.go": probe, "cmd/veinctl/soak_probe.go": probe},
	})
	must(t, err)
	must(t, os.WriteFile(filepath.Join(dir, "overlay.json"), overlay, 0o600))
	build := exec.Command("go", "build", "-trimpath", "-overlay", filepath.Join(dir, "overlay.json"), "-o", dir, "./cmd/veind", "./cmd/veinctl")
	build.Dir = "../.."
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("building the programs: %v\n%s", err, out)
	}
	return dir
}

// bounded matches what would hide a small leak, or pass for one, and so is counted apart. Package
// dirt keeps pictures of the last hands, whose size depends on the hands. bbolt keeps a note of
// each page that it has reused, which is a few bytes an event until the journal is full.
const bounded = `^veind/internal/recognise/dirt\.|^go.etcd.io/bbolt/internal/freelist\.`

// watch follows what a process holds, with one reading after each round.
type watch struct {
	t      *testing.T
	name   string
	socket string

	heap, apart, private, goroutines, descriptors []float64
}

func newWatch(t *testing.T, name string) *watch {
	return &watch{t: t, name: name, socket: filepath.Join(t.TempDir(), "probe")}
}

// env is what the process needs in its environment.
func (w *watch) env() []string {
	return []string{"VEIND_SOAK_PROBE=" + w.socket, "GODEBUG=memprofilerate=1024"}
}

func (w *watch) ask(question string) []byte {
	conn, err := net.Dial("unix", w.socket)
	must(w.t, err)
	defer conn.Close()
	_, err = fmt.Fprintln(conn, question)
	must(w.t, err)
	answer, err := io.ReadAll(conn)
	must(w.t, err)
	return answer
}

// read notes the middle one of several looks at a process that has no work, since its timers still run.
func (w *watch) read(pid int) {
	const looks, apart = 5, 75 * time.Millisecond
	var heap, bytesApart, private, goroutines, descriptors [looks]float64
	for i := range looks {
		time.Sleep(apart)
		descriptors[i] = w.openFiles(pid)
		_, err := fmt.Sscan(string(w.ask(bounded)), &heap[i], &bytesApart[i], &goroutines[i])
		must(w.t, err)
		heap[i] -= bytesApart[i]
		private[i] = w.privateBytes(pid)
	}
	w.apart = append(w.apart, median(bytesApart[:]))
	w.heap, w.private = append(w.heap, median(heap[:])), append(w.private, median(private[:]))
	w.goroutines, w.descriptors = append(w.goroutines, median(goroutines[:])), append(w.descriptors, median(descriptors[:]))
	if *profiles != "" {
		must(w.t, os.MkdirAll(*profiles, 0o777))
		for _, kind := range []string{"heap", "goroutine"} {
			must(w.t, os.WriteFile(filepath.Join(*profiles, fmt.Sprint(w.name, len(w.heap), ".", kind)), w.ask(kind), 0o666))
		}
	}
}

func median(of []float64) float64 { return slices.Sorted(slices.Values(of))[len(of)/2] }

// openFiles leaves out the database, whose pool of connections grows by several files at a time.
func (w *watch) openFiles(pid int) (n float64) {
	open, err := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", pid))
	must(w.t, err)
	for _, link := range open {
		if target, err := os.Readlink(link); err == nil && !strings.Contains(target, "site.db") {
			n++
		}
	}
	return n
}

func (w *watch) privateBytes(pid int) float64 {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	must(w.t, err)
	_, figure, _ := strings.Cut(string(status), "RssAnon:")
	var kibibytes float64
	_, err = fmt.Sscan(figure, &kibibytes)
	must(w.t, err)
	return 1024 * kibibytes
}

func (w *watch) judge() {
	w.t.Helper()
	for _, gauge := range []struct {
		name     string
		readings []float64
		limit    limit
		unit     float64
	}{
		{"live heap, KB", w.heap, heapLimit, 1e3},
		{"dirt and journal pages, KB", w.apart, boundedLimit, 1e3},
		{"private memory, KB", w.private, privateLimit, 1e3},
		{"goroutines", w.goroutines, countLimit, 1},
		{"descriptors", w.descriptors, countLimit, 1},
	} {
		if slices.Max(gauge.readings) == 0 {
			continue
		}
		shown := slices.Clone(gauge.readings)
		for i := range shown {
			shown[i] /= gauge.unit
		}
		require(w.t, !gauge.limit.leaks(gauge.readings), "the %s's %s: %.0f", w.name, gauge.name, shown)
	}
}
