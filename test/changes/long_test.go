//go:build long

package changes

import (
	"fmt"
	"io"
	"net"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"veind/internal/fleet/folder"
	"veind/internal/fleet/manager"
	"veind/internal/fleet/releases"
	"veind/internal/testkit/brokertest"
	"veind/internal/testkit/doortest"
	"veind/internal/testkit/fleettest"
)

// mostDownload is the most that a door may receive for one change, in bytes.
const mostDownload = 8000

// counter counts what is written to it.
type counter struct{ atomic.Int64 }

func (c *counter) Write(data []byte) (int, error) {
	c.Add(int64(len(data)))
	return len(data), nil
}

// relay returns another address for a server, and counts all that the server sends through it.
func relay(t testing.TB, address string, sent *counter) string {
	server, err := url.Parse(address)
	must(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { listener.Close() })
	pass := func(client net.Conn) {
		defer client.Close()
		upstream, err := net.Dial("tcp", server.Host)
		if err != nil {
			return
		}
		go func() {
			defer upstream.Close()
			_, _ = io.Copy(upstream, client) // either may hang up
		}()
		_, _ = io.Copy(io.MultiWriter(sent, client), upstream)
	}
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go pass(client)
		}
	}()
	return server.Scheme + "://" + listener.Addr().String()
}

// written returns what a process has written to disk, with what the children that it has waited for wrote.
func written(t testing.TB, pid int) int64 {
	text, err := os.ReadFile(fmt.Sprintf("/proc/%d/io", pid))
	must(t, err)
	count, err := strconv.ParseInt(string(regexp.MustCompile(`\nwrite_bytes: (\d+)`).FindSubmatch(text)[1]), 10, 64)
	must(t, err)
	return count
}

