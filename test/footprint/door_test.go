//go:build long

package footprint

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"veind/gpio"
	"veind/internal/sys/mosquitto"
	"veind/internal/sys/unixsock"
	"veind/internal/testkit/brokertest"
	"veind/internal/testkit/doortest"
)

// door is the only one of a fleet, and has default settings.
type door struct {
	*doortest.Door
	build  build
	broker *mosquitto.Broker
}

func newDoor(b build) door {
	d := door{doortest.New(b, nil), b, brokertest.Start(b, mosquitto.Options{})}
	d.Programs = b.programs()
	d.Join(d.broker)
	return d
}

// push releases a model that admits the people, and waits until the door serves it.
func (d door) push(model string, people []string) {
	roster := filepath.Join(d.build.TempDir(), "people.csv")
	must(d.build, os.WriteFile(roster, []byte("id\n"+strings.Join(people, "\n")), 0o600))
	d.Ctl("fleet", "release", "--model", model, "--roster", roster, "--push", "--wait", "--timeout", "2m")
}

// passThrough waits for the lock to open, and has someone open and shut the door.
func passThrough(board *doortest.Board, step time.Duration) {
	board.Expect(gpio.Relay, 1)
	time.Sleep(step)
	board.Set(gpio.Contact, true)
	time.Sleep(step)
	board.Set(gpio.Contact, false)
	board.Expect(gpio.Relay, 0)
}

// proc returns a figure from one of the daemon's files in /proc.
func (d door) proc(file, name string) float64 {
	text, err := os.ReadFile(fmt.Sprintf("/proc/%d/%s", d.Process().Pid, file))
	must(d.build, err)
	found := regexp.MustCompile(`(?m)^` + name + `:\s+(\d+)`).FindSubmatch(text)
	if found == nil {
		d.build.Fatalf("the daemon's %s has no %s", file, name)
	}
	figure, err := strconv.ParseFloat(string(found[1]), 64)
	must(d.build, err)
	return figure
}

func (d door) megabytes(name string) float64 { return d.proc("status", name) * 1024 / 1e6 }

// timeStarts restarts the daemon several times, and notes the median times until
// the exit button has released the lock, and until the door is ready for hands.
func (d door) timeStarts(size string) {
	const starts = 9
	var exit, ready []float64
	for range starts {
		d.Stop()
		d.Launch()
		d.pressExitButton()
		exit = append(exit, time.Since(d.Launched).Seconds()*1000)
		d.AwaitNotice("READY=1")
		ready = append(ready, time.Since(d.Launched).Seconds()*1000)
	}
	d.build.note(row{name: "Start until the exit button works, " + size, unit: "ms", mostShare: 1. / 5}, median(exit))
	d.build.note(row{name: "Start until ready for hands, " + size, unit: "ms"}, median(ready))
}

// pressExitButton presses as soon as there is a board, and returns when the lock opens.
func (d door) pressExitButton() {
	deadline := time.Now().Add(brokertest.Patience)
	conn, err := unixsock.Dial(d.build.Context(), d.Config.BoardSocket())
	for ; err != nil && time.Now().Before(deadline); conn, err = unixsock.Dial(d.build.Context(), d.Config.BoardSocket()) {
		time.Sleep(time.Millisecond / 2)
	}
	must(d.build, err)
	defer conn.Close()
	must(d.build, conn.SetDeadline(deadline))
	board := gpio.NewRemote(conn)
	must(d.build, board.Set(gpio.ExitButton, true))
	for change := (gpio.Change{}); change.Signal != gpio.Relay || change.Level == 0; {
		change, err = board.Next()
		must(d.build, err)
	}
}

func median(figures []float64) float64 {
	slices.Sort(figures)
	return figures[len(figures)/2]
}
