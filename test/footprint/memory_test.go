//go:build long

package footprint

import (
	"time"

	"veind/gpio"
)

const (
	// quickStep is long enough for the board to see the door move.
	quickStep = 50 * time.Millisecond
	// rest is long enough for the daemon to give memory back.
	rest = 3 * time.Second
)

func (m models) measureFew(b build) {
	const presentations = 13 // of a resident, and as many of a stranger: more than the map of dirt keeps
	d := newDoor(b)
	d.Start()
	d.push(m.save(b, few, 0), m.people[:few])
	d.timeStarts("a few hands")
	d.Stop()
	board := d.Start().Board()
	for range presentations {
		d.Present(stranger)
		board.Expect(gpio.Red, 1)
		d.Present(0)
		passThrough(board, quickStep)
	}
	b.Logf("%.1f MB anonymous, %.1f MB of files", d.megabytes("RssAnon"), d.megabytes("RssFile"))
	b.note(row{name: "Resident memory, a few hands", unit: "MB", most: 50}, d.megabytes("VmRSS"))
	time.Sleep(rest)
	b.note(row{name: "The same, at rest", unit: "MB"}, d.megabytes("VmRSS"))
}

// measureCrowd takes the peak over a first release, two that replace every hand,
// a small one, and an erasure, which rewrites both releases that the door keeps.
func (m models) measureCrowd(b build) {
	d := newDoor(b)
	board := d.Start().Board()
	for first := range 3 {
		d.push(m.save(b, crowd, first), m.people)
		d.Present(first)
		passThrough(board, quickStep)
		time.Sleep(rest)
		b.Logf("release %d: at most %.0f MB, now %.0f MB", first+1, d.megabytes("VmHWM"), d.megabytes("VmRSS"))
	}
	d.push(m.save(b, crowd-1, 2), m.people[:crowd-1])
	d.Ctl("people", "remove", m.people[1])
	b.note(row{name: "Peak memory, 10,000 hands", unit: "MB", most: 150}, d.megabytes("VmHWM"))
	time.Sleep(rest)
	b.note(row{name: "Resident memory at rest, 10,000 hands", unit: "MB"}, d.megabytes("VmRSS"))
	d.timeStarts("10,000 hands")
}
