package journal

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"veind/internal/protocol/wire"
)

func options(t testing.TB) Options {
	return Options{Path: filepath.Join(t.TempDir(), "journal.db"), Outbox: true}
}

func open(t testing.TB, o Options) *Journal {
	t.Helper()
	j, err := Open(o)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { j.Close() })
	return j
}

func grant(person string) wire.Event {
	return wire.Event{Type: wire.EventIdentify, Result: wire.Granted, Person: person}
}

// settle waits for the disk for as long as it takes, unlike Sync.
func settle(t testing.TB, j *Journal) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	if err := j.await(ctx, func() bool { return j.saved == j.last }); err != nil {
		t.Fatalf("events were not saved: %v", j.Err())
	}
}

func add(t testing.TB, j *Journal, n int) {
	t.Helper()
	for range n {
		j.Add(grant("ada"))
	}
	settle(t, j)
}

func read(t testing.TB, j *Journal, q Query) (events []wire.Event) {
	t.Helper()
	if j.Err() == nil {
		_ = j.await(t.Context(), func() bool { return j.visible == j.last })
	}
	for r, err := range j.Read(t.Context(), q) {
		if err != nil {
			t.Fatal(err)
		}
		e, err := r.Event()
		if err != nil {
			t.Fatal(err)
		}
		events = append(events, e)
	}
	return events
}

func seqs(events []wire.Event) (all []uint64) {
	for _, e := range events {
		all = append(all, e.Seq)
	}
	return all
}

func wantSeqs(t *testing.T, events []wire.Event, want ...uint64) {
	t.Helper()
	if got := seqs(events); !slices.Equal(got, want) {
		t.Fatalf("got seqs %v, want %v", got, want)
	}
}

func losses(t *testing.T, j *Journal, reason string) []wire.Event {
	t.Helper()
	return slices.DeleteFunc(read(t, j, Query{Type: wire.EventsLost}), func(e wire.Event) bool { return e.Reason != reason })
}

func contents(t testing.TB, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func bothFiles(t testing.TB, o Options) []byte {
	t.Helper()
	return append(contents(t, o.Path), contents(t, o.Path+tailSuffix)...)
}

func write(t testing.TB, path string, data []byte) {
	t.Helper()
	if err := os.WriteFile(path, data, 0o600); err != nil {
		t.Fatal(err)
	}
}

// breakable returns options whose disk is full while the switch is on.
func breakable(t testing.TB) (Options, *atomic.Bool) {
	o, full := options(t), new(atomic.Bool)
	o.beforeWrite = func() error {
		if full.Load() {
			return syscall.ENOSPC
		}
		return nil
	}
	return o, full
}

func TestRestartCarriesOn(t *testing.T) {
	o := options(t)
	j := open(t, o)
	first := j.Add(grant("ada"))
	add(t, j, 2)
	j.MarkSent(2)
	synctest.Test(t, func(t *testing.T) {
		if _, err := Open(o); !errors.Is(err, ErrInUse) {
			t.Errorf("second opening: %v", err)
		}
	})
	j.Close()

	j = open(t, o)
	if e := j.Add(grant("ada")); e.Epoch != first.Epoch || e.Seq != 4 {
		t.Errorf("after %+v came %+v", first, e)
	}
	if unsent, err := j.Unsent(t.Context()); err != nil || unsent[0].Seq != 3 {
		t.Errorf("unsent: %v, %v", unsent, err)
	}
}

func TestRestoredCopyStartsANewEpoch(t *testing.T) {
	o := options(t)
	j := open(t, o)
	first := j.Add(grant("ada"))
	j.Close()
	write(t, o.Path+".copy", contents(t, o.Path))
	if err := os.Rename(o.Path+".copy", o.Path); err != nil {
		t.Fatal(err)
	}
	if e := open(t, o).Add(grant("ada")); e.Epoch == first.Epoch || e.Seq != 2 {
		t.Errorf("after %+v came %+v", first, e)
	}
}

func TestIdleJournalWritesNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o := options(t)
		j := open(t, o)
		add(t, j, 3)
		j.MarkSent(3)
		time.Sleep(expireEvery + time.Minute) // which empties the tail
		before := bothFiles(t, o)             // even an empty commit changes them
		time.Sleep(7 * 24 * time.Hour)
		read(t, j, Query{})
		if !slices.Equal(before, bothFiles(t, o)) {
			t.Error("the file changed")
		}
	})
}

