// Package daemon joins the parts of a door and runs them. A configuration goes
// in; the logic lives in the parts.
package daemon

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"veind/capture"
	"veind/capture/driver"
	"veind/config"
	"veind/gpio"
	"veind/internal/protocol/wire"
	"veind/internal/sys/cli"
	"veind/internal/sys/disk"
	"veind/internal/sys/task"
	"veind/internal/sys/unixsock"
	"veind/internal/terminal/agent"
	"veind/internal/terminal/clock"
	"veind/internal/terminal/devices"
	"veind/internal/terminal/journal"
	"veind/internal/terminal/lock"
	"veind/internal/terminal/metrics"
	"veind/internal/terminal/panel"
	"veind/internal/terminal/store"
)

type daemon struct {
	cfg      config.Config
	began    time.Time
	log      *slog.Logger
	logQueue *logQueue
	faults   *faultSet
	metrics  *metrics.Metrics
	watchdog *watchdog
	changed  task.Wakeup // asks for the state to be published again
	worked   task.Wakeup // tells returnMemory of an event
	inputs   chan input  // from the readers

	board    *gpio.Board
	clock    *clock.Clock
	journal  *journal.Journal
	network  network
	door     *lock.Controller
	override *lock.Override
	panel    panel.Link // nil unless an access panel has the lock
	store    *store.Store
	agent    *agent.Agent // nil if it could not start
	camera   *capture.Camera

	simulator driver.NewSimulator

	// early holds the events raised before the journal is open.
	early struct {
		sync.Mutex
		events []wire.Event
		over   bool
	}

	cameraTried, cameraWorks atomic.Bool
}

// Run serves the door until ctx ends, and leaves it locked. It logs to logs,
// and calls simulator if the configured camera is the simulated one.
func Run(ctx context.Context, cfg config.Config, logs io.Writer, simulator driver.NewSimulator) (err error) {
	claim, err := claimStateDir(ctx, cfg.StateDir)
	if err != nil {
		return err
	}
	defer claim.Close()
	pins, sim, err := devices.Open(cfg)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, pins.Close()) }()

	d := newDaemon(cfg, pins, logs)
	d.simulator = simulator
	defer d.logQueue.Close()
	defer d.closeJournal()
	if err := d.openNetworkLock(); err != nil {
		return err
	}

	// The network connections stop last, so that they can send the lock's final state.
	links := newTasks()
	defer links.stop()
	d.raise(wire.Event{Type: wire.EventStarted, Detail: cli.Version})
	defer d.raise(wire.Event{Type: wire.EventStopped})
	if sim != nil {
		d.serveSim(links, sim)
	}
	if d.network.lock != nil {
		links.run(d.network.lock.Run)
	}

	// The exit button works from here on, however long the disk takes.
	exit := newTasks()
	defer exit.stop()
	d.openDoor()
	exit.run(d.door.Run)
	if osdp, ok := d.panel.(*panel.OSDP); ok {
		exit.run(osdp.Run)
	}
	defer context.AfterFunc(ctx, exit.cancel)() // the door locks before anything else stops

	if err := d.openJournal(); err != nil {
		return err
	}
	if err := d.serveHands(ctx, links); err != nil {
		return err
	}
	exit.stop()
	d.refreshState() // so that the retained state says locked
	return nil
}

// serveHands runs all that needs the store or the camera, until ctx ends.
func (d *daemon) serveHands(ctx context.Context, links *tasks) error {
	paceCollector(0)
	d.openStore()
	d.clock.Use(d.store)
	d.lockDownIfStoreLost(ctx)
	hands, err := d.openHands()
	if err != nil {
		return err
	}
	defer hands.recogniser.Close()
	if err := d.openCamera(); err != nil {
		return err
	}
	defer d.camera.Close()

	services := newTasks()
	defer services.stop()
	d.serveVerbs(services, hands)
	services.run(func(ctx context.Context) { d.camera.Run(ctx, hands.decide) })
	services.run(hands.entrance.run)
	services.run(d.serveReader)
	services.run(d.store.Run)
	services.run(func(ctx context.Context) { hands.window.run(ctx, d.saveDirt) })
	services.run(hands.learner.run)
	services.run(d.clock.Run)
	services.run(func(ctx context.Context) { returnMemory(ctx, d.worked) })
	services.run(func(ctx context.Context) { d.override.Run(ctx, timetable{d}, d.store, d.changed.Send) })
	if d.cfg.Metrics.Listen != "" {
		services.run(func(ctx context.Context) { d.faults.Set(metricsPart, d.metrics.Serve(ctx, d.cfg.Metrics.Listen)) })
	}

	d.awaitReady(ctx)
	d.refreshState()
	services.run(d.keepStateCurrent())
	if d.network.uplink != nil {
		links.run(d.network.uplink.Run)
	}
	d.watchdog.Run(ctx)
	return nil
}

func newDaemon(cfg config.Config, pins *gpio.Board, logs io.Writer) *daemon {
	d := &daemon{
		cfg:      cfg,
		began:    time.Now(),
		board:    pins,
		logQueue: newLogQueue(logs),
		metrics:  metrics.New(),
		changed:  task.NewWakeup(),
		worked:   task.NewWakeup(),
		inputs:   make(chan input, inputQueue),
	}
	d.log = newLogger(cfg.Log, d.logQueue)
	d.faults = newFaultSet(d.raise)
	d.watchdog = newWatchdog(d.log)
	return d
}

// predecessorWait is how long the last daemon may take to stop, as when a
// new one is started straight after a kill and the broker is slow.
const predecessorWait = 4 * time.Second

// claimStateDir stops a second daemon from using the folder, and so the pins. It
// locks the folder itself, which needs no room on the disk.
func claimStateDir(ctx context.Context, path string) (io.Closer, error) {
	if err := os.MkdirAll(path, 0o750); err != nil {
		return nil, fmt.Errorf("state_dir: %w", err)
	}
	dir, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("state_dir: %w", err)
	}
	await(ctx, predecessorWait, func() bool {
		err = syscall.Flock(int(dir.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
		return !errors.Is(err, syscall.EWOULDBLOCK)
	})
	if err == nil {
		return dir, nil
	}
	dir.Close()
	if errors.Is(err, syscall.EWOULDBLOCK) {
		return nil, fmt.Errorf("another veind is using %s: stop it, or give this door a state_dir of its own", path)
	}
	return nil, fmt.Errorf("locking %s: %w", path, err)
}

func (d *daemon) openStore() {
	d.store = store.Open(store.Options{
		Dir:       disk.Folder(filepath.Join(d.cfg.StateDir, store.Folder)),
		State:     disk.Folder(d.cfg.StateDir),
		SpoolDir:  d.cfg.StateDir,
		Door:      d.cfg.Door,
		ModelPath: d.cfg.Model.Path,
		Accept:    d.cfg.Credentials.Methods(),
		TwoPeople: d.cfg.Credentials.TwoPerson.Duration > 0,
		Now:       d.clock.Now,
	})
	var ordered sync.Mutex // so that an older status cannot overwrite a newer one
	follow := func() {
		ordered.Lock()
		defer ordered.Unlock()
		status := d.store.Status()
		d.door.SetLockdown(status.Lockdown)
		paceCollector(status.Hands)
		d.changed.Send()
	}
	d.store.OnChange(follow)
	follow()
}

func (d *daemon) serveSim(links *tasks, sim *gpio.Sim) {
	listener, err := unixsock.Listen(d.cfg.BoardSocket())
	d.faults.Set(simPart, err)
	if err == nil {
		links.run(func(ctx context.Context) { sim.Serve(ctx, listener) })
	}
}
