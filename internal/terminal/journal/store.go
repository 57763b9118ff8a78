package journal

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"hash/fnv"
	"io/fs"
	"os"
	"path/filepath"
	"runtime/debug"
	"syscall"
	"time"

	bolt "go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"
)

// The file is a bbolt database with two buckets. "meta" holds the position
// and the age record. "events" maps a big-endian seq to the event's time in
// big-endian Unix milliseconds, and then its JSON. Every value
// starts with the CRC-32 of its key and the rest of it, which bbolt lacks.
// The newest changes are in a second file: see tail.
const (
	format = 3 // 1 had no age record, and 2 no tail

	metaBucket   = "meta"
	eventsBucket = "events"
	positionKey  = "position"
	ageKey       = "age"

	sumBytes    = 4
	numberBytes = 8

	damagedSuffix = ".damaged"
	// An empty file says that the last run saved everything. Removing it works
	// on a full disk, where writing a flag would not.
	closedSuffix = ".closed"

	growBytes = 1 << 20
	lockWait  = 2 * time.Second // for a killed daemon to release the file
)

var errDamaged = errors.New("the journal's file is damaged")

// position is what the next run needs to carry on.
type position struct {
	Format int    `json:"format"`
	Epoch  string `json:"epoch"` // empty if it must not be resumed
	File   string `json:"file"`  // identity of the file that this was written to
	Gone   uint64 `json:"gone"`
	Last   uint64 `json:"last"`
	Sent   uint64 `json:"sent"`
	Bytes  int64  `json:"bytes"`
	// Round marks the tail's pages that follow this commit, and Tail is the identity of its file.
	Round string `json:"round"`
	Tail  string `json:"tail"`
}

type store struct {
	db       *bolt.DB
	path     string
	identity string
	tail     *tail
	// at is the database's position, with Last and Sent as the tail has them. It
	// is zero after a failed write, which may or may not have reached the disk.
	at position
	// opened and runBefore give the time that the journal has run, on the monotonic clock.
	opened    time.Time
	runBefore time.Duration
}

func openStore(path string) (*store, position, error) {
	s := &store{path: path, opened: time.Now()}
	var at position
	err := recoverDamage(func() (err error) {
		s.db, err = bolt.Open(path, 0o600, &bolt.Options{Timeout: lockWait, NoStatistics: true})
		if err != nil {
			return classify(err)
		}
		s.db.AllocSize = growBytes
		return s.db.View(func(tx *bolt.Tx) (err error) {
			s.runBefore = s.readAge(tx.Bucket([]byte(metaBucket))).Saved
			at, err = readPosition(tx)
			return err
		})
	})
	if err != nil {
		if s.db != nil {
			s.db.Close()
		}
		// A full disk leaves a stub that the next attempt would take for damage.
		var failed *fs.PathError
		if errors.As(err, &failed) && failed.Op == "write" {
			os.Remove(path)
		}
		return nil, position{}, err
	}
	s.identity, s.tail = fileIdentity(path), openTail(path+tailSuffix, &at)
	s.at = at
	return s, at, nil
}

// classify separates system errors from damage. bbolt does not export an error
// for every kind of damage.
func classify(err error) error {
	var errno syscall.Errno
	switch {
	case errors.Is(err, bolterrors.ErrTimeout):
		return ErrInUse
	case errors.As(err, &errno):
		return err
	}
	return fmt.Errorf("%w: %w", errDamaged, err)
}

// recoverDamage turns bbolt's panics, and faults on its mapped file, into errDamaged.
func recoverDamage(use func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%w: %v", errDamaged, cause)
		}
	}()
	return use()
}

func setAside(path string) error {
	if err := os.Rename(path, path+damagedSuffix); err != nil {
		return fmt.Errorf("set the damaged journal aside: %w", err)
	}
	return nil
}

func readPosition(tx *bolt.Tx) (position, error) {
	if name, _ := tx.Cursor().First(); name == nil {
		return position{}, nil // a new file
	}
	var at position
	meta := tx.Bucket([]byte(metaBucket))
	if meta == nil {
		return at, fmt.Errorf("%w: it has no position", errDamaged)
	}
	text, ok := checked([]byte(positionKey), meta.Get([]byte(positionKey)))
	err := json.Unmarshal(text, &at) // fills in the format even if another field has changed shape
	if ok && at.Format > format {
		return at, fmt.Errorf("the journal has format %d, and this veind reads up to %d: upgrade veind", at.Format, format)
	}
	if !ok || err != nil {
		return at, fmt.Errorf("%w: its position is unreadable", errDamaged)
	}
	return at, nil
}

