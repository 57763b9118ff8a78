package agent

import (
	"context"
	"math/rand/v2"
	"reflect"
	"time"

	"veind/internal/wire"
)

// heartbeat is about how often an unchanged report is sent again, and so how
// closely the manager can tell when a lost door was last heard.
const heartbeat = 5 * time.Minute

// keepReported publishes the report now, and whenever it changes.
func (s *session) keepReported(ctx context.Context) {
	beat := time.NewTicker(heartbeat*9/10 + rand.N(heartbeat/5))
	defer beat.Stop()
	var sent *wire.Report
	for {
		if report := s.report(); !reflect.DeepEqual(sent, &report) {
			sent = new(report)
			report.Time = s.Now()
			s.send(ctx, wire.LeafReport, report, true)
		}
		select {
		case <-ctx.Done():
			return
		case <-s.changed:
		case <-beat.C:
			sent = nil
		}
	}
}

func (a *Agent) report() wire.Report {
	update := a.updater.Progress()
	status := a.Roster.Status()
	return wire.Report{
		Key:         a.trust.Key(),
		Version:     status.Version,
		Revocations: status.Revocations,
		Erased:      status.Erased,
		LocalHands:  status.LocalHands,
		Update:      update,
	}
}
