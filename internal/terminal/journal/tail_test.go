package journal

import (
	"bytes"
	"os"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"veind/internal/protocol/wire"
)

// crash ends a journal from breakable as a power cut would.
func crash(j *Journal, full *atomic.Bool) {
	full.Store(true)
	j.Close()
	full.Store(false)
}

func changedPages(before, after []byte) (changed int) {
	for at := 0; at < len(after); at += pageBytes {
		if at >= len(before) || !bytes.Equal(before[at:at+pageBytes], after[at:at+pageBytes]) {
			changed++
		}
	}
	return changed
}

func TestAnEntryWritesFourPages(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o := options(t)
		j := open(t, o)
		synctest.Wait()
		before := bothFiles(t, o)
		for _, moment := range [][]wire.EventType{{wire.EventIdentify}, {wire.EventUnlock}, {wire.EventDoor}, {wire.EventDoor, wire.EventLock}} {
			for _, of := range moment {
				j.Add(wire.Event{Type: of})
				synctest.Wait()
			}
			settle(t, j)
			j.MarkSent(j.newest())
			time.Sleep(2 * time.Second)
		}
		time.Sleep(expireEvery / 2)
		if pages := changedPages(before, bothFiles(t, o)); pages != 4 {
			t.Errorf("%d pages were written", pages)
		}
	})
}

func TestSyncDoesNotWaitForOtherEvents(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		j, began := open(t, options(t)), time.Now()
		synctest.Wait()
		j.Add(grant("ada"))
		if err := j.Sync(t.Context()); err != nil || time.Since(began) > 0 {
			t.Errorf("Sync gave %v after %v", err, time.Since(began))
		}
	})
}

func TestCrashKeepsTheTailAndRepeatsNoOldAlarm(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o, full := breakable(t)
		j := open(t, o)
		for range tailPages + 3 { // so that the tail has pages of two rounds
			add(t, j, 1)
		}
		_, correct := j.AddProvisional(grant("grace"))
		settle(t, j)
		correct(wire.Event{Type: wire.EventIdentify, Result: wire.Denied})
		alarm := j.Add(wire.Event{Type: wire.EventAlarm})
		want := read(t, j, Query{})
		j.MarkSent(alarm.Seq)
		time.Sleep(saveSentAfter + time.Second)
		crash(j, full)

		j = open(t, o)
		if got := read(t, j, Query{Epoch: alarm.Epoch}); len(got) != len(want)+1 || !slices.Equal(got[:len(want)], want) {
			t.Errorf("%d events became %d, ending %+v", len(want), len(got), got[len(got)-3:])
		}
		if backlog := j.Backlog(); backlog != 1 || len(losses(t, j, lostUnclean)) != 1 {
			t.Errorf("%d events wait, and only the report of the crash should", backlog)
		}
	})
}

func TestDamagedTailReusesNoNumber(t *testing.T) {
	const events = 3
	rewrite := func(change func([]byte) []byte) func(string) {
		return func(path string) { write(t, path, change(contents(t, path))) }
	}
	for name, c := range map[string]struct {
		damage func(path string)
		kept   []uint64
	}{
		"first page": {rewrite(func(data []byte) []byte { data[50] ^= 1; return data }), []uint64{2, 3}},
		"last page":  {rewrite(func(data []byte) []byte { clear(data[2*pageBytes:][:pageBytes]); return data }), []uint64{1, 2}},
		"cut off":    {rewrite(func(data []byte) []byte { return data[:pageBytes+20] }), []uint64{1}},
		"missing":    {func(path string) { os.Remove(path) }, nil},
	} {
		synctest.Test(t, func(t *testing.T) {
			o, full := breakable(t)
			j := open(t, o)
			synctest.Wait()
			for range events {
				add(t, j, 1)
			}
			epoch := read(t, j, Query{})[0].Epoch
			crash(j, full)
			c.damage(o.Path + tailSuffix)

			j = open(t, o)
			kept, next := seqs(read(t, j, Query{Person: "ada"})), j.Add(grant("new"))
			if !slices.Equal(kept, c.kept) || next.Epoch == epoch || len(losses(t, j, lostDamaged)) == 0 {
				t.Errorf("%s: kept %v, and then came %+v", name, kept, read(t, j, Query{Last: 2}))
			}
		})
	}
}

func TestExpiredEventsLeaveTheTail(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o := options(t)
		o.Outbox, o.MaxAge = false, 24*time.Hour
		j := open(t, o)
		synctest.Wait()
		add(t, j, 1)
		for _, held := range []bool{true, false} {
			if bytes.Contains(contents(t, o.Path+tailSuffix), []byte("ada")) != held {
				t.Errorf("the tail should hold the name: %v", held)
			}
			time.Sleep(27 * time.Hour)
		}
	})
}

func FuzzPage(f *testing.F) {
	f.Add(page{"round", 2, 1, []Record{{Seq: 2, JSON: []byte("{}")}}}.encode(0)[:100])
	f.Fuzz(func(t *testing.T, data []byte) {
		if p, ok := decodePage(0, data); ok && !bytes.HasPrefix(data, bytes.TrimRight(p.encode(0), "\x00")) {
			t.Errorf("%+v is encoded in another way", p)
		}
	})
}
