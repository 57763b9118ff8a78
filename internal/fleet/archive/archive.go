// Package archive keeps the events of a whole fleet. In come live events, which
// bear no signature, and signed pages of the doors' journals, which confirm them
// and fill the gaps; out come events by person, door and date.
package archive

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"time"

	"go.etcd.io/bbolt"

	"veind/internal/wire"
)

// The buckets. The first one's name is the format's version.
const (
	signedBucket   = "signed/1" // by timeKey, each the event as its door wrote it
	unsignedBucket = "unsigned" // the same by eventKey, until the door confirms it
	cursorBucket   = "cursors"  // by door, the wire.Position of its last signed event
)

// Archive is the file at a path. It is open only during a call, so that one
// program can export while another stores.
type Archive string

// Record is one door's event.
type Record struct {
	Door string `json:"door"`
	wire.Event
	// Signed is false while only the broker vouches for the event.
	Signed bool `json:"signed"`
}

// entry is a Record with its event as the door wrote it, perhaps with fields
// that this version does not know.
type entry struct {
	Record
	raw []byte
}

func parse(door string, raw []byte, signed bool) (entry, error) {
	const maxEvent, maxEpoch = 16 << 10, 64 // bytes, far above what a door writes
	e := entry{Record{Door: door, Signed: signed}, raw}
	if len(raw) > maxEvent {
		return e, fmt.Errorf("an event of %d bytes is too large", len(raw))
	}
	if err := json.Unmarshal(raw, &e.Event); err != nil {
		return e, err
	}
	if e.Epoch == "" || len(e.Epoch) > maxEpoch || e.Seq == 0 {
		return e, errors.New("an event lacks its epoch or seq")
	}
	return e, nil
}

// eventKey names an event. No door's name holds a zero byte.
func (r Record) eventKey() []byte {
	return binary.BigEndian.AppendUint64([]byte(r.Door+"\x00"+r.Epoch+"\x00"), r.Seq)
}

const timeBytes = 8

// timePrefix sorts as the times do, also before 1970.
func timePrefix(t time.Time) []byte {
	return binary.BigEndian.AppendUint64(nil, uint64(t.UnixMicro())^(1<<63))
}

func (r Record) timeKey() []byte { return append(timePrefix(r.Time), r.eventKey()...) }

func doorOf(eventKey []byte) string {
	door, _, _ := bytes.Cut(eventKey, []byte{0})
	return string(door)
}

type buckets struct{ signed, unsigned, cursors *bbolt.Bucket }

func (a Archive) with(writable bool, use func(buckets) error) error {
	db, err := bbolt.Open(string(a), 0o600, &bbolt.Options{ReadOnly: !writable})
	if err != nil {
		return fmt.Errorf("open %s: %w", a, err)
	}
	defer db.Close()
	run := db.View
	if writable {
		run = db.Update
	}
	return run(func(tx *bbolt.Tx) error {
		if first, _ := tx.Cursor().First(); first == nil && writable {
			for _, name := range []string{signedBucket, unsignedBucket, cursorBucket} {
				if _, err := tx.CreateBucket([]byte(name)); err != nil {
					return err
				}
			}
		}
		b := buckets{tx.Bucket([]byte(signedBucket)), tx.Bucket([]byte(unsignedBucket)), tx.Bucket([]byte(cursorBucket))}
		if b.signed == nil || b.unsigned == nil || b.cursors == nil {
			return fmt.Errorf("%s is no archive that this version can read: upgrade veinctl", a)
		}
		return use(b)
	})
}

// cursors returns, by door, the last event that came from its journal.
func (a Archive) cursors() (map[string]wire.Position, error) {
	cursors := map[string]wire.Position{}
	return cursors, a.with(true, func(b buckets) error {
		return b.cursors.ForEach(func(door, value []byte) error {
			var at wire.Position
			err := json.Unmarshal(value, &at)
			cursors[string(door)] = at
			return err
		})
	})
}