func TestHungDisk(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o, release := options(t), make(chan struct{})
		var hung atomic.Bool
		o.beforeWrite = func() error {
			if hung.Load() {
				<-release
			}
			return nil
		}
		faults := make(chan error, 2)
		o.Fault = func(err error) { faults <- err }
		j := open(t, o)
		add(t, j, 1)
		j.MarkSent(1)
		synctest.Wait()
		hung.Store(true)

		start := time.Now()
		before := j.Add(grant("ada"))
		if err := j.Sync(t.Context()); err == nil || time.Since(start) != 250*time.Millisecond {
			t.Errorf("Sync gave %v after %v", err, time.Since(start))
		}
		unsent, err := j.Unsent(t.Context())
		if err != nil || !errors.Is(<-faults, errHung) {
			t.Fatal(err)
		}
		sent, _ := unsent[0].Event()
		if sent.Seq != 2 || sent.Epoch == before.Epoch {
			t.Errorf("sent %+v from memory, in the file's epoch", sent)
		}

		close(release)
		if err := <-faults; err != nil {
			t.Error(err)
		}
		j.Close()
		if kept := read(t, open(t, o), Query{After: 1}); !slices.Equal(kept, []wire.Event{sent}) {
			t.Errorf("sent %+v but kept %+v", sent, kept)
		}
	})
}

func TestFullDiskHoldsABoundedNumber(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o, full := breakable(t)
		full.Store(true)
		j := open(t, o)
		synctest.Wait()
		for range maxBuffered + 1 {
			j.Add(wire.Event{})
		}
		start := time.Now()
		if err := j.Sync(t.Context()); !errors.Is(err, syscall.ENOSPC) || time.Since(start) > 0 {
			t.Errorf("Sync gave %v after %v", err, time.Since(start))
		}
		lost := losses(t, j, lostMemory)
		unsent, err := j.Unsent(t.Context())
		if err != nil || len(lost) != 1 || unsent[0].Seq != lost[0].Count+1 {
			t.Errorf("reported %+v, and sending starts at %d: %v", lost, unsent[0].Seq, err)
		}
	})
}

func TestMissingFolderLeavesItInMemory(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		folder := filepath.Join(t.TempDir(), "later")
		j := open(t, Options{Path: filepath.Join(folder, "journal.db")})
		j.Add(grant("ada"))
		if j.Err() == nil {
			t.Error("no fault")
		}
		wantSeqs(t, read(t, j, Query{}), 1)
		if err := os.Mkdir(folder, 0o700); err != nil {
			t.Fatal(err)
		}
		settle(t, j)
		if err := j.Err(); err != nil {
			t.Error(err)
		}
	})
}

func TestSizeLimitIsKeptAndReported(t *testing.T) {
	o := options(t)
	o.MaxBytes = 256 << 10
	j := open(t, o)
	var dropped uint64
	for range 40 {
		before := j.newest()
		add(t, j, 300)
		for _, e := range read(t, j, Query{After: before, Type: wire.EventsLost}) {
			dropped += e.Count
			if !strings.Contains(e.Detail, "had not reached the broker") {
				t.Errorf("detail %q", e.Detail)
			}
		}
	}
	kept := read(t, j, Query{})
	if last := j.newest(); dropped == 0 || kept[0].Seq != dropped+1 || uint64(len(kept)) != last-dropped {
		t.Errorf("reported %d dropped, and kept %d from seq %d to %d", dropped, len(kept), kept[0].Seq, last)
	}
	if size := len(contents(t, o.Path)); size > 2*int(o.MaxBytes) {
		t.Errorf("the file has %d bytes", size)
	}
}

func TestAge(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var trusted atomic.Bool
		o := options(t)
		o.MaxAge, o.ClockTrusted = 24*time.Hour, trusted.Load
		j := open(t, o)
		j.Add(wire.Event{Time: time.Unix(0, 0)}) // before the clock was set
		trusted.Store(true)
		add(t, j, 2)
		j.MarkSent(2)
		time.Sleep(23 * time.Hour)
		wantSeqs(t, read(t, j, Query{}), 1, 2, 3)

		trusted.Store(false)
		time.Sleep(48 * time.Hour)
		wantSeqs(t, read(t, j, Query{}), 1, 2, 3)

		trusted.Store(true)
		time.Sleep(2 * time.Hour)
		wantSeqs(t, read(t, j, Query{}), 3) // unsent
		j.Close()

		o.Outbox = false
		j = open(t, o)
		add(t, j, 1)
		time.Sleep(2 * time.Hour)
		wantSeqs(t, read(t, j, Query{}), 4)
	})
}

