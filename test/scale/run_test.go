//go:build long && linux

package scale

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"veind/internal/demo/simdoor"
	"veind/internal/fleet/database"
	"veind/internal/fleet/folder"
	"veind/internal/fleet/manager"
	"veind/internal/sys/mosquitto"
	"veind/internal/testkit/brokertest"
	"veind/internal/testkit/doortest"
	"veind/internal/testkit/fleettest"
	"veind/vein"
)

const (
	// refused begins a step that must fail.
	refused  = "! "
	patience = 3 * time.Minute
)

// run plays scripts at one door, and at its fleet once there is one. A line of a
// script is a command of veinctl, an HTTP request, or one of the words in do.
// $in is the folder of inputs, and $n differs each time that a script is played.
type run struct {
	b      *testing.B
	files  files
	table  *table
	door   *doortest.Door
	dir    string
	client *http.Client
	vars   map[string]string

	daemon, server process
	// output is the last step's, and shots are shown one by one as the next step prompts for them.
	output []byte
	shots  []vein.Frame
	played int
}

func newRun(b *testing.B, f files, into *table) *run {
	jar, err := cookiejar.New(nil)
	fleettest.Must(b, err)
	stay := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return &run{
		b: b, files: f, table: into, door: doortest.New(b, nil), dir: b.TempDir(),
		client: &http.Client{Jar: jar, CheckRedirect: stay, Timeout: patience}, vars: map[string]string{"in": f.dir},
	}
}

func (r *run) fleetDir() string { return filepath.Join(r.dir, "fleet") }

// startBrokerAndFiles lets a fleet work without its own server.
func (r *run) startBrokerAndFiles() {
	files := httptest.NewServer(http.FileServer(http.Dir(filepath.Join(r.fleetDir(), "public"))))
	r.b.Cleanup(files.Close)
	r.vars["url"], r.vars["broker"] = files.URL, brokertest.Start(r.b, mosquitto.Options{}).URL()
}

func readScript(t testing.TB, path string) (lines []string) {
	text, err := os.ReadFile(path)
	fleettest.Must(t, err)
	for line := range strings.Lines(string(text)) {
		if line = strings.TrimSpace(line); line != "" && line[0] != '#' {
			lines = append(lines, line)
		}
	}
	return lines
}

func (r *run) play(script string) {
	r.played++
	r.vars["n"] = strconv.Itoa(r.played)
	label := script
	if script == "fleet" && r.server != 0 {
		label = "beside serve"
	}
	for _, line := range readScript(r.b, filepath.Join("testdata", script+".txt")) {
		text, mustFail := strings.CutPrefix(line, refused)
		words := strings.Fields(os.Expand(text, func(name string) string { return r.vars[name] }))
		if r.prepare(words[0], words[1:]) {
			continue
		}
		c, err := r.measure(words[0], words[1:])
		if r.shots = nil; (err != nil) != mustFail {
			r.b.Errorf("%s: %s: %v\n%s", label, line, err, r.output[max(len(r.output)-500, 0):])
			line = "FAILED " + line
		}
		*r.table = append(*r.table, row{label, strings.ReplaceAll(line, "$in/", ""), c})
		if testing.Verbose() {
			fmt.Printf("%s  %s: %s\n", c.cells(), label, line)
		}
	}
}

// prepare takes a step that is not timed, and reports whether it was one.
func (r *run) prepare(word string, args []string) bool {
	switch word {
	case "keep": // NAME PATTERN: sets $NAME to the pattern's group in the last output
		r.vars[args[0]] = "missing"
		if match := regexp.MustCompile(strings.Join(args[1:], " ")).FindSubmatch(r.output); match != nil {
			r.vars[args[0]] = string(match[1])
		}
	case "hand": // NUMBER: the generated hand to show during the next step
		const shots = 8 // four, and some for a bad picture
		n, err := strconv.Atoi(args[0])
		fleettest.Must(r.b, err)
		for shot := range shots {
			r.shots = append(r.shots, simdoor.Hand(n).Shot(simdoor.EnrolledShots+shot))
		}
	case "model": // FILE: the door's model.path
		r.door.Set(doortest.Keys{"model.path": args[0]})
	case "events": // one for each person, in the fleet's archive
		f, err := folder.Open(r.b.Context(), r.fleetDir())
		fleettest.Must(r.b, err)
		add := func(tx *database.Tx) error { return fleettest.AddEvents(tx, r.files.people, r.files.people) }
		fleettest.Must(r.b, errors.Join(f.DB.Update(r.b.Context(), add), f.Close()))
	case "stop":
		r.door.Stop()
		r.daemon = 0
	default:
		return false
	}
	return true
}

