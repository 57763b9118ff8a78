package daemon

import (
	"context"
	"io"
	"log/slog"

	"veind/config"
	"veind/internal/wire"
)

// raise records an event and tells everyone who follows them. It is on the exit
// button's path, so nothing in it may wait.
func (d *daemon) raise(e wire.Event) { d.record(e) }

// record is raise, and returns the event with its number.
func (d *daemon) record(e wire.Event) wire.Event {
	e = d.journal.Add(e)
	if d.network.homeAssistant != nil {
		d.network.homeAssistant.Event(e)
	}
	d.metrics.Event(e)
	d.logEvent(e)
	d.poke()
	return e
}

// logEvent leaves out who it was: the journal knows, and forgets in time.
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
