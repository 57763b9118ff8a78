//go:build long

package soak

import (
	"fmt"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"veind/gpio"
	"veind/internal/demo/simdoor"
	"veind/internal/recognise"
	"veind/internal/testkit/doortest"
	"veind/model"
	"veind/vein"
)

// largeModel saves a hand for each person, of three images. The first is
// generated person first. The rest are a hundred people under many names, which costs the daemon
// the same memory and spares the test 30,000 pictures.
func largeModel(t *testing.T, path string, people []string, first int) string {
	const distinct, images = 101, 3
	gallery := model.NewGallery(vein.DefaultSettings())
	captures, err := recognise.Extract(t.Context(), gallery.Settings(), distinct*images, func(i int) (vein.Frame, error) {
		return simdoor.Hand(first + i/images).Shot(simdoor.EnrolledShots + 1 + i%images), nil
	})
	must(t, err)
	var pool []model.Hand
	for shots := range slices.Chunk(captures, images) {
		if !slices.ContainsFunc(shots, func(c recognise.Capture) bool { return c.Pattern == nil }) {
			pool = append(pool, gallery.NewHand(people[0], "", shots[0].Pattern, shots[1].Pattern, shots[2].Pattern))
		}
	}
	must(t, gallery.Put(pool[0]))
	for n, person := range people[1:] {
		hand := pool[1+n%(len(pool)-1)]
		hand.Person = person
		must(t, gallery.Put(hand))
	}
	must(t, gallery.Save(path))
	return path
}

func TestMemoryAtTenThousandHands(t *testing.T) {
	const mostBytes = 350e6
	s := newSite(t, doortest.Keys{"lock.unlock_for": "50ms"})
	s.Join(s.broker)
	people := make([]string, 10_000)
	for n := range people {
		people[n] = fmt.Sprint("person", n)
	}
	one, two := largeModel(t, filepath.Join(s.dir, "one.vein"), people, 0), largeModel(t, filepath.Join(s.dir, "two.vein"), people, 200)
	admit := func(person int) {
		board := s.Board()
		s.Present(person)
		board.Expect(gpio.Relay, 1)
		board.Expect(gpio.Relay, 0)
	}
	timeStart := func(from string) {
		var times []time.Duration
		for range 5 {
			began := time.Now()
			s.Start()
			times = append(times, time.Since(began))
			s.Stop()
		}
		t.Logf("start to ready from %s: %v at best, %v at worst", from, slices.Min(times), slices.Max(times))
		s.Start()
	}

	s.Set(doortest.Keys{"model.path": one})
	timeStart("model.path")
	s.push(one, people)
	s.Stop()
	timeStart("an installed release")
	admit(0)
	t.Logf("serving: %.0f MB of live heap, %.0f MB resident, at most %.0f MB so far", s.liveHeap()/1e6, s.memory("VmRSS")/1e6, s.memory("VmHWM")/1e6)
	for _, swap := range []struct {
		model string
		first int
	}{{two, 200}, {one, 0}, {two, 200}} {
		s.push(swap.model, people)
		admit(swap.first)
	}
	peak := s.memory("VmHWM")
	if t.Logf("through three swaps: at most %.0f MB, and %.0f MB after", peak/1e6, s.memory("VmRSS")/1e6); peak > mostBytes {
		t.Errorf("the limit is %.0f MB", mostBytes/1e6)
	}
}
