// Package journal numbers a door's events, keeps them on disk, and hands them
// to readers and to the broker in order.
//
// Add only touches memory, and one goroutine writes to disk. Readers see an
// event once it is on disk, so a restart never reuses its number. While the disk
// fails or hangs they see it at once, under a new epoch that no restart resumes.
package journal

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"time"

	"veind/internal/protocol/wire"
	"veind/internal/sys/task"
)

// Defaults of Options.
const (
	DefaultMaxBytes = 64 << 20
	DefaultMaxAge   = 90 * 24 * time.Hour
)

const (
	syncWait     = 250 * time.Millisecond // the longest that a grant may wait for the disk
	minBytes     = 64 << 10               // so that reports of dropped events cannot fill the journal
	maxBuffered  = 50_000                 // events in memory: about 10 MB
	maxDetail    = 1000                   // bytes, since a detail may quote what a stranger sent
	dropFraction = 16                     // a full journal drops a sixteenth at once, and says so once
)

// Reasons of wire.EventsLost.
const (
	lostUnclean = "unclean_stop"
	lostSize    = "size_limit"
	lostMemory  = "memory_limit"
	lostDamaged = "damaged"
)

// ErrInUse means that another process has the file open.
var ErrInUse = errors.New("the journal is in use: is another veind running?")

// Options say where the journal is and how much it keeps.
type Options struct {
	Path     string
	MaxBytes int64
	MaxAge   time.Duration
	// Outbox says that events go to a broker, so that age spares unsent ones.
	Outbox bool
	// Now and ClockTrusted must not block; nil means the system's clock, and
	// trusted. While the clock is not, events are marked and none expires.
	Now          func() time.Time
	ClockTrusted func() bool
	// Fault is told, from another goroutine, each change of Err after Open.
	Fault func(error)
	Log   *slog.Logger

	beforeWrite func() error // for tests to fail or hang the disk
}

// Journal is safe for concurrent use.
type Journal struct {
	options    Options
	wake       task.Wakeup // the writer has work
	hurry      task.Wakeup // someone waits for the writer
	marked     task.Wakeup // sent has risen
	stop       context.CancelFunc
	stopped    chan struct{}
	faultOrder sync.Mutex // keeps calls of options.Fault in order

	mu      sync.Mutex
	store   *store // nil while there is no usable file
	epoch   string
	buffer  []Record // not yet on disk, or not before a provisional event; oldest first
	fault   error
	changed chan struct{} // closed and replaced to wake every call of await

	// Each is a seq. Always dropped <= saved <= visible <= last.
	dropped uint64 // the newest that is no longer kept
	saved   uint64 // the newest on disk
	visible uint64 // the newest that is saved, or shown despite a failing disk
	last    uint64 // the newest
	sent    uint64 // the broker has all up to here

	sentSaved uint64 // sent, as the disk has it
	notable   uint64 // the newest event that would mislead if it were sent again much later

	provisional  []uint64 // the seqs that await their final event, oldest first
	replacements int      // of provisional events, to notice one during a commit

	damageReported bool
}

// Open starts the journal. It fails only with ErrInUse, since a door must run
// without its disk: a damaged file is set aside, and any other trouble leaves
// the journal in memory, with the cause in Err.
func Open(o Options) (*Journal, error) {
	o.MaxBytes = max(cmp.Or(o.MaxBytes, DefaultMaxBytes), minBytes)
	o.MaxAge = cmp.Or(o.MaxAge, DefaultMaxAge)
	o.Log = cmp.Or(o.Log, slog.New(slog.DiscardHandler))
	if o.Now == nil {
		o.Now = time.Now
	}
	if o.ClockTrusted == nil {
		o.ClockTrusted = func() bool { return true }
	}
	j := &Journal{
		options: o,
		epoch:   newEpoch(),
		wake:    task.NewWakeup(),
		hurry:   task.NewWakeup(),
		marked:  task.NewWakeup(),
		stopped: make(chan struct{}),
		changed: make(chan struct{}),
	}
	if err := j.load(); errors.Is(err, ErrInUse) {
		return nil, err
	} else if err != nil {
		j.fault, j.visible = err, j.last
		o.Log.Error("the journal is in memory only", "error", err)
	}
	ctx, stop := context.WithCancel(context.Background())
	j.stop = stop
	go j.write(ctx)
	return j, nil
}

// load resumes from the file, and reports what may be missing.
func (j *Journal) load() error {
	s, at, err := openStore(j.options.Path)
	if errors.Is(err, errDamaged) {
		j.addLoss(lostDamaged, 0, fmt.Sprintf("%v; it is kept as %s", err, j.options.Path+damagedSuffix))
		if err := setAside(j.options.Path); err != nil {
			return err
		}
		s, at, err = openStore(j.options.Path)
	}
	if err != nil {
		return err
	}
	j.store = s
	closed := s.unmarkClosed()
	if at.Last > 0 {
		j.dropped, j.sent, j.sentSaved, j.notable = at.Gone, at.Sent, at.Sent, at.Last
		j.saved, j.visible, j.last = at.Last, at.Last, at.Last
	}
	if s.mayHaveRolledBack() || s.tail.mayLack && !closed {
		j.addLoss(lostDamaged, 0, "a damaged page of the journal's file may have undone its last write")
		return nil
	}
	// A copy may be older than what was sent. A clean stop leaves nothing in the tail.
	if at.Epoch != "" && at.File == s.identity && (closed || at.Tail == "" || at.Tail == s.tail.identity) {
		j.epoch = at.Epoch
	}
	if !closed && at.Format != 0 {
		j.addLoss(lostUnclean, 0, "the last run did not close the journal; any events it held only in memory are lost")
	}
	return nil
}

