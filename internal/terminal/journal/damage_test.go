package journal

import (
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	bolt "go.etcd.io/bbolt"
	"pgregory.net/rapid"

	"veind/internal/protocol/wire"
)

func TestGoldenFileOpens(t *testing.T) {
	zipped, err := gzip.NewReader(bytes.NewReader(contents(t, "testdata/journal-1.db.gz")))
	if err != nil {
		t.Fatal(err)
	}
	data, err := io.ReadAll(zipped)
	if err != nil {
		t.Fatal(err)
	}
	o := options(t)
	o.ClockTrusted = func() bool { return false } // so that nothing expires
	write(t, o.Path, data)
	j := open(t, o)
	events := read(t, j, Query{Person: "ada", Until: time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC)})
	wantSeqs(t, events, 1, 3)
	if unsent, err := j.Unsent(t.Context()); err != nil || unsent[0].Seq != 3 || events[1].Result != wire.Granted {
		t.Errorf("events %+v, unsent %v: %v", events, unsent, err)
	}
}

func TestNewerFormatIsLeftAlone(t *testing.T) {
	o := options(t)
	open(t, o).Close()
	db, err := bolt.Open(o.Path, 0o600, nil)
	if err != nil {
		t.Fatal(err)
	}
	err = db.Update(func(tx *bolt.Tx) error {
		key := []byte(positionKey)
		return tx.Bucket([]byte(metaBucket)).Put(key, withChecksum(key, []byte(`{"format":99,"last":"reshaped"}`)))
	})
	if err := errors.Join(err, db.Close()); err != nil {
		t.Fatal(err)
	}
	before := contents(t, o.Path)
	j := open(t, o)
	j.Add(grant("ada"))
	wantSeqs(t, read(t, j, Query{}), 1)
	if err := j.Close(); err == nil || !strings.Contains(err.Error(), "upgrade veind") {
		t.Errorf("fault: %v", err)
	}
	if !bytes.Equal(before, contents(t, o.Path)) {
		t.Error("the file changed")
	}
}

// Wherever the damage is, the journal takes new events, never shows a changed
// one, and owns up to any that are missing.
func TestDamageAnywhere(t *testing.T) {
	const events = 150
	page := os.Getpagesize()
	damages := map[string]func(data []byte, at int) []byte{
		"cut off": func(data []byte, at int) []byte { return data[:at+100] },
		"zeroed":  func(data []byte, at int) []byte { clear(data[at : at+page]); return data },
		"one bit": func(data []byte, at int) []byte { data[at+page/2] ^= 1; return data },
		"noise": func(data []byte, at int) []byte {
			_, _ = rand.NewChaCha8([32]byte{byte(at / page)}).Read(data[at : at+page])
			return data
		},
	}
	for name, damage := range damages {
		for at := 0; ; at += page {
			o := options(t)
			j := open(t, o)
			add(t, j, events/2)
			add(t, j, events/2)
			original := read(t, j, Query{})
			j.Close()
			whole := contents(t, o.Path)
			if at >= len(bytes.TrimRight(whole, "\x00")) {
				break
			}
			write(t, o.Path, damage(whole, at))
			j = open(t, o)
			if e := j.Add(grant("new")); e.Epoch == original[0].Epoch && e.Seq <= events {
				t.Fatalf("%s at %d: seq %d is reused", name, at, e.Seq)
			}
			settle(t, j)
			kept := read(t, j, Query{Person: "ada"})
			for _, e := range kept {
				if e != original[e.Seq-1] {
					t.Fatalf("%s at %d: shows %+v", name, at, e)
				}
			}
			if len(read(t, j, Query{Person: "new"})) != 1 || len(kept) < events && len(losses(t, j, lostDamaged)) == 0 {
				t.Fatalf("%s at %d: kept %d events, and then %+v", name, at, len(kept), read(t, j, Query{Last: 2}))
			}
			j.Close()
		}
	}
}

// A model of the broker: whatever the disk does and whenever the process dies,
// an epoch and seq name one event, and an event that is lost is reported.
func TestNumbersAreNeverReused(t *testing.T) {
	type id struct {
		epoch string
		seq   uint64
	}
	rapid.Check(t, func(rt *rapid.T) {
		steps := rapid.SliceOfN(rapid.SampledFrom([]string{"add", "add", "send", "fill", "free", "kill"}), 1, 12).Draw(rt, "steps")
		var problem string
		synctest.Test(t, func(t *testing.T) {
			o, full := breakable(t)
			j, seen, added, lost := open(t, o), map[id]wire.Event{}, uint64(0), false
			synctest.Wait()
			for _, step := range append(steps, "free", "add", "send") {
				switch step {
				case "add":
					added++
					j.Add(wire.Event{Type: "test", Count: added})
				case "send":
					for _, e := range read(t, j, Query{}) {
						if before, ok := seen[id{e.Epoch, e.Seq}]; ok && before != e {
							problem = "a number was reused"
						}
						seen[id{e.Epoch, e.Seq}] = e
					}
				case "fill":
					full.Store(true)
				case "free":
					full.Store(false)
					time.Sleep(retryEvery)
				case "kill":
					wasFull := full.Swap(true) // a killed process writes nothing more
					lost = lost || len(j.buffer) > 0
					j.Close()
					full.Store(wasFull)
					j = open(t, o)
				}
				time.Sleep(gatherFor)
				synctest.Wait()
			}
			kept := read(t, j, Query{Type: "test"})
			if uint64(len(kept)) < added && (!lost || len(losses(t, j, lostUnclean)) == 0) {
				problem = "events went missing without a word"
			}
			if !slices.IsSorted(seqs(kept)) {
				problem = "out of order"
			}
		})
		if problem != "" {
			rt.Fatal(problem)
		}
	})
}
