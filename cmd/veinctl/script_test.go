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

	"veind/internal/doortest"
	"veind/internal/rig"
	"veind/internal/vein"
)

// scriptPatience is how long any one step may take on a busy machine.
const scriptPatience = 2 * time.Minute

// The scripts run the real programs, and have these commands of their own:
//
//	door DIR               lay out a door with the folder camera, and use it
//	start, stop            run its daemon, and end it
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
			"door": step((*script).door), "start": step((*script).start), "stop": step((*script).stop),
			"await": step((*script).await), "exits": step((*script).exits),
			"show": step((*script).show), "prompted": step((*script).prompted),
		},
	})
}

type scriptKey struct{}

type script struct {
	*testscript.TestScript
	programs string
	rig      *rig.Rig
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
	s.rig, err = rig.New(s.MkAbs(args[0]))
	s.Check(err)
	s.Setenv("VEIND_CONFIG", s.rig.ConfigPath)
}

func (s *script) start([]string) {
	daemon := s.command(context.Background(), "veind", "run")
	s.Check(daemon.Start())
	s.daemons[s.Getenv("VEIND_CONFIG")] = daemon
	s.poll(`^Door`, "status")
	s.poll(`ok +camera`, "doctor")
}

func (s *script) stop([]string) {
	daemon := s.daemons[s.Getenv("VEIND_CONFIG")]
	s.Check(errors.Join(daemon.Process.Signal(syscall.SIGTERM), daemon.Wait()))
}

func (s *script) await(args []string) { fmt.Fprint(s.Stdout(), s.poll(args[0], args[1:]...)) }

func (s *script) poll(pattern string, args ...string) string {
	ctx, cancel := context.WithTimeout(context.Background(), scriptPatience)
	defer cancel()
	wanted := regexp.MustCompile("(?m)" + pattern)
	for last := []byte(nil); ; time.Sleep(20 * time.Millisecond) {
		output, _ := s.command(ctx, "veinctl", args...).Output()
		if wanted.Match(output) {
			return string(output)
		}
		if ctx.Err() != nil {
			s.Fatalf("no match for %q in:\n%s", pattern, last)
		}
		last = output
	}
}

func (s *script) exits(args []string) { s.prompted(append([]string{""}, args...)) }

func (s *script) show(args []string) {
	query := []string{"events", "--all", "--type", "identify"}
	before := strings.Count(s.poll("", query...), "\n")
	s.present(args[0])
	events := strings.Split(s.poll(fmt.Sprintf(`(.*\n){%d}`, before+1), query...), "\n")
	fmt.Fprintln(s.Stdout(), events[before])
}

func (s *script) present(hand string) {
	frame := vein.NewFrame(320, 240)
	if person, err := strconv.Atoi(hand); err == nil {
		s.shots[person]++
		frame = rig.Hand(person).Shot(s.shots[person])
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
