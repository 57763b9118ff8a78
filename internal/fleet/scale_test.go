//go:build linux

package fleet_test

import (
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"sync"
	"syscall"
	"testing"
	"time"

	"veind/internal/access"
	"veind/internal/fleet"
	"veind/internal/fleet/fleettest"
	"veind/internal/fleet/link"
	"veind/internal/fleet/rollout"
	"veind/internal/mqtt"
	"veind/internal/wire"
)

// cost is what something took: by the clock, and in this process's CPU.
type cost struct{ wall, cpu time.Duration }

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

// figures are those of one fleet.
type figures struct {
	doors                             int
	rollout, bare, inForce, confirmed cost
	bytes                             uint64
}

// runFleet rolls releases of ten hands out to so many doors, and revokes people at them all.
func runFleet(t *testing.T, doors, rounds int) figures {
	got, empty := figures{doors: doors}, liveBytes()
	site := fleettest.NewSite(t)
	const bareTopic = "homeassistant/status" // which every door may read
	fleettest.Must(t, os.WriteFile(site.Path(fleet.BrokerFolder, "acl.extra"), []byte("user veind.hq\ntopic write "+bareTopic+"\n"), 0o600))
	all := site.StartDoors(numbered("door", doors)...)
	manager := site.Link(link.Options{Doors: true})
	site.AwaitOnline(manager)
	people := numbered("person", 10)
	patience := rollout.Patience{Timeout: 10 * time.Minute, Offline: true}

	for range rounds {
		plan := rollout.Plan{Version: site.Release(people...), Patience: patience}
		got.rollout = got.rollout.least(measure(t, func() { site.AllDone(rollout.Push(t.Context(), site.Fleet, manager, plan)) }))
	}
	got.bytes = liveBytes() - empty
	for _, door := range all {
		if door.Roster.Status().Version != uint64(rounds) || !door.Admits(people[0]) {
			t.Fatalf("%s has not converged", door.Address.Door)
		}
	}

	var arrived sync.WaitGroup
	for _, door := range all {
		fleettest.Must(t, site.Dial(door.Login()).Subscribe(t.Context(), bareTopic, func(mqtt.Message) { arrived.Done() }))
	}
	conn := site.Dial(site.BrokerOptions(site.Now().Keys))
	send := func(topic string, payload []byte) cost {
		time.Sleep(time.Duration(doors) * time.Millisecond) // for the doors to fall idle
		runtime.GC()
		return measure(t, func() {
			fleettest.Must(t, conn.Publish(t.Context(), mqtt.Message{Topic: topic, Payload: payload, QoS: 1}))
			arrived.Wait()
		})
	}
	for _, person := range people[:rounds] {
		state := site.Change(func(s *fleet.State) error { return s.Revoke([]string{person}, false) })
		notices, err := state.Notices()
		fleettest.Must(t, err)
		arrived.Add(doors)
		got.bare = got.bare.least(send(bareTopic, notices[0].Message))

		arrived.Add(doors)
		for _, door := range all {
			done := sync.OnceFunc(arrived.Done)
			door.Roster.OnChange(func() {
				if door.Roster.Decide(person, "", time.Time{}, true).Reason == access.Removed {
					done()
				}
			})
		}
		inForce := send(wire.SiteTopic(site.Site, wire.LeafRevoked), notices[0].Message)
		rest := measure(t, func() {
			site.AllDone(rollout.Follow(t.Context(), manager, manager.DoorNames(), rollout.HasRevocations(state.Revocations.Version), patience))
		})
		got.inForce = got.inForce.least(inForce)
		got.confirmed = got.confirmed.least(cost{inForce.wall + rest.wall, inForce.cpu + rest.cpu})
	}
	lockdown := measure(t, func() {
		failures := link.Each(manager.DoorNames(), link.ShortReplies, func(door string) error {
			_, err := manager.Command(t.Context(), door, wire.Command{Action: wire.Lockdown}, nil)
			return err
		})
		if len(failures) > 0 {
			t.Errorf("%d doors were not locked down", len(failures))
		}
	})
	t.Logf("%d doors: lockdown confirmed %v", doors, lockdown.wall)
	t.Logf("%d doors: rollout %v (CPU %v), %d KB a door; bare publish %v (CPU %v); revocation in force %v (CPU %v), confirmed %v",
		doors, got.rollout.wall, got.rollout.cpu, got.bytes/uint64(doors)>>10, got.bare.wall, got.bare.cpu, got.inForce.wall, got.inForce.cpu, got.confirmed.wall)
	return got
}

func TestTenDoorsConverge(t *testing.T) { runFleet(t, 10, 1) }
