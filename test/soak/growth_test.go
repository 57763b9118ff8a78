package soak

import (
	"slices"
	"testing"
)

// limit tells a leak from noise, in readings taken after equal rounds of work.
//
// Whatever is in flight only adds to a reading, so each third of the readings is
// judged by its lowest. A cache or a pool that fills raises one third above the
// last. A leak raises both.
type limit struct {
	// steady is the growth that is a leak if it comes twice running.
	steady float64
	// total is the growth that is a leak however it comes, as when a map doubles.
	total float64
}

var (
	// A third of the whole soak is 27,000 presentations, so this is under two bytes for each.
	heapLimit = limit{steady: 40e3, total: 400e3}
	// A picture of dirt is about 130 KB, and the whole soak adds some 300 KB for the journal.
	boundedLimit = limit{steady: 600e3, total: 1.5e6}
	// A third has three rounds, and each round has every fault.
	countLimit = limit{steady: 2, total: 12}
	// OpenCV and SQLite allocate outside Go's heap, where only pages can be counted.
	privateLimit = limit{steady: 4e6, total: 12e6}
)

// floors returns the lowest reading of each third.
func floors(readings []float64) (early, middle, late float64) {
	n := len(readings)
	return slices.Min(readings[:n/3]), slices.Min(readings[n/3 : 2*n/3]), slices.Min(readings[2*n/3:])
}

func (l limit) leaks(readings []float64) bool {
	early, middle, late := floors(readings)
	return min(middle-early, late-middle) >= l.steady || late-early >= l.total
}

func TestALeakIsToldFromNoise(t *testing.T) {
	const heap, perRound = 3e6, 9000 // bytes, and presentations
	noise := []float64{9e3, 0, 700e3, 4e3, 1e6, 12e3, 0, 8e3, 900e3}
	for name, c := range map[string]struct {
		limit limit
		after func(round int) float64
		leaks bool
	}{
		"frames in flight":          {heapLimit, func(n int) float64 { return heap + noise[n] }, false},
		"a buffer that grows once":  {heapLimit, func(n int) float64 { return heap + noise[n] + 160e3*float64(n/5) }, false},
		"two bytes a presentation":  {heapLimit, func(n int) float64 { return heap + noise[n] + float64(2*perRound*n) }, true},
		"a map that doubles":        {heapLimit, func(n int) float64 { return heap + noise[n] + 1e6*float64(n/5) }, true},
		"a connection more or less": {countLimit, func(n int) float64 { return float64(40 + n%2 + 2*(n/6)) }, false},
		"a goroutine a round":       {countLimit, func(n int) float64 { return float64(40 + n%2 + n) }, true},
	} {
		var readings []float64
		for round := range noise {
			readings = append(readings, c.after(round))
		}
		if got := c.limit.leaks(readings); got != c.leaks {
			t.Errorf("%s: a leak is %v in %v", name, got, readings)
		}
	}
}