func cpuTime(t testing.TB, who int) time.Duration {
	var usage syscall.Rusage
	must(t, syscall.Getrusage(who, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// metered is a site with one real daemon, whose downloads are counted.
type metered struct {
	*site
	door     *doortest.Door
	received counter
}

func newMetered(t testing.TB) *metered {
	m, dir := &metered{door: doortest.New(t, nil)}, t.TempDir()
	broker, files := fleettest.StartBroker(t, dir), httptest.NewUnstartedServer(nil)
	made, err := folder.Init(t.Context(), dir, folder.Settings{Site: "hq", Brokers: []string{broker.URL()}, URL: relay(t, "http://"+files.Listener.Addr().String(), &m.received)})
	must(t, err)
	must(t, made.Close())
	m.site = &site{Site: fleettest.OpenSite(t, dir), t: t}
	m.Broker, files.Config.Handler = broker, m.Files()
	files.Start()
	t.Cleanup(files.Close)

	member := m.AddDoors("front")[0].Membership
	member.Broker.URLs = []string{relay(t, broker.URL(), &m.received)}
	bundle, err := member.Marshal()
	must(t, err)
	path := filepath.Join(t.TempDir(), "bundle")
	must(t, os.WriteFile(path, bundle, 0o600))
	m.door.Ctl("join", path)
	m.door.Start()
	m.AwaitOnline()
	return m
}

func (m *metered) fleet(args ...string) func() {
	return func() { m.door.Ctl(append([]string{"fleet", "--dir", m.Path()}, args...)...) }
}

// measure logs what it costs to take a change to the door, and returns the door's download.
// The manager runs in this process, or else as a command, which who tells Getrusage.
func (m *metered) measure(what string, who int, send func()) int64 {
	t, pid := m.t, m.door.Process().Pid
	received, card, disk, cpu := m.received.Load(), written(t, pid), written(t, os.Getpid()), cpuTime(t, who)
	send()
	disk, cpu = written(t, os.Getpid())-disk, cpuTime(t, who)-cpu
	state := m.Now()
	brokertest.Eventually(t, "the door", func() bool {
		r := m.Manager.Link().Doors([]string{"front"})[0].Report
		return r.Version == state.Announced && r.Erased == state.Revocations.Version
	})
	time.Sleep(time.Second) // for the door's last writes
	received = m.received.Load() - received
	t.Logf("%-36s manager %5d ms of CPU, writes %6d KB; the door receives %9d B, writes %6d KB", what, cpu.Milliseconds(), disk>>10, received, (written(t, pid)-card)>>10)
	return received
}

func TestCostOfAChange(t *testing.T) {
	for _, size := range []struct{ people, images int }{{2000, 3}, {10_000, 3}, {100_000, 0}} {
		t.Run(fmt.Sprint(size.people), func(t *testing.T) { newMetered(t).run(crowd(t, size.people, size.images)) })
	}
}

func (m *metered) run(draft releases.Draft) {
	t, ctx, fleet := m.t, m.t.Context(), m.Manager
	m.Make(draft)
	m.measure("push of the first release", syscall.RUSAGE_CHILDREN, m.fleet("push", "--no-check"))
	expectSmall := func(what string, who int, send func()) {
		if received := m.measure(what, who, send); received > mostDownload {
			t.Errorf("%s: the door receives over %d bytes", what, mostDownload)
		}
	}
	served := func(what string, err error) {
		must(t, err)
		expectSmall("serve: "+what, syscall.RUSAGE_SELF, func() { m.send() })
	}
	hire := func(id string) {
		_, err := fleet.AddPerson(ctx, id, manager.PersonForm{Name: "Sample Person"})
		must(t, err)
		m.collect(draft.Model.NewHand(id, "", fleettest.Pattern(id), fleettest.Pattern(id+"2"), fleettest.Pattern(id+"3")))
	}
	hire("ada")
	served("a person with a hand", nil)
	_, err := fleet.AddPerson(ctx, "bob", manager.PersonForm{Name: "Sample Person"})
	served("a person", err)
	_, err = fleet.ChangeCredentials(ctx, "bob", manager.CredentialChange{AddCards: []string{"4711"}})
	served("a card", err)
	served("a schedule", fleet.SaveSchedule(ctx, manager.Schedule{Name: "day", Periods: "Mon-Fri 08:00-18:00"}))
	expectSmall("serve: a dismissal", syscall.RUSAGE_SELF, func() {
		_, err := fleet.Dismiss(ctx, true, "bob")
		must(t, err)
		m.send()
	})

	hire("cy")
	expectSmall("release --push: a hand", syscall.RUSAGE_CHILDREN, m.fleet("release", "--push", "--no-check"))
	_, err = fleet.AddPerson(ctx, "dee", manager.PersonForm{})
	must(t, err)
	expectSmall("release --push: a person", syscall.RUSAGE_CHILDREN, m.fleet("release", "--push", "--no-check"))
	hire("eve")
	expectSmall("release, then push: a hand", syscall.RUSAGE_CHILDREN, func() { m.fleet("release")(); m.fleet("push", "--no-check")() })

	modelPath, rosterPath := filepath.Join(t.TempDir(), "site.vein"), filepath.Join(t.TempDir(), "people.csv")
	rows := []string{"id", "flo"}
	for _, row := range draft.Roster {
		rows = append(rows, row.ID)
	}
	must(t, draft.Model.Put(handOf(t, "flo")))
	must(t, draft.Model.Save(modelPath))
	must(t, os.WriteFile(rosterPath, []byte(strings.Join(rows, "\n")+"\n"), 0o600))
	expectSmall("release --model --roster --push", syscall.RUSAGE_CHILDREN, m.fleet("release", "--model", modelPath, "--roster", rosterPath, "--push", "--no-check"))
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", m.door.Process().Pid))
	must(t, err)
	t.Logf("the door's peak memory so far: %s", regexp.MustCompile(`VmHWM:\s*(.*)`).FindSubmatch(status)[1])
	expectSmall("remove-hand, from a change", syscall.RUSAGE_CHILDREN, m.fleet("remove-hand", "flo", ""))
	expectSmall("erase, from a whole release", syscall.RUSAGE_SELF, func() {
		_, err := fleet.Erase(ctx, draft.Roster[0].ID)
		must(t, err)
	})
	m.fleet("status")() // which fails unless the door's digest is right
}
