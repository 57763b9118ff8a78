package main

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"veind/internal/demo/simdoor"
	"veind/internal/protocol/camerareport"
	"veind/internal/protocol/control"
	"veind/internal/protocol/wire"
	"veind/internal/testkit/doortest"
	"veind/vein"
)

// scriptPatience is how long any one step may take on a busy machine.
const scriptPatience = 2 * time.Minute

// The scripts run the real programs, and have these commands of their own:
//
//	door DIR               lay out a door with the folder camera, and use it
//	start, shutdown        run its daemon, and end it
//	await REGEXP ARGS...   run veinctl until its output matches
//	exits N ARGS...        run veinctl, and expect this exit status
//	show HAND              present a hand, and print the event that follows
//	prompted HANDS N ARGS  as exits, presenting the next of HANDS at each prompt
//
// A hand is a generated person's number, or "blank". Among HANDS, which has
// commas, "ctrl-c" and "kill" end veinctl, and "exit" presses the exit button.
func TestScripts(t *testing.T) {
	programs := doortest.Programs(t)
	testscript.Run(t, testscript.Params{
		Dir:                 "testdata/script",
		RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			env.Setenv("PATH", programs+string(filepath.ListSeparator)+env.Getenv("PATH"))
			env.Setenv("TZ", "UTC")
			env.Setenv("GORACE", "atexit_sleep_ms=0")
			s := &script{programs: programs, daemons: map[string]*exec.Cmd{}, shots: map[int]int{}}
			env.Values[scriptKey{}] = s
			env.Defer(s.close)
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"door": step((*script).door), "start": step((*script).start), "shutdown": step((*script).shutdown),
			"await": step((*script).await), "exits": step((*script).exits),
			"show": step((*script).show), "prompted": step((*script).prompted),
		},
	})
}

type scriptKey struct{}

type script struct {
	*testscript.TestScript
	programs string
	rig      *simdoor.Folder
	daemons  map[string]*exec.Cmd // by config
	shots    map[int]int          // by person
}

func step(run func(*script, []string)) func(*testscript.TestScript, bool, []string) {
	return func(ts *testscript.TestScript, negated bool, args []string) {
		if negated {
			ts.Fatalf("this command cannot be negated")
		}
		s := ts.Value(scriptKey{}).(*script)
		s.TestScript = ts
		run(s, args)
	}
}

func (s *script) close() {
	for _, daemon := range s.daemons {
		_ = daemon.Process.Kill()
		_ = daemon.Wait()
	}
}

func (s *script) command(ctx context.Context, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, filepath.Join(s.programs, program), args...)
	cmd.Dir = s.MkAbs(".")
	for _, name := range []string{"VEIND_CONFIG", "PATH", "TZ", "GORACE"} {
		cmd.Env = append(cmd.Env, name+"="+s.Getenv(name))
	}
	return cmd
}

func (s *script) door(args []string) {
	var err error
	s.rig, err = simdoor.New(s.MkAbs(args[0]))
	s.Check(err)
	s.Setenv("VEIND_CONFIG", s.rig.ConfigPath)
}

func (s *script) start([]string) {
	daemon := s.command(context.Background(), "veind", "run")
	s.Check(daemon.Start())
	s.daemons[s.Getenv("VEIND_CONFIG")] = daemon
	s.until("the camera works", func(ctx context.Context) bool {
		check, _ := control.CheckCamera.Call(ctx, s.client(), control.None{}, control.Streams{})
		return check.Camera.State == camerareport.OK
	})
}

// client is for waiting on the daemon, at far less cost than running veinctl.
func (s *script) client() control.Client {
	client, err := (&app{Config: s.Getenv("VEIND_CONFIG")}).client()
	s.Check(err)
	return client
}

func (s *script) until(what string, holds func(context.Context) bool) {
	ctx, cancel := context.WithTimeout(context.Background(), scriptPatience)
	defer cancel()
	for pause := 20 * time.Millisecond; !holds(ctx); pause = min(pause*3/2, time.Second) {
		if ctx.Err() != nil {
			s.Fatalf("gave up waiting until %s", what)
		}
		time.Sleep(pause)
	}
}

// shutdown cannot be called stop, which is built into testscript and ends the script as passed.
func (s *script) shutdown([]string) {
	daemon := s.daemons[s.Getenv("VEIND_CONFIG")]
	s.Check(errors.Join(daemon.Process.Signal(syscall.SIGTERM), daemon.Wait()))
}

func (s *script) await(args []string) {
	wanted := regexp.MustCompile("(?m)" + args[0])
	var output []byte
	defer func() { fmt.Fprintf(s.Stdout(), "%s", output) }()
	s.until("the output matches", func(context.Context) bool {
		output, _ = s.command(context.Background(), "veinctl", args[1:]...).Output()
		return wanted.Match(output)
	})
}

func (s *script) exits(args []string) { s.prompted(append([]string{""}, args...)) }

func (s *script) show(args []string) {
	newest := func(ctx context.Context) string {
		var line strings.Builder
		_, _ = control.Events.Call(ctx, s.client(), control.EventQuery{Type: wire.EventIdentify, Last: 1}, control.Streams{Download: &line})
		return line.String()
	}
	before, after := newest(context.Background()), ""
	s.present(args[0])
	s.until("the hand is judged", func(ctx context.Context) bool {
		after = newest(ctx)
		return after != before && after != ""
	})
	_, err := (&eventLines{printer: newEventPrinter(s.Stdout(), false, time.UTC)}).Write([]byte(after))
	s.Check(err)
}

func (s *script) present(hand string) {
	frame := vein.NewFrame(320, 240)
	if person, err := strconv.Atoi(hand); err == nil {
		s.shots[person]++
		frame = doortest.Shot(person, s.shots[person])
	}
	s.Check(s.rig.Show(frame))
}

func (s *script) prompted(args []string) {
	ctx, cancel := context.WithTimeout(context.Background(), scriptPatience)
	defer cancel()
	var output bytes.Buffer
	cmd := s.command(ctx, "veinctl", args[2:]...)
	cmd.Stdout = &output
	prompts, err := cmd.StderrPipe()
	s.Check(err)
	s.Check(cmd.Start())
	hands := strings.FieldsFunc(args[0], func(r rune) bool { return r == ',' })
	for lines := bufio.NewScanner(prompts); lines.Scan(); {
		fmt.Fprintln(s.Stderr(), lines.Text())
		if len(hands) > 0 && hands[0] == "exit" {
			s.Check(s.command(ctx, "veind", "board", "press").Run())
			hands = hands[1:]
		}
		if len(hands) == 0 {
			continue
		}
		if signal, ends := map[string]os.Signal{"ctrl-c": os.Interrupt, "kill": os.Kill}[hands[0]]; ends {
			s.Check(cmd.Process.Signal(signal))
		} else {
			s.present(hands[0])
		}
		hands = hands[1:]
	}
	_ = cmd.Wait()
	fmt.Fprint(s.Stdout(), &output)
	if got := strconv.Itoa(cmd.ProcessState.ExitCode()); got != args[1] || len(hands) > 0 {
		s.Fatalf("exit status %s, want %s; hands not asked for: %v", got, args[1], hands)
	}
}