func newEpoch() string {
	var id [8]byte
	rand.Read(id[:])
	return hex.EncodeToString(id[:])
}

// Add gives the event its epoch and seq, and the time if it has none, and
// returns it. It never waits for the disk.
func (j *Journal) Add(e wire.Event) wire.Event {
	j.mu.Lock()
	defer j.mu.Unlock()
	if len(j.buffer) >= maxBuffered {
		j.dropBuffered()
	}
	return j.add(e)
}

func (j *Journal) add(e wire.Event) wire.Event {
	if e.Time.IsZero() {
		e.Time = j.options.Now()
	}
	e.Time = e.Time.UTC().Truncate(time.Millisecond)
	e.ClockUntrusted = e.ClockUntrusted || !j.options.ClockTrusted()
	e.Detail = shorten(e.Detail)
	e.Epoch, e.Seq = j.epoch, j.last+1
	text, err := json.Marshal(e)
	if err != nil { // a year past 9999
		e.Time, e.ClockUntrusted = time.Unix(0, 0), true
		return j.add(e)
	}
	j.last++
	if e.Type != wire.EventLock && e.Type != wire.EventDoor {
		j.notable = j.last
	}
	j.buffer = append(j.buffer, Record{Seq: e.Seq, JSON: text, millis: e.Time.UnixMilli()})
	if j.fault != nil {
		j.visible = j.last
		j.broadcast()
	}
	j.wake.Send()
	return e
}

func shorten(detail string) string {
	if len(detail) > maxDetail {
		return strings.ToValidUTF8(detail[:maxDetail], "") + "…"
	}
	return detail
}

// bufferAfter returns the index of the first buffered event after seq.
func (j *Journal) bufferAfter(seq uint64) int { return indexAfter(j.buffer, seq) }

func (j *Journal) addLoss(reason string, count uint64, detail string) {
	j.add(wire.Event{Type: wire.EventsLost, Reason: reason, Count: count, Detail: detail})
}

func (j *Journal) dropBuffered() {
	const count = maxBuffered / dropFraction
	unsent := j.unsentAmong(j.buffer[0].Seq-1, j.buffer[count-1].Seq)
	j.buffer = slices.Clone(j.buffer[count:])
	j.addLoss(lostMemory, count, "the disk is not taking events, so the oldest in memory were dropped"+unsent)
}

// unsentAmong ends a sentence about the loss of the events in (after, upTo].
func (j *Journal) unsentAmong(after, upTo uint64) string {
	if !j.options.Outbox {
		return ""
	}
	return fmt.Sprintf("; %d of them had not reached the broker", upTo-min(upTo, max(after, j.sent)))
}

// fail starts showing events from memory. Those not shown yet move to a new
// epoch, because the file's epoch would resume below them after a crash.
func (j *Journal) fail(cause error) {
	if j.fault == nil {
		old := []byte(j.epoch)
		j.epoch = newEpoch()
		for i, r := range j.buffer {
			if r.Seq > j.visible {
				j.buffer[i].JSON = bytes.Replace(r.JSON, old, []byte(j.epoch), 1)
			}
		}
	}
	j.fault, j.visible = cause, j.last
	j.broadcast()
}

func (j *Journal) broadcast() {
	close(j.changed)
	j.changed = make(chan struct{})
}

// await returns once done, which is called with the lock held, is true.
func (j *Journal) await(ctx context.Context, done func() bool) error {
	for {
		j.mu.Lock()
		ok, changed := done(), j.changed
		j.mu.Unlock()
		if ok {
			return nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// Sync waits until every event added so far is on disk, but for 250 ms at most,
// and not at all while the disk is known to be failing.
func (j *Journal) Sync(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, syncWait)
	defer cancel()
	last := j.newest()
	var fault error
	err := j.await(ctx, func() bool {
		fault = j.fault
		if j.saved < last {
			j.hurry.Send()
		}
		return j.saved >= last || fault != nil
	})
	return cmp.Or(err, fault)
}

func (j *Journal) newest() (seq uint64) {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.last
}

// Err is nil while events are reaching the disk, and otherwise says why not.
func (j *Journal) Err() error {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.fault
}

// Close writes what is left and closes the file. It gives up on a hung disk.
func (j *Journal) Close() error {
	j.stop()
	select {
	case <-j.stopped:
		return j.Err()
	case <-time.After(hangAfter):
		return errHung
	}
}
