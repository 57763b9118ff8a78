package archive

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"veind/internal/fleet/database"
	"veind/internal/fleet/link"
	"veind/internal/protocol/wire"
	"veind/internal/sys/task"
)

const (
	// roundEvery is how often the journals of doors with news are read.
	roundEvery = 2 * time.Second
	// storeEvery is how often live events are stored.
	storeEvery = 250 * time.Millisecond
	// batch is how many events go in one transaction, which a revocation may have to wait for.
	batch = 1000
	// maxLive is how many live events may wait. The journals bring any beyond it.
	maxLive = 20_000
)

// Archiver keeps the archive up to date. Hear is its link's Options.Event.
type Archiver struct {
	DB *database.DB

	// storing keeps each door's events in order from pending to the database.
	storing sync.Mutex

	mu      sync.Mutex
	pending []entry
	// asked holds each door's report as of the last read of its journal. A door
	// reports on connecting, so a new report means that events may have been missed.
	asked  map[string]*wire.Report
	filled int
}

// Hear takes a live event.
func (a *Archiver) Hear(door string, payload []byte) {
	if e, err := parse(door, payload, false); err == nil {
		a.mu.Lock()
		defer a.mu.Unlock()
		if len(a.pending) < maxLive {
			a.pending = append(a.pending, e)
		}
		delete(a.asked, door)
	}
}

// Round is what one pass over the doors has done.
type Round struct {
	// Filled counts the events that came from journals alone.
	Filled int
	// Failures holds, by door, why its journal could not be read.
	Failures map[string]error
	// Alarms are those that it has raised.
	Alarms []Record
}

// Run makes rounds until ctx ends or the archive fails, and reports each.
func (a *Archiver) Run(ctx context.Context, l *link.Link, report func(Round)) error {
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		for task.Sleep(ctx, storeEvery) {
			if err := a.flush(ctx, 0); err != nil {
				return err
			}
		}
		return nil
	})
	group.Go(func() error {
		for {
			round, err := a.CatchUp(ctx, l)
			if ctx.Err() != nil {
				return nil //nolint:nilerr // being stopped is the usual end
			} else if err != nil {
				return err
			}
			report(round)
			task.Sleep(ctx, roundEvery)
		}
	})
	if err := group.Wait(); err != nil {
		return err
	}
	return a.flush(ctx, 0)
}

// CatchUp stores what was heard, and reads the journal of each door that is
// online and may have more. It then raises the anti-passback alarms that are due.
func (a *Archiver) CatchUp(ctx context.Context, l *link.Link) (Round, error) {
	began := time.Now()
	round, err := a.Read(ctx, l, a.due(l.Doors(l.DoorNames())))
	if err == nil {
		round.Alarms, err = raisePassbacks(ctx, a.DB, began)
	}
	return round, err
}

// Read stores what was heard, and reads some doors' journals to their ends.
func (a *Archiver) Read(ctx context.Context, l *link.Link, doors []string) (Round, error) {
	began := time.Now()
	if err := a.flush(ctx, 0); err != nil || len(doors) == 0 {
		return Round{}, err
	}
	cursors, err := database.Read(ctx, a.DB, readCursors)
	if err != nil {
		return Round{}, err
	}
	failures := link.Each(doors, link.LongReplies, func(door string) error { return a.readJournal(ctx, l, door, cursors[door]) })
	if err = a.flush(ctx, 0); err == nil {
		read := slices.DeleteFunc(slices.Clone(doors), func(door string) bool { return failures[door] != nil })
		err = a.DB.Update(context.WithoutCancel(ctx), func(tx *database.Tx) error { return saveReads(tx, read, began) })
	}

	a.mu.Lock()
	defer a.mu.Unlock()
	for door := range failures {
		delete(a.asked, door)
	}
	round := Round{Filled: a.filled, Failures: failures}
	a.filled = 0
	return round, err
}

func (a *Archiver) due(doors []link.Status) (names []string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.asked == nil {
		a.asked = map[string]*wire.Report{}
	}
	for _, door := range doors {
		if door.Online && a.asked[door.Name] != door.Report {
			names = append(names, door.Name)
			a.asked[door.Name] = door.Report
		}
	}
	return names
}

func (a *Archiver) readJournal(ctx context.Context, l *link.Link, door string, after wire.Position) error {
	for {
		reply, err := l.Command(ctx, door, wire.Command{Action: wire.ReadJournal, After: after}, nil)
		if err != nil {
			return err
		}
		start := after
		page := make([]entry, len(reply.Events))
		for i, raw := range reply.Events {
			if page[i], err = parse(door, raw, true); err != nil {
				return fmt.Errorf("the journal cannot be read: %w", err)
			}
			after = wire.Position{Epoch: page[i].Epoch, Seq: page[i].Seq}
		}
		a.mu.Lock()
		a.pending = append(a.pending, page...)
		a.mu.Unlock()
		if err := a.flush(ctx, batch); err != nil || !reply.More {
			return err
		}
		if after == start {
			return errors.New("the door sends the same page of its journal again")
		}
	}
}

// flush stores the pending events if there are more than over, even if ctx has
// ended. They stay pending on failure.
func (a *Archiver) flush(ctx context.Context, over int) error {
	a.storing.Lock()
	defer a.storing.Unlock()
	a.mu.Lock()
	entries := a.pending
	a.mu.Unlock()
	if len(entries) <= over {
		return nil
	}
	for chunk := range slices.Chunk(entries, batch) {
		filled, err := database.Write(context.WithoutCancel(ctx), a.DB, func(tx *database.Tx) (int, error) { return store(tx, chunk) })
		if err != nil {
			return err
		}
		a.mu.Lock()
		if a.pending = a.pending[len(chunk):]; len(a.pending) == 0 {
			a.pending = nil // or the stored events would stay in memory, behind it
		}
		a.filled += filled
		a.mu.Unlock()
	}
	return nil
}