// mayHaveRolledBack says whether one of bbolt's two meta pages is damaged.
// bbolt then uses the other silently, which can undo the last commit.
func (s *store) mayHaveRolledBack() bool {
	const start, sumAt, end = 16, 72, 80 // of the meta record within its page
	file, err := os.Open(s.path)
	if err != nil {
		return true
	}
	defer file.Close()
	for page := range 2 {
		var head [end]byte
		_, err := file.ReadAt(head[:], int64(page*s.db.Info().PageSize))
		sum := fnv.New64a()
		sum.Write(head[start:sumAt])
		if err != nil || sum.Sum64() != binary.NativeEndian.Uint64(head[sumAt:]) {
			return true
		}
	}
	return false
}

// unmarkClosed says whether the last run closed the file with nothing unsaved.
func (s *store) unmarkClosed() bool {
	err := os.Remove(s.path + closedSuffix)
	if dir, err := os.Open(filepath.Dir(s.path)); err == nil {
		_ = dir.Sync() // also keeps a new file's name; a failing disk shows in the first commit
		dir.Close()
	}
	return err == nil
}

func (s *store) close(whole bool) {
	s.tail.close()
	if s.db.Close() == nil && whole {
		_ = os.WriteFile(s.path+closedSuffix, nil, 0o600) // without it, the next run errs towards a warning
	}
}

func keyOf(seq uint64) []byte { return binary.BigEndian.AppendUint64(nil, seq) }

func checksum(key, body []byte) uint32 {
	return crc32.Update(crc32.ChecksumIEEE(key), crc32.IEEETable, body)
}

func withChecksum(key []byte, parts ...[]byte) []byte {
	value := bytes.Join(append([][]byte{make([]byte, sumBytes)}, parts...), nil)
	binary.BigEndian.PutUint32(value, checksum(key, value[sumBytes:]))
	return value
}

func checked(key, value []byte) (body []byte, ok bool) {
	if len(value) < sumBytes {
		return nil, false
	}
	body = value[sumBytes:]
	return body, binary.BigEndian.Uint32(value) == checksum(key, body)
}

// decode returns a Record that is valid for as long as the transaction.
func decode(key, value []byte) (Record, bool) {
	body, ok := checked(key, value)
	if !ok || len(key) != numberBytes || len(body) < numberBytes {
		return Record{}, false
	}
	return Record{
		Seq:    binary.BigEndian.Uint64(key),
		JSON:   body[numberBytes:],
		millis: int64(binary.BigEndian.Uint64(body)),
	}, true
}

// read returns the records in (after, upTo] that pass f, and says whether it
// had to step over damage.
func (s *store) read(after, upTo uint64, f filter) (found []Record, damaged bool, err error) {
	newest, inDatabase := *s.tail.records.Load(), upTo
	if len(newest) > 0 {
		inDatabase = min(upTo, newest[0].Seq-1)
	}
	found, damaged, err = s.readDatabase(after, inDatabase, f)
	return append(found, f.among(newest, after, upTo)...), damaged, err
}

func (s *store) readDatabase(after, upTo uint64, f filter) (found []Record, damaged bool, err error) {
	for after < upTo {
		err = recoverDamage(func() error {
			return s.db.View(func(tx *bolt.Tx) error {
				c := tx.Bucket([]byte(eventsBucket)).Cursor()
				for key, value := c.Seek(keyOf(after + 1)); key != nil; key, value = c.Next() {
					r, ok := decode(key, value)
					if !ok || r.Seq <= after {
						damaged = true
						continue
					}
					if r.Seq > upTo {
						break
					}
					after = r.Seq
					if f.passes(r) {
						r.JSON = bytes.Clone(r.JSON)
						found = append(found, r)
					}
				}
				return nil
			})
		})
		if !errors.Is(err, errDamaged) {
			return found, damaged, err
		}
		after, damaged = after+1, true // repeated, this seeks past the bad page
	}
	return found, damaged, nil
}