func (r *run) measure(word string, args []string) (cost, error) {
	server, daemon, began := r.server.watch(), r.daemon.watch(), time.Now()
	command, err := r.do(word, args)
	wall, served := time.Since(began), server()
	return cost{wall, usage{command.cpu + served.cpu, max(command.peakKB, served.peakKB)}, daemon()}, err
}

// do returns what the step's own command used, if it has one.
func (r *run) do(word string, args []string) (usage, error) {
	r.output = nil
	switch {
	case word == "start": // the door's daemon
		r.daemon = process(r.door.Start().Process().Pid)
		return usage{}, nil
	case word == "settle": // until the door enforces all that the fleet has
		return usage{}, r.settle()
	case isMethod(word):
		return usage{}, r.request(word, args[0], strings.Join(args[1:], " "))
	case word != "veinctl":
		return usage{}, fmt.Errorf("there is no step %q", word)
	case strings.HasPrefix(strings.Join(args, " "), "fleet serve"):
		return usage{}, r.serve(args)
	}
	return r.veinctl(args)
}

func (r *run) command(args []string) *exec.Cmd {
	cmd := r.door.Command("veinctl", args...)
	cmd.Dir, cmd.Stdin = r.dir, strings.NewReader("493817\n") // for --pin
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	return cmd
}

func (r *run) veinctl(args []string) (usage, error) {
	var printed bytes.Buffer
	cmd := r.command(args)
	cmd.Stdout = &printed
	prompts, err := cmd.StderrPipe()
	if err := errors.Join(err, cmd.Start()); err != nil {
		return usage{}, err
	}
	peakKB := process(cmd.Process.Pid).watchPeak()
	defer time.AfterFunc(patience, func() { _ = cmd.Process.Kill() }).Stop()
	err = errors.Join(r.follow(prompts, ""), cmd.Wait())
	r.output = append(printed.Bytes(), r.output...)
	return usage{cpu: cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime(), peakKB: peakKB()}, err
}

// follow keeps a step's output, and shows a shot at each line that begins with the prompt.
func (r *run) follow(output io.Reader, prompt string) error {
	for lines := bufio.NewReader(output); ; {
		line, err := lines.ReadBytes('\n')
		r.output = append(r.output, line...)
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if len(r.shots) > 0 && bytes.HasPrefix(line, []byte(prompt)) {
			r.door.Show(r.shots[0])
			r.shots = r.shots[1:]
		}
	}
}

// serve leaves the server running, and returns once it has printed its addresses.
func (r *run) serve(args []string) error {
	cmd := r.command(args)
	output, err := cmd.StdoutPipe()
	if err := errors.Join(err, cmd.Start()); err != nil {
		return err
	}
	r.b.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait() // which says that it was killed
	})
	r.server = process(cmd.Process.Pid)
	r.output, err = bufio.NewReader(output).ReadBytes('\n')
	return err
}

func (r *run) settle() error {
	ctx, cancel := context.WithTimeout(r.b.Context(), patience)
	defer cancel()
	m, err := manager.Open(ctx, r.fleetDir(), manager.Options{})
	if err != nil {
		return err
	}
	defer m.Close()
	if _, err := m.Listen(ctx, nil); err != nil {
		return err
	}
	for {
		doors, err := m.Doors(ctx, manager.Selection{Doors: []string{r.door.Config.Door}})
		if err != nil || doors[0].Online && doors[0].Current {
			return err
		}
		r.output = fmt.Append(nil, doors[0].Notes())
		time.Sleep(50 * time.Millisecond)
	}
}