func TestDamagedFileExpiresToo(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o := options(t)
		o.MaxAge = 24 * time.Hour
		write(t, o.Path, []byte("once a journal, with names in it"))
		if err := os.Chtimes(o.Path, time.Now(), time.Now()); err != nil {
			t.Fatal(err)
		}
		open(t, o)
		time.Sleep(23 * time.Hour)
		contents(t, o.Path+damagedSuffix)
		time.Sleep(3 * time.Hour)
		if _, err := os.Stat(o.Path + damagedSuffix); err == nil {
			t.Error("it is still there")
		}
	})
}

func TestQuery(t *testing.T) {
	j, noon := open(t, options(t)), time.Date(2100, 1, 1, 12, 0, 0, 0, time.UTC)
	const odd = `a"b<é>`
	for i, e := range []wire.Event{
		grant("ada"), grant("adam"), {Type: wire.EventIdentify, Result: wire.Denied, Detail: `"person":"ada"`},
		grant(odd), grant("ada"),
	} {
		e.Time = noon.Add(time.Duration(i) * time.Hour)
		j.Add(e)
	}
	for range 2 * readWindow {
		j.Add(wire.Event{Type: wire.EventDoor})
	}
	wantSeqs(t, read(t, j, Query{Person: "ada"}), 1, 5)
	wantSeqs(t, read(t, j, Query{Person: odd}), 4)
	wantSeqs(t, read(t, j, Query{Person: "ada", Last: 1}), 5)
	wantSeqs(t, read(t, j, Query{Result: wire.Denied}), 3)
	wantSeqs(t, read(t, j, Query{Type: wire.EventIdentify, After: 3, Last: 9}), 4, 5)
	wantSeqs(t, read(t, j, Query{Since: noon.Add(time.Hour), Until: noon.Add(3 * time.Hour)}), 2, 3)
	wantSeqs(t, read(t, j, Query{Epoch: "another"}))
	wantSeqs(t, read(t, j, Query{After: 1<<64 - 1}))
}

func TestFollow(t *testing.T) {
	j := open(t, options(t))
	add(t, j, 5)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var got []uint64
	for r, err := range j.Read(ctx, Query{Last: 1, Follow: true}) {
		if err != nil {
			break
		}
		if got = append(got, r.Seq); len(got) < 3 {
			j.Add(grant("ada"))
		} else {
			cancel()
		}
	}
	if !slices.Equal(got, []uint64{5, 6, 7}) {
		t.Errorf("followed %v", got)
	}
}

func TestWrongClockExpiresNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const day = 24 * time.Hour
		o := options(t)
		o.Outbox, o.MaxAge = false, 10*day
		j := open(t, o)
		add(t, j, 1)
		time.Sleep(6 * day)
		add(t, j, 1)
		j.Close()

		o.Now = func() time.Time { return time.Now().AddDate(45, 0, 0) }
		for range 3 { // nor do restarts count as time
			j = open(t, o)
			time.Sleep(2 * time.Hour)
			wantSeqs(t, read(t, j, Query{}), 1, 2)
			j.Close()
		}
		j = open(t, o)
		time.Sleep(5 * day)
		wantSeqs(t, read(t, j, Query{}), 2) // the first really is ten days old
	})
}

func TestProvisionalEventIsWrittenButShownOnlyOnceSettled(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o := options(t)
		j := open(t, o)
		_, confirm := j.AddProvisional(grant("ada"))
		_, correct := j.AddProvisional(grant("grace"))
		add(t, j, 1)
		if !strings.Contains(string(bothFiles(t, o)), "grace") {
			t.Error("it is not on disk")
		}
		wantSeqs(t, read(t, j, Query{}))
		confirm(grant("ada"))
		wantSeqs(t, read(t, j, Query{}), 1)

		correct(wire.Event{Type: wire.EventIdentify, Result: wire.Denied, Person: "grace"})
		wantSeqs(t, read(t, j, Query{Result: wire.Granted}), 1, 3)
		j.Close()
		j = open(t, o)
		wantSeqs(t, read(t, j, Query{Result: wire.Denied}), 2)
		wantSeqs(t, read(t, j, Query{}), 1, 2, 3)
	})
}
