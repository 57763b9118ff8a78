// Package doortest runs the real daemon for a test, as a process of its own,
// on the folder camera and the simulated board.
package doortest

import (
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"veind/config"
	"veind/internal/demo/simdoor"
	"veind/internal/testkit/brokertest"
	"veind/model"
	"veind/vein"
)

// Keys is settings for the configuration file, such as {"mqtt.broker": url}.
// Durations may be text.
type Keys map[string]any

func (k Keys) settings() (settings []config.Setting) {
	for key, value := range k {
		settings = append(settings, config.Setting{Key: key, Value: value})
	}
	return settings
}

// Door is a door's files, and its daemon while that runs.
type Door struct {
	*simdoor.Folder
	// Env is added to the daemon's environment.
	Env []string
	// Logs, if set, also gets the log of the next daemon.
	Logs io.Writer
	// Programs, if set, is a folder of other builds to run.
	Programs string
	// Launched is when the last daemon was started.
	Launched time.Time

	t       testing.TB
	log     logBuffer
	fleet   string // its folder, after Join
	systemd net.PacketConn
	daemon  *exec.Cmd
	exited  <-chan struct{}
}

var (
	doors     atomic.Int64
	galleries memo[string, *model.Gallery]
)

// New lays out the door hq/front. When the test ends its daemon is killed, and
// if the test failed, its log is shown.
func New(t testing.TB, keys Keys) *Door {
	t.Helper()
	d := &Door{t: t}
	var err error
	d.Folder, err = simdoor.New(t.TempDir(), keys.settings()...)
	d.must(err)
	t.Cleanup(func() {
		d.Kill()
		log := d.Log()
		if strings.Contains(log, "DATA RACE") || strings.Contains(log, "panic:") {
			t.Error("the daemon crashed or raced")
		}
		if t.Failed() {
			t.Logf("the log of %s ends:\n%s", d.Config.Door, log[max(len(log)-3<<10, 0):])
		}
	})
	return d
}

// Set changes the configuration, for the next Start.
func (d *Door) Set(keys Keys) {
	d.t.Helper()
	d.must(d.Folder.Set(keys.settings()...))
}

// Enrol gives the door a model.path in which rig.Hand(n) is the nth of people.
func (d *Door) Enrol(people ...string) *Door {
	d.t.Helper()
	gallery, err := galleries.get(strings.Join(people, "\n"), func() (*model.Gallery, error) {
		return simdoor.Enrol(context.Background(), people...)
	})
	d.must(err)
	d.Set(Keys{"model.path": "site.vein"})
	d.must(gallery.Save(d.Config.Model.Path))
	return d
}

// Start runs the daemon, and waits until it tells systemd that it is ready.
func (d *Door) Start() *Door {
	d.t.Helper()
	d.Launch()
	d.AwaitNotice("READY=1")
	return d
}

// Launch runs the daemon, and does not wait for it.
func (d *Door) Launch() {
	d.t.Helper()
	d.Set(nil) // veinctl may have changed the file
	systemd, err := net.ListenPacket("unixgram", fmt.Sprintf("@veind-test-%d-%d", os.Getpid(), doors.Add(1)))
	d.must(err)

	daemon := d.Command("veind", "run")
	daemon.Env = append(append(daemon.Env, "NOTIFY_SOCKET="+systemd.LocalAddr().String()), d.Env...)
	if daemon.Stderr = &d.log; d.Logs != nil {
		daemon.Stderr = io.MultiWriter(&d.log, d.Logs)
	}
	d.Launched = time.Now()
	d.systemd, d.daemon, d.exited = systemd, daemon, d.Spawn(daemon, func() { systemd.Close() })
}

// Spawn starts a process that cannot outlive the test's, and calls ended once it
// has. Linux ties a child to the thread that started it, so that thread is kept.
func (d *Door) Spawn(cmd *exec.Cmd, ended func()) <-chan struct{} {
	d.t.Helper()
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	started, exited := make(chan error), make(chan struct{})
	go func() {
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		defer close(exited)
		err := cmd.Start()
		if started <- err; err == nil {
			_ = cmd.Wait() // the status is in cmd.ProcessState
			ended()
		}
	}()
	d.must(<-started)
	return exited
}

