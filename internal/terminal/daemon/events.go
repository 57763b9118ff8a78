package daemon

import (
	"context"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"veind/config"
	"veind/internal/protocol/wire"
	"veind/internal/terminal/clock"
	"veind/internal/terminal/devices"
	"veind/internal/terminal/journal"
)

// openJournal opens all that an event goes to, and records those raised so far.
func (d *daemon) openJournal() (err error) {
	d.openClock()
	d.journal, err = journal.Open(journal.Options{
		Path:         filepath.Join(d.cfg.StateDir, "journal.db"),
		MaxBytes:     int64(d.cfg.Journal.MaxMB) << 20,
		MaxAge:       time.Duration(d.cfg.Journal.MaxDays) * 24 * time.Hour,
		Outbox:       d.cfg.MQTT.Enabled(),
		Now:          d.clock.Now,
		ClockTrusted: d.clock.Trusted,
		Fault:        func(error) { d.changed.Send() },
		Log:          d.log,
	})
	if err != nil {
		return err
	}
	d.warn("safe-state will need a valid config", devices.SaveWiring(d.cfg))
	d.metrics.WatchOutbox(d.journal.Backlog)
	if err := d.openUplink(); err != nil {
		return err
	}

	d.early.Lock()
	defer d.early.Unlock()
	for _, e := range d.early.events {
		d.record(e)
	}
	d.early.events, d.early.over = nil, true
	return nil
}

func (d *daemon) openClock() {
	if d.cfg.GPIO.Driver == config.SimBoard && os.Getenv("VEIND_SIM_CLOCK") == "offline" {
		d.clock = clock.NewOffline(d.cfg.StateDir)
	} else {
		d.clock = clock.New(d.cfg.StateDir)
	}
}

func (d *daemon) closeJournal() {
	if d.journal != nil {
		d.warn("events may be missing from the journal", d.journal.Close())
	}
}

// raise records an event, now or as soon as the journal is open. It is on the
// exit button's path, so nothing in it may wait.
func (d *daemon) raise(e wire.Event) {
	d.early.Lock()
	defer d.early.Unlock()
	if d.early.over {
		d.record(e)
	} else {
		d.early.events = append(d.early.events, e)
	}
}

// record numbers an event, and tells everyone who follows them.
func (d *daemon) record(e wire.Event) wire.Event {
	e = d.journal.Add(e)
	d.broadcast(e)
	return e
}

// broadcast passes on an event that the journal has.
func (d *daemon) broadcast(e wire.Event) {
	if d.network.homeAssistant != nil {
		d.network.homeAssistant.Event(e)
	}
	d.metrics.Event(e)
	d.logEvent(e)
	d.worked.Send()
	d.changed.Send()
}

// logEvent leaves out the person, since the log has no retention limit.
func (d *daemon) logEvent(e wire.Event) {
	level := slog.LevelInfo
	if e.Result == wire.Raised {
		level = slog.LevelError
	}
	attrs := []slog.Attr{slog.Uint64("seq", e.Seq)}
	for _, attr := range []slog.Attr{
		slog.String("result", e.Result), slog.String("reason", e.Reason), slog.String("by", e.By), slog.String("detail", e.Detail),
	} {
		if attr.Value.String() != "" {
			attrs = append(attrs, attr)
		}
	}
	if e.Version > 0 {
		attrs = append(attrs, slog.Uint64("version", e.Version))
	}
	d.log.LogAttrs(context.Background(), level, string(e.Type), attrs...)
}

func (d *daemon) warn(consequence string, err error) {
	if err != nil {
		d.log.Warn(consequence, "error", err)
	}
}

func newLogger(cfg config.Log, w io.Writer) *slog.Logger {
	var level slog.Level
	_ = level.UnmarshalText([]byte(cfg.Level)) // the configuration was checked
	options := &slog.HandlerOptions{Level: level}
	if cfg.Format == "json" {
		return slog.New(slog.NewJSONHandler(w, options))
	}
	return slog.New(slog.NewTextHandler(w, options))
}
