package journal

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"iter"
	"sort"
	"time"

	"veind/internal/protocol/wire"
)

const (
	// Events are read this many at a time, so that a slow reader holds no
	// transaction open and never delays the writer.
	readWindow = 1024
	sendWindow = 100 // and this many are at stake when a connection drops
)

// Record is an event as it is stored and published.
type Record struct {
	Seq  uint64
	JSON []byte // one line, without its end; must not be changed

	millis int64 // the event's Unix time
}

// Event decodes the record.
func (r Record) Event() (wire.Event, error) {
	var e wire.Event
	if err := json.Unmarshal(r.JSON, &e); err != nil {
		return e, fmt.Errorf("decode event %d: %w", r.Seq, err)
	}
	return e, nil
}

// Query selects events. The zero value selects all.
type Query struct {
	After        uint64    // only a higher seq
	Since, Until time.Time // Since <= time < Until
	Epoch        string
	Person       string
	Type         wire.EventType
	Result       string

	Last   int  // of those there now, only the newest so many
	Follow bool // then wait for new ones, until the context ends
}

// filter tests records without decoding them.
type filter struct {
	since, until time.Time
	fields       [][]byte
}

func (q Query) filter() filter {
	f := filter{since: q.Since, until: q.Until}
	for name, value := range map[string]string{
		"epoch": q.Epoch, "person": q.Person, "type": string(q.Type), "result": q.Result,
	} {
		if value != "" {
			// Quotes inside text are escaped, so only the field itself can match.
			quoted, _ := json.Marshal(value) // a string always encodes
			f.fields = append(f.fields, fmt.Appendf(nil, "%q:%s", name, quoted))
		}
	}
	return f
}

func (f *filter) passes(r Record) bool {
	at := time.UnixMilli(r.millis)
	if at.Before(f.since) || !f.until.IsZero() && !at.Before(f.until) {
		return false
	}
	for _, field := range f.fields {
		// Without its first quote the search is faster, as JSON is full of them.
		if !bytes.Contains(r.JSON, field[1:]) || !bytes.Contains(r.JSON, field) {
			return false
		}
	}
	return true
}

// among returns those of some records in order that are in (after, upTo] and pass.
func (f *filter) among(records []Record, after, upTo uint64) (found []Record) {
	for _, r := range records[indexAfter(records, after):] {
		if r.Seq > upTo {
			break
		}
		if f.passes(r) {
			found = append(found, r)
		}
	}
	return found
}

// indexAfter returns the index of the first record after seq.
func indexAfter(records []Record, seq uint64) int {
	return sort.Search(len(records), func(i int) bool { return records[i].Seq > seq })
}

// Read yields the selected events, oldest first. An error ends it.
func (j *Journal) Read(ctx context.Context, q Query) iter.Seq2[Record, error] {
	return func(yield func(Record, error) bool) {
		_ = j.Sync(ctx) // so that a caller sees what it has just added, if the disk allows
		if err := j.read(ctx, q, func(r Record) bool { return yield(r, nil) }); err != nil {
			yield(Record{}, err)
		}
	}
}

func (j *Journal) read(ctx context.Context, q Query, yield func(Record) bool) (err error) {
	f := q.filter()
	j.mu.Lock()
	after, end := max(q.After, j.dropped), j.readable()
	j.mu.Unlock()
	if q.Last > 0 {
		if after, err = j.beforeLast(q.Last, after, end, f); err != nil {
			return err
		}
	}
	for ctx.Err() == nil {
		if after >= end {
			if !q.Follow {
				return nil
			}
			_ = j.await(ctx, func() bool { end = j.readable(); return end > after }) // the loop checks ctx
			continue
		}
		upTo := min(after+readWindow, end)
		found, err := j.between(after, upTo, f)
		if err != nil {
			return err
		}
		for _, r := range found {
			if !yield(r) {
				return nil
			}
		}
		after = upTo
	}
	return ctx.Err()
}

// beforeLast returns the seq after which n records of (floor, upTo] pass f.
func (j *Journal) beforeLast(n int, floor, upTo uint64, f filter) (uint64, error) {
	for upTo > floor {
		after := upTo - min(upTo-floor, readWindow)
		found, err := j.between(after, upTo, f)
		if err != nil {
			return 0, err
		}
		if len(found) >= n {
			return found[len(found)-n].Seq - 1, nil
		}
		n, upTo = n-len(found), after
	}
	return floor, nil
}

// between returns the records in (after, upTo] that pass f, from the disk and
// then from memory.
func (j *Journal) between(after, upTo uint64, f filter) ([]Record, error) {
	j.mu.Lock()
	s, saved := j.store, min(j.saved, upTo)
	buffer := f.among(j.buffer, max(after, j.saved), upTo)
	j.mu.Unlock()
	if s == nil || after >= saved {
		return buffer, nil
	}

	found, damaged, err := s.read(after, saved, f)
	if err != nil {
		return nil, fmt.Errorf("read the journal: %w", err)
	}
	if damaged {
		j.reportDamage()
	}
	return append(found, buffer...), nil
}

func (j *Journal) reportDamage() {
	j.mu.Lock()
	defer j.mu.Unlock()
	if !j.damageReported {
		j.damageReported = true
		j.addLoss(lostDamaged, 0, "some events in the journal's file are damaged, and were skipped")
	}
}

// Unsent waits for events that the broker has not had, and returns the oldest
// few. It returns the same ones again until MarkSent is called.
func (j *Journal) Unsent(ctx context.Context) ([]Record, error) {
	for {
		var after, upTo uint64
		if err := j.await(ctx, func() bool {
			after = max(j.sent, j.dropped)
			upTo = min(after+sendWindow, j.readable())
			return upTo > after
		}); err != nil {
			return nil, err
		}
		found, err := j.between(after, upTo, filter{})
		if len(found) > 0 || err != nil {
			return found, err
		}
		j.MarkSent(upTo) // all of these were dropped, which has been reported
	}
}

// MarkSent notes that the broker has every event up to seq. That is saved with
// the next event, so a crash before then makes the last few go out again.
func (j *Journal) MarkSent(seq uint64) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.sent = max(j.sent, seq)
	j.broadcast()
	j.marked.Send()
}

// Backlog returns the number of events that wait for the broker.
func (j *Journal) Backlog() uint64 {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.backlog()
}

func (j *Journal) backlog() uint64 {
	if !j.options.Outbox {
		return 0
	}
	return j.last - max(j.sent, j.dropped)
}

// Drain waits until no event waits for the broker.
func (j *Journal) Drain(ctx context.Context) error {
	return j.await(ctx, func() bool { return j.backlog() == 0 })
}