// AwaitNotice waits for the daemon to tell systemd something.
func (d *Door) AwaitNotice(want string) {
	d.t.Helper()
	_ = d.systemd.SetReadDeadline(time.Now().Add(brokertest.Patience)) // the read fails too
	for notice := make([]byte, 256); ; {
		n, _, err := d.systemd.ReadFrom(notice)
		if err != nil {
			d.t.Fatalf("the daemon did not say %s: %v", want, err)
		}
		if string(notice[:n]) == want {
			return
		}
	}
}

// Process returns the running daemon.
func (d *Door) Process() *os.Process { return d.daemon.Process }

// Stop ends the daemon as systemd does, and expects it to succeed.
func (d *Door) Stop() {
	d.t.Helper()
	d.must(d.Process().Signal(syscall.SIGTERM))
	select {
	case <-d.exited:
	case <-time.After(brokertest.Patience):
		_ = d.Process().Signal(syscall.SIGQUIT) // to have its goroutines in the log
		<-d.exited
	}
	if !d.daemon.ProcessState.Success() {
		d.t.Fatalf("the daemon ended with %v", d.daemon.ProcessState)
	}
}

// Kill ends the daemon at once, if it is running.
func (d *Door) Kill() {
	if d.exited != nil {
		_ = d.Process().Kill() // it may have ended already
		<-d.exited
	}
}

// Log returns the last megabyte or more of what the door's daemons have logged.
func (d *Door) Log() string {
	d.log.Lock()
	defer d.log.Unlock()
	return string(d.log.text)
}

// logBuffer keeps the end of a log.
type logBuffer struct {
	sync.Mutex
	text []byte
}

func (l *logBuffer) Write(text []byte) (int, error) {
	const keep = 1 << 20 // bytes
	l.Lock()
	defer l.Unlock()
	if l.text = append(l.text, text...); len(l.text) > 2*keep {
		l.text = append(l.text[:0], l.text[len(l.text)-keep:]...)
	}
	return len(text), nil
}

// FillDisk makes every write of the running daemon to a file fail, until free
// is called. Unlike a full file system, it needs no privilege.
func (d *Door) FillDisk() (free func()) {
	d.t.Helper()
	pid, usual := d.Process().Pid, new(unix.Rlimit)
	d.must(unix.Prlimit(pid, unix.RLIMIT_FSIZE, nil, usual))
	d.must(unix.Prlimit(pid, unix.RLIMIT_FSIZE, &unix.Rlimit{Max: usual.Max}, nil))
	return func() { d.must(unix.Prlimit(pid, unix.RLIMIT_FSIZE, usual, nil)) }
}

// Show presents a frame to the folder camera.
func (d *Door) Show(frame vein.Frame) {
	d.t.Helper()
	d.must(d.Folder.Show(frame))
}

// Present shows a fresh shot of the nth generated person, enrolled or not.
func (d *Door) Present(n int) {
	d.t.Helper()
	d.Show(Shot(n, simdoor.EnrolledShots))
}

// Command returns a run of veind or veinctl that uses this door's configuration.
func (d *Door) Command(program string, args ...string) *exec.Cmd {
	d.t.Helper()
	if d.Programs == "" {
		d.Programs = Programs(d.t)
	}
	cmd := exec.Command(filepath.Join(d.Programs, program), args...)
	cmd.Env = append(os.Environ(), "VEIND_CONFIG="+d.ConfigPath, "GORACE=atexit_sleep_ms=0")
	if d.fleet != "" {
		cmd.Env = append(cmd.Env, "VEIND_FLEET="+d.fleet)
	}
	return cmd
}

// Ctl runs veinctl, expects it to succeed, and returns its standard output.
func (d *Door) Ctl(args ...string) string {
	d.t.Helper()
	var complaints strings.Builder
	cmd := d.Command("veinctl", args...)
	cmd.Stderr = &complaints
	out, err := cmd.Output()
	if err != nil {
		d.t.Fatalf("veinctl %q: %v\n%s%s", args, err, out, &complaints)
	}
	return string(out)
}

func (d *Door) must(err error) {
	d.t.Helper()
	if err != nil {
		d.t.Fatal(err)
	}
}
