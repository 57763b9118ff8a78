//go:build long

package footprint

import (
	"strings"
	"time"

	"veind/gpio"
	"veind/internal/protocol/wire"
	"veind/internal/sys/mosquitto"
	"veind/internal/testkit/brokertest"
	"veind/internal/testkit/doortest"
)

// walkStep keeps an entry's events apart, as they are when a person walks through.
const walkStep = 300 * time.Millisecond

// written returns the mean of the kilobytes that the daemon writes for a job.
func (d door) written(times int, job func()) float64 {
	time.Sleep(walkStep)
	before := d.proc("io", "write_bytes")
	if before == 0 {
		d.build.Fatal("no write is counted: set TMPDIR to a folder on a disk")
	}
	for range times {
		job()
		time.Sleep(walkStep)
	}
	return (d.proc("io", "write_bytes") - before) / 1e3 / float64(times)
}

func (m models) measureWrites(b build) {
	const entries, idle = 10, 10 * time.Second
	d := newDoor(b)
	archive := d.Archive(d.broker)
	board := d.Start().Board()
	d.push(m.save(b, few, 0), m.people[:few])
	entry := func() {
		locks := archive.Count(wire.EventLock, "")
		d.Present(0)
		passThrough(board, walkStep)
		archive.Await(locks+1, wire.EventLock, "")
	}
	b.note(row{name: "Written for a refusal", unit: "KB"}, d.written(3, func() {
		d.Present(stranger)
		board.Expect(gpio.Red, 1)
		board.Expect(gpio.Red, 0)
	}))
	b.note(row{name: "Written for an entry", unit: "KB", most: 40}, d.written(entries, entry))
	b.note(row{name: "Written in the next 10 s", unit: "KB"}, d.written(1, func() { time.Sleep(idle) }))
}

func measureCard(b build) {
	broker := brokertest.Start(b, mosquitto.Options{})
	d := door{doortest.New(b, doortest.Keys{"mqtt.broker": broker.URL()}), b, broker}
	d.Programs = b.programs()
	if d.Command("veinctl", "people", "add", "--help").Run() != nil {
		b.Skip("this version knows no cards")
	}
	board := d.Start().Board()
	add := d.Command("veinctl", "people", "add", "ada", "--card", "101", "--pin")
	add.Stdin = strings.NewReader("493817\n")
	must(b, add.Run())
	b.note(row{name: "Written for an entry by card and PIN", unit: "KB", most: 40}, d.written(5, func() {
		must(b, d.Command("veind", "board", "card", "101", "keys", "493817#").Run())
		passThrough(board, walkStep)
	}))
	b.note(row{name: "Peak memory, cards and PINs", unit: "MB"}, d.megabytes("VmHWM"))
}
