package journal

import (
	"encoding/json"
	"errors"
	"fmt"
	"time"

	bolt "go.etcd.io/bbolt"
)

const (
	entryBytes = 16     // what bbolt spends on each key besides the key and value
	maxDeletes = 10_000 // in one commit, so that a grant does not wait behind a long one
)

// errUnchanged rolls back, since even an empty commit writes to the disk.
var errUnchanged = errors.New("nothing to write")

// change is one atomic update of the file.
type change struct {
	records      []Record
	replacements int // Journal.replacements when records were taken
	epoch        string
	last, sent   uint64
	effort       effort

	maxBytes   int64
	now        time.Time
	maxAge     time.Duration
	expireUpTo uint64 // zero for no expiry
}

// effort says what is worth a write. Each includes those before it.
type effort int

const (
	saveEvents effort = iota
	saveSent          // also if only the broker's place has changed
	emptyTail         // into the database
	expire
)

type outcome struct {
	dropped  uint64 // the newest seq that is no longer kept
	overflow uint64 // events dropped for size
	more     bool   // there is more to drop
	sent     uint64 // as the disk has it
}

// commit saves a change in the tail if it can, and else in the database.
func (s *store) commit(c change) (result outcome, err error) {
	saved := false
	if s.suitsTail(c) {
		saved, err = s.commitToTail(c)
	}
	if !saved && err == nil {
		result, err = s.commitToDatabase(c)
	}
	if err != nil {
		s.at = position{}
	}
	result.dropped, result.sent = s.at.Gone, s.at.Sent
	return result, err
}

// suitsTail says whether a change leaves alone all that only the database holds.
func (s *store) suitsTail(c change) bool {
	return c.effort < emptyTail && s.at.Round != "" && s.at.Epoch == c.epoch && s.at.File == s.identity && s.at.Tail == s.tail.identity &&
		s.at.Bytes+totalSize(*s.tail.records.Load())+totalSize(c.records) <= c.maxBytes
}

func (s *store) commitToTail(c change) (saved bool, err error) {
	if len(c.records) == 0 && (c.effort < saveSent || c.sent == s.at.Sent) {
		return true, nil
	}
	if saved, err = s.tail.append(c); saved {
		s.at.Last, s.at.Sent = c.last, c.sent
	}
	return saved, err
}

func (s *store) commitToDatabase(c change) (result outcome, err error) {
	c.records = s.tail.with(c.records)
	err = recoverDamage(func() error {
		return s.db.Update(func(tx *bolt.Tx) (err error) {
			result, err = s.apply(tx, c)
			return err
		})
	})
	if err != nil && !errors.Is(err, errUnchanged) {
		return outcome{}, err
	}
	s.tail.begin(s.at.Round)
	return result, s.tail.erase(s.at.Gone)
}

// apply leaves the new position in s.at.
func (s *store) apply(tx *bolt.Tx, c change) (outcome, error) {
	before, err := readPosition(tx)
	if err != nil {
		return outcome{}, err
	}
	meta, metaErr := tx.CreateBucketIfNotExists([]byte(metaBucket))
	events, eventsErr := tx.CreateBucketIfNotExists([]byte(eventsBucket))
	if err := errors.Join(metaErr, eventsErr); err != nil {
		return outcome{}, fmt.Errorf("%w: %w", errDamaged, err)
	}
	events.FillPercent = 1 // keys only rise, so no page needs room left in it

	at := before
	at.Format, at.File, at.Tail = format, s.identity, s.tail.identity
	at.Epoch, at.Last, at.Sent = c.epoch, c.last, c.sent
	if before.Last == 0 && len(c.records) > 0 {
		at.Gone = c.records[0].Seq - 1
	}
	for _, r := range c.records {
		key := keyOf(r.Seq)
		value := withChecksum(key, keyOf(uint64(r.millis)), r.JSON)
		if r.Seq <= before.Last { // a replacement, or a commit that timed out had succeeded
			at.Bytes -= size(events.Get(key))
		}
		at.Bytes += size(value)
		if err := events.Put(key, value); err != nil {
			return outcome{}, fmt.Errorf("%w: %w", errDamaged, err)
		}
	}
	age := s.readAge(meta)
	result, err := trim(events, &at, c.maxBytes, lastExpired(events, c, age))
	if err != nil {
		return outcome{}, fmt.Errorf("%w: %w", errDamaged, err)
	}
	if s.at = at; at == before && len(c.records) == 0 && s.tail.next == 0 {
		return result, errUnchanged
	}
	s.at.Round = newEpoch()
	age.mark(c.last, c.maxAge)
	return result, errors.Join(putJSON(meta, positionKey, s.at), putJSON(meta, ageKey, age))
}

func putJSON[T any](meta *bolt.Bucket, key string, value T) error {
	text, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return meta.Put([]byte(key), withChecksum([]byte(key), text))
}

func size(value []byte) int64 {
	if value == nil {
		return 0
	}
	return entryBytes + numberBytes + int64(len(value))
}

// totalSize is what the records will take in the database.
func totalSize(records []Record) (bytes int64) {
	for _, r := range records {
		bytes += size(r.JSON) + sumBytes + numberBytes
	}
	return bytes
}

// trim drops the oldest events, first for age and then for size.
func trim(events *bolt.Bucket, at *position, maxBytes int64, expired uint64) (outcome, error) {
	keep := maxBytes
	if at.Bytes > maxBytes {
		keep -= maxBytes / dropFraction
	}
	var result outcome
	var keys [][]byte // deleting under a cursor makes it skip
	cursor := events.Cursor()
	for key, value := cursor.First(); key != nil && (at.Gone < expired || at.Bytes > keep); key, value = cursor.Next() {
		if len(keys) == maxDeletes {
			result.more = true
			break
		}
		if r, ok := decode(key, value); ok {
			at.Gone = r.Seq
			if r.Seq > expired {
				result.overflow++
			}
		}
		at.Bytes -= size(value)
		keys = append(keys, key)
	}
	for _, key := range keys {
		if err := events.Delete(key); err != nil {
			return outcome{}, err
		}
	}
	return result, nil
}
