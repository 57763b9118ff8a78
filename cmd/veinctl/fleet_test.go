//go:build linux

package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"veind/internal/demo/simdoor"
	"veind/internal/protocol/wire"
	"veind/internal/sys/mosquitto"
	"veind/internal/testkit/brokertest"
	"veind/internal/testkit/doortest"
	"veind/internal/testkit/fleettest"
)

// TestFleet runs the scripts against real daemons and a real Mosquitto, which
// uses the access files in $WORK/fleet. Besides veinctl, they have:
//
//	broker up|down           (re)start or stop the broker at $BROKER
//	door NAME new|start|stop a door, with its config at $NAME and its state in $NAME_state
//	model FILE PERSON...     write a model in which hand n is the nth person's
//	hand DOOR N              show hand N, and print the door's decision
//	showing DOOR N ARG...    run veinctl, showing hand N whenever it asks
//	serving                  wait until something listens at $SERVER
//	eventually REGEXP ARG... run veinctl until what it prints matches
func TestFleet(t *testing.T) {
	programs := doortest.Programs(t)
	testscript.Run(t, testscript.Params{
		Dir:                 "testdata/fleet",
		RequireExplicitExec: true,
		Setup:               func(env *testscript.Env) error { return setUpFleet(env, programs) },
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"broker":     inFleet((*fleetScript).workBroker),
			"door":       inFleet((*fleetScript).workDoor),
			"model":      inFleet((*fleetScript).writeModel),
			"hand":       inFleet((*fleetScript).showHand),
			"showing":    inFleet((*fleetScript).runShowing),
			"serving":    inFleet((*fleetScript).awaitServer),
			"eventually": inFleet((*fleetScript).awaitOutput),
		},
	})
}

type fleetScript struct {
	t        testing.TB
	ts       *testscript.TestScript
	programs string
	broker   *mosquitto.Broker
	doors    map[string]*doortest.Door
}

func inFleet(command func(*fleetScript, []string)) func(*testscript.TestScript, bool, []string) {
	return func(ts *testscript.TestScript, _ bool, args []string) {
		s := ts.Value("fleet").(*fleetScript)
		s.ts = ts
		command(s, args)
	}
}

func setUpFleet(env *testscript.Env, programs string) error {
	t := env.T().(testing.TB)
	s := &fleetScript{t: t, programs: programs, doors: map[string]*doortest.Door{}}
	s.broker = fleettest.StartBroker(t, filepath.Join(env.WorkDir, "fleet"))
	env.Values["fleet"] = s
	env.Setenv("PATH", programs+string(os.PathListSeparator)+env.Getenv("PATH"))
	env.Setenv("BROKER", s.broker.URL())
	env.Setenv("SERVER", "http://"+doortest.FreeAddress(t))
	env.Setenv("GORACE", "atexit_sleep_ms=0")
	return nil
}

func (s *fleetScript) workBroker(args []string) {
	if args[0] == "down" {
		s.broker.Stop()
	} else {
		s.ts.Check(s.broker.Restart())
	}
}

func (s *fleetScript) workDoor(args []string) {
	switch name := args[0]; args[1] {
	case "new":
		s.doors[name] = doortest.New(s.t, doortest.Keys{"lock.unlock_for": "1s"})
		s.ts.Setenv(name, s.doors[name].ConfigPath)
		s.ts.Setenv(name+"_state", s.doors[name].Config.StateDir)
	case "area":
		s.doors[name].Set(doortest.Keys{"area.name": args[2]})
	case "start":
		s.doors[name].Start()
	default:
		s.doors[name].Stop()
	}
}

func (s *fleetScript) writeModel(args []string) {
	gallery, err := simdoor.Enrol(s.t.Context(), args[1:]...)
	s.ts.Check(err)
	s.ts.Check(gallery.Save(s.ts.MkAbs(args[0])))
}

func (s *fleetScript) number(text string) int {
	n, err := strconv.Atoi(text)
	s.ts.Check(err)
	return n
}

func (s *fleetScript) showHand(args []string) {
	door := s.doors[args[0]]
	last := func() string { return door.Ctl("events", "--type", "identify", "--last", "1", "--json") }
	before := last()
	const unusedShot = 9
	door.Show(doortest.Shot(s.number(args[1]), unusedShot))
	brokertest.Eventually(s.t, "a decision", func() bool { return last() != before })
	var event wire.Event
	s.ts.Check(json.Unmarshal([]byte(last()), &event))
	fmt.Fprintln(s.ts.Stdout(), strings.Join(strings.Fields(event.Result+" "+event.Person+" "+event.Reason), " "))
}

func (s *fleetScript) runShowing(args []string) {
	door, person := s.doors[args[0]], s.number(args[1])
	cmd := exec.CommandContext(s.t.Context(), filepath.Join(s.programs, "veinctl"), args[2:]...)
	cmd.Dir, cmd.Stdout = s.ts.MkAbs("."), s.ts.Stdout()
	prompts, err := cmd.StderrPipe()
	s.ts.Check(err)
	s.ts.Check(cmd.Start())
	shown := 0
	for lines := bufio.NewScanner(prompts); lines.Scan(); {
		fmt.Fprintln(s.ts.Stderr(), lines.Text())
		if strings.HasPrefix(lines.Text(), fmt.Sprintf("[%d/", shown+1)) {
			door.Show(doortest.Shot(person, shown))
			shown++
		}
	}
	s.ts.Check(cmd.Wait())
}

func (s *fleetScript) awaitServer([]string) {
	brokertest.Eventually(s.t, "the file server", func() bool {
		conn, err := net.Dial("tcp", strings.TrimPrefix(s.ts.Getenv("SERVER"), "http://"))
		return err == nil && conn.Close() == nil
	})
}

func (s *fleetScript) awaitOutput(args []string) {
	want := regexp.MustCompile("(?m)" + args[0])
	var output []byte
	defer func() { s.ts.Logf("%s", output) }()
	brokertest.Eventually(s.t, "veinctl prints "+args[0], func() bool {
		cmd := exec.CommandContext(s.t.Context(), filepath.Join(s.programs, "veinctl"), args[1:]...)
		cmd.Dir = s.ts.MkAbs(".")
		output, _ = cmd.CombinedOutput() // an error may be what is awaited
		return want.Match(output)
	})
}
