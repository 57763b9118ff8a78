//go:build long

package soak

import (
	"fmt"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"veind/gpio"
	"veind/internal/doortest"
	"veind/internal/recognise"
	"veind/internal/rig"
	"veind/internal/vein"
	"veind/model"
)

// largeModel saves 10,000 hands of three images each. Generated person first is
// "ada". The rest are a hundred people under many names, which costs the daemon
// the same memory and spares the test 30,000 pictures.
func largeModel(t *testing.T, path string, first int) string {
	const hands, distinct, images = 10_000, 101, 3
	gallery := model.NewGallery(vein.DefaultSettings())
	captures, err := recognise.Extract(t.Context(), gallery.Settings(), distinct*images, func(i int) (vein.Frame, error) {
		return rig.Hand(first + i/images).Shot(rig.EnrolledShots + 1 + i%images), nil
	})
	must(t, err)
	var pool []model.Hand
	for shots := range slices.Chunk(captures, images) {
		if !slices.ContainsFunc(shots, func(c recognise.Capture) bool { return c.Pattern == nil }) {
			pool = append(pool, gallery.NewHand("ada", "", shots[0].Pattern, shots[1].Pattern, shots[2].Pattern))
		}
	}
	must(t, gallery.Put(pool[0]))
	for n := 1; n < hands; n++ {
		hand := pool[1+n%(len(pool)-1)]
		hand.Person = fmt.Sprint("person", n)
		must(t, gallery.Put(hand))
	}
	must(t, gallery.Save(path))
	return path
}

func TestMemoryAtTenThousandHands(t *testing.T) {
	const mostBytes = 350e6
	s := newSite(t, doortest.Keys{"lock.unlock_for": "50ms"})
	one, two := largeModel(t, filepath.Join(s.dir, "one.vein"), 0), largeModel(t, filepath.Join(s.dir, "two.vein"), 200)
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
	s.push(one)
	s.Stop()
	timeStart("an installed release")
	admit(0)
	t.Logf("serving: %.0f MB resident, at most %.0f MB so far", s.memory("VmRSS")/1e6, s.memory("VmHWM")/1e6)
	for _, swap := range []struct {
		model string
		ada   int
	}{{two, 200}, {one, 0}, {two, 200}} {
		s.push(swap.model)
		admit(swap.ada)
	}
	peak := s.memory("VmHWM")
	if t.Logf("through three swaps: at most %.0f MB, and %.0f MB after", peak/1e6, s.memory("VmRSS")/1e6); peak > mostBytes {
		t.Errorf("the limit is %.0f MB", mostBytes/1e6)
	}
}
