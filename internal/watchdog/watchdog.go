// Package watchdog tells systemd that the daemon is ready, and then that it is
// alive. Beats from the daemon's loops go in; systemd is fed only while every
// loop keeps beating. Outside systemd it does nothing.
package watchdog

import (
	"context"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/coreos/go-systemd/v22/daemon"
)

// checksPerTimeout is how often the loops are looked at within WatchdogSec.
const checksPerTimeout = 10

// Watchdog watches some loops.
type Watchdog struct {
	log   *slog.Logger
	loops map[string]*atomic.Bool // whether each has beaten since the last feed
}

// New returns a watchdog with no loops.
func New(log *slog.Logger) *Watchdog {
	return &Watchdog{log: log, loops: map[string]*atomic.Bool{}}
}

// Watch adds a loop, which must then keep calling beat. Call it before Run.
func (w *Watchdog) Watch(name string) (beat func()) {
	beaten := new(atomic.Bool)
	w.loops[name] = beaten
	return func() { beaten.Store(true) }
}

// Run reports readiness, feeds systemd until ctx ends, and reports stopping.
func (w *Watchdog) Run(ctx context.Context) {
	w.notify(daemon.SdNotifyReady)
	defer w.notify(daemon.SdNotifyStopping)

	timeout, err := daemon.SdWatchdogEnabled(false)
	if err != nil {
		w.log.Warn("systemd's watchdog is not fed", "error", err)
	}
	checks := time.Tick(timeout / checksPerTimeout) // never, if there is no timeout
	for missed := 0; ; {
		select {
		case <-ctx.Done():
			return
		case <-checks:
		}
		if stuck := w.stuck(); len(stuck) == 0 {
			missed = 0
			w.feed()
		} else if missed++; missed == checksPerTimeout/2 {
			w.log.Error("a loop is stuck, so systemd will restart the daemon", "loops", stuck)
		}
	}
}

func (w *Watchdog) stuck() (names []string) {
	for name, beaten := range w.loops {
		if !beaten.Load() {
			names = append(names, name)
		}
	}
	return names
}

func (w *Watchdog) feed() {
	for _, beaten := range w.loops {
		beaten.Store(false)
	}
	w.notify(daemon.SdNotifyWatchdog)
}

func (w *Watchdog) notify(state string) {
	if _, err := daemon.SdNotify(false, state); err != nil {
		w.log.Warn("systemd was not told", "state", state, "error", err)
	}
}
