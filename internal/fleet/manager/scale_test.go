//go:build linux

package manager_test

import (
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"veind/internal/access"
	"veind/internal/fleet/folder"
	"veind/internal/fleet/manager"
	"veind/internal/fleet/rollout"
	"veind/internal/protocol/wire"
	"veind/internal/sys/mqtt"
	"veind/internal/testkit/fleettest"
)

// cost is what something took: by the clock, and in this process's CPU.
type cost struct{ wall, cpu time.Duration }

func (c cost) String() string {
	if c.cpu == 0 {
		return c.wall.Round(100 * time.Microsecond).String()
	}
	return fmt.Sprintf("%v (CPU %v)", c.wall.Round(100*time.Microsecond), c.cpu.Round(100*time.Microsecond))
}

func measure(t *testing.T, work func()) cost {
	cpu := func() time.Duration {
		var usage syscall.Rusage
		fleettest.Must(t, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
		return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	began, used := time.Now(), cpu()
	work()
	return cost{time.Since(began), cpu() - used}
}

// least keeps the best of several runs, which other work on the machine disturbs least.
func (c cost) least(other cost) cost {
	if c == (cost{}) {
		return other
	}
	return cost{min(c.wall, other.wall), min(c.cpu, other.cpu)}
}

func liveBytes() uint64 {
	debug.FreeOSMemory()
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	return memory.HeapAlloc + memory.StackInuse
}

func numbered(prefix string, n int) []string {
	names := make([]string, n)
	for i := range names {
		names[i] = fmt.Sprintf("%s%04d", prefix, i)
	}
	return names
}

// largeSite is a fleet of many simulated doors, all online.
type largeSite struct {
	*fleettest.Site
	t      *testing.T
	doors  []*fleettest.Terminal
	people []string
	wait   rollout.Wait
}

// bareTopic is one that every door may read, and that no simulated door does.
const bareTopic = "homeassistant/status"

func newLargeSite(t *testing.T, site *fleettest.Site, doors int) largeSite {
	fleettest.Must(t, os.WriteFile(site.Path(folder.BrokerFolder, "acl.extra"), []byte("user veind.hq\ntopic write "+bareTopic+"\n"), 0o600))
	c := largeSite{Site: site, t: t, people: numbered("person", 10), wait: rollout.Wait{Timeout: 5 * time.Minute, Offline: true}}
	c.doors = site.StartDoors(numbered("door", doors)...)
	c.follow(func(wire.Report) (rollout.Stage, string) { return rollout.Done, "" })
	return c
}

func (c largeSite) follow(goal rollout.Goal) {
	c.t.Helper()
	c.AllDone(c.Manager.Confirm(c.t.Context(), goal, c.wait))
}

// roll takes a release of ten hands to every door.
func (c largeSite) roll(push manager.Push) cost {
	push.Version, push.Wait.Timeout, push.Wait.Offline = c.Release(c.people...), c.wait.Timeout, true
	took := measure(c.t, func() {
		pushed, err := c.Manager.Push(c.t.Context(), push)
		c.AllDone(pushed.Doors, err)
	})
	for _, door := range c.doors {
		if door.Store.Status().Version != push.Version || !door.Admits(c.people[0]) {
			c.t.Fatalf("%s has not converged", door.Address.Door)
		}
	}
	return took
}

// send publishes a message when all is quiet, and times it until it has arrived.
func (c largeSite) send(topic string, message []byte, arrived *sync.WaitGroup) (sent time.Time, took cost) {
	conn := c.Dial(c.BrokerOptions(c.Now().Keys))
	time.Sleep(time.Duration(len(c.doors)) * time.Millisecond)
	runtime.GC()
	sent = time.Now()
	return sent, measure(c.t, func() {
		fleettest.Must(c.t, conn.Publish(c.t.Context(), mqtt.Message{Topic: topic, Payload: message, QoS: 1}))
		arrived.Wait()
	})
}

// bare times a list on its way to one plain subscriber for each door, who then calls use.
func (c largeSite) bare(rounds int, use func(message []byte)) (best cost) {
	notices, err := c.Now().Notices()
	fleettest.Must(c.t, err)
	var arrived sync.WaitGroup
	for _, door := range c.doors {
		conn := c.Dial(door.Login())
		defer conn.Close()
		fleettest.Must(c.t, conn.SubscribeQoS0(c.t.Context(), bareTopic, func(m mqtt.Message) {
			use(m.Payload)
			arrived.Done()
		}))
	}
	for range rounds {
		arrived.Add(len(c.doors))
		_, took := c.send(bareTopic, notices[1].Message, &arrived)
		best = best.least(took)
	}
	return best
}

// revoke times a revocation until it has arrived at every door, until all refuse
// the person, and until all have confirmed it.
func (c largeSite) revoke(person string) (arrived, inForce, confirmed cost) {
	state := c.Change(func(s *folder.State) error { return s.Revoke([]string{person}, false) })
	notices, err := state.Notices()
	fleettest.Must(c.t, err)
	var refusing sync.WaitGroup
	refusing.Add(len(c.doors))
	for _, door := range c.doors {
		var refuses atomic.Bool
		door.Store.OnChange(func() {
			if !refuses.Load() && door.Store.Decide(access.Request{Person: person, Time: time.Time{}, ClockTrusted: true}).Reason == access.Removed && !refuses.Swap(true) {
				refusing.Done()
			}
		})
	}
	sent, inForce := c.send(wire.SiteTopic(c.Site.Site, wire.LeafRevoked), notices[1].Message, &refusing)
	rest := measure(c.t, func() { c.follow(rollout.HasRevocations(state.Revocations.Version)) })
	for _, door := range c.doors {
		arrived.wall = max(arrived.wall, door.Listed().Sub(sent))
	}
	return arrived, inForce, cost{inForce.wall + rest.wall, inForce.cpu + rest.cpu}
}

func (c largeSite) lockDown() cost {
	return measure(c.t, func() { c.AllDone(c.Manager.Lockdown(c.t.Context(), manager.Selection{}, true, c.wait)) })
}

// runFleet logs the best of up to four rounds, and returns a rollout's cost and the memory in use.
func runFleet(t *testing.T, doors, rounds int) (rolled cost, bytes uint64) {
	empty := liveBytes()
	c := newLargeSite(t, fleettest.NewSite(t), doors)
	for range rounds {
		rolled = rolled.least(c.roll(manager.Push{}))
	}
	bytes = liveBytes() - empty
	t.Logf("%d doors: rollout %v, and %d KB a door", doors, rolled, bytes/uint64(doors)>>10)

	var arrived, inForce, confirmed cost
	for _, person := range c.people[:rounds] {
		first, second, last := c.revoke(person)
		arrived, inForce, confirmed = arrived.least(first), inForce.least(second), confirmed.least(last)
	}
	verifier := wire.Verifier{Site: c.Site.Site, Key: c.Now().Keys.Public()}
	bare := c.bare(rounds, func([]byte) {})
	checked := c.bare(rounds, func(message []byte) {
		if _, err := verifier.Open(message, "", new(wire.Revocations)); err != nil {
			t.Error(err)
		}
	})
	against := func(what string, took cost) {
		t.Logf("%s: %v, %.1f×", what, took, took.wall.Seconds()/bare.wall.Seconds())
	}
	against("bare publish", bare)
	against("bare publish and a check of the signature", checked)
	against("revocation arrived", arrived)
	against("revocation in force", inForce)
	against("revocation confirmed", confirmed)
	against("lockdown confirmed", c.lockDown())
	return rolled, bytes
}

func TestTenDoorsConverge(t *testing.T) { runFleet(t, 10, 1) }