// store adds events, each door's signed ones in its journal's order, and
// returns how many signed ones it had not heard of.
func (a Archive) store(entries []entry) (filled int, err error) {
	last := map[string]wire.Position{}
	for _, e := range entries {
		if e.Signed {
			last[e.Door] = wire.Position{Epoch: e.Epoch, Seq: e.Seq}
		}
	}
	err = a.with(true, func(b buckets) error {
		for _, e := range entries {
			isNew, err := b.put(e)
			if err != nil {
				return err
			}
			if isNew && e.Signed {
				filled++
			}
		}
		for door, at := range last {
			value, err := json.Marshal(at)
			if err := errors.Join(err, b.cursors.Put([]byte(door), value)); err != nil {
				return err
			}
		}
		return nil
	})
	return filled, err
}

func (b buckets) put(e entry) (isNew bool, err error) {
	if b.signed.Get(e.timeKey()) != nil {
		return false, nil
	}
	isNew = b.unsigned.Get(e.eventKey()) == nil
	if !e.Signed {
		return isNew, b.unsigned.Put(e.eventKey(), e.raw)
	}
	return isNew, errors.Join(b.unsigned.Delete(e.eventKey()), b.signed.Put(e.timeKey(), e.raw))
}

// Filter selects events. The zero Filter selects all.
type Filter struct {
	Person string
	Doors  []string
	// Since is the first moment, and Until the first after the last.
	Since, Until time.Time
}

func (f Filter) hasDoor(door string) bool { return len(f.Doors) == 0 || slices.Contains(f.Doors, door) }

// Matches reports whether the filter selects an event.
func (f Filter) Matches(r Record) bool {
	return f.hasDoor(r.Door) && (f.Person == "" || r.Person == f.Person) &&
		!r.Time.Before(f.Since) && (f.Until.IsZero() || r.Time.Before(f.Until))
}

// Export passes the selected events to write, in order of time.
func (a Archive) Export(filter Filter, write func(Record) error) error {
	if _, err := os.Stat(string(a)); errors.Is(err, fs.ErrNotExist) {
		return errors.New("there is no archive yet: keep one with --store")
	}
	return a.with(false, func(b buckets) error {
		unsigned, err := b.selectUnsigned(filter)
		if err != nil {
			return err
		}
		// flush writes the unsigned events that come before a key.
		flush := func(before []byte) error {
			for ; len(unsigned) > 0 && (before == nil || bytes.Compare(unsigned[0].timeKey(), before) < 0); unsigned = unsigned[1:] {
				if err := write(unsigned[0]); err != nil {
					return err
				}
			}
			return nil
		}
		err = b.eachSigned(filter, func(key []byte, r Record) error {
			if err := flush(key); err != nil {
				return err
			}
			return write(r)
		})
		if err != nil {
			return err
		}
		return flush(nil)
	})
}

func (b buckets) eachSigned(filter Filter, use func(key []byte, r Record) error) error {
	// Decoding is most of the work, and text that JSON never escapes can be looked for without it.
	var person []byte
	if quoted, _ := json.Marshal(filter.Person); string(quoted) == `"`+filter.Person+`"` {
		person = []byte(filter.Person)
	}
	end := timePrefix(filter.Until.Add(time.Microsecond))
	cursor := b.signed.Cursor()
	for key, raw := cursor.Seek(timePrefix(filter.Since)); key != nil; key, raw = cursor.Next() {
		if !filter.Until.IsZero() && bytes.Compare(key, end) >= 0 {
			break
		}
		door := doorOf(key[timeBytes:])
		if !filter.hasDoor(door) || !bytes.Contains(raw, person) {
			continue
		}
		e, err := parse(door, raw, true)
		if err == nil && filter.Matches(e.Record) {
			err = use(key, e.Record)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (b buckets) selectUnsigned(filter Filter) (records []Record, err error) {
	err = b.unsigned.ForEach(func(key, raw []byte) error {
		e, err := parse(doorOf(key), raw, false)
		if err == nil && filter.Matches(e.Record) {
			records = append(records, e.Record)
		}
		return err
	})
	slices.SortFunc(records, func(a, b Record) int { return bytes.Compare(a.timeKey(), b.timeKey()) })
	return records, err
}
