package journal

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"veind/internal/sys/task"
)

const (
	hangAfter   = 5 * time.Second // an SD card may pause for a second or two, but not for this long
	retryEvery  = 2 * time.Second
	expireEvery = time.Hour
	// gatherFor lets events of one moment, such as the door's shutting and its lock, share a write.
	gatherFor = 2 * time.Millisecond
	// saveSentAfter is how long the broker's place waits for an event to be written with.
	saveSentAfter = 8 * time.Second
)

var errHung = fmt.Errorf("the disk has not answered for %v", hangAfter)

// write is the only goroutine that changes the files.
func (j *Journal) write(ctx context.Context) {
	defer close(j.stopped)
	expiry := time.NewTicker(expireEvery)
	defer expiry.Stop()
	for next := expire; ctx.Err() == nil; {
		more, err := j.flush(next)
		switch {
		case err != nil:
			task.Sleep(ctx, retryEvery)
		case !more:
			next = j.awaitWork(ctx, expiry.C)
		}
	}
	j.finish()
}

// awaitWork returns when something is worth a write, or ctx ends.
func (j *Journal) awaitWork(ctx context.Context, expiry <-chan time.Time) effort {
	for {
		var sentDue <-chan time.Time
		if j.wouldRepeatNotable() {
			sentDue = time.After(saveSentAfter)
		}
		select {
		case <-j.marked:
			continue
		case <-sentDue:
			return saveSent
		case <-expiry:
			j.expireDamaged()
			return expire
		case <-j.wake:
			select {
			case <-time.After(gatherFor):
			case <-j.hurry:
			}
		case <-ctx.Done():
		}
		return saveEvents
	}
}

// wouldRepeatNotable says whether a crash now would have the broker told again
// of more than the door's shutting and locking.
func (j *Journal) wouldRepeatNotable() bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.sentSaved < min(j.sent, j.notable)
}

func (j *Journal) finish() {
	more, err := j.flush(emptyTail)
	if more && err == nil {
		_, err = j.flush(emptyTail) // what is left over shows in saved
	}
	j.mu.Lock()
	s, whole := j.store, j.saved == j.last && err == nil
	j.mu.Unlock()
	if s != nil {
		s.close(whole)
	}
}

// flush makes one attempt to bring the file up to date, and says whether it
// left work for another.
func (j *Journal) flush(e effort) (more bool, err error) {
	overdue := make(chan struct{})
	watch := time.AfterFunc(hangAfter, func() {
		defer close(overdue)
		j.changeFault(func() { j.fail(errHung) })
	})
	c, epoch := j.pending(e)
	result, err := j.commit(c)
	if errors.Is(err, errDamaged) && j.store != nil {
		err = j.rebuild(err)
		if err == nil {
			c, epoch = j.pending(e)
			result, err = j.commit(c)
		}
	}
	if !watch.Stop() {
		<-overdue
	}
	j.changeFault(func() {
		switch {
		case err != nil:
			j.fail(fmt.Errorf("write the journal: %w", err))
		case epoch != j.epoch || c.replacements != j.replacements: // its events have changed meanwhile
			more = true
		default:
			j.markSaved(c, result)
			more = result.more || c.epoch == "" || j.saved < j.last
		}
	})
	return more, err
}

// pending returns what the file lacks, and the epoch at that moment.
func (j *Journal) pending(e effort) (change, string) {
	j.mu.Lock()
	defer j.mu.Unlock()
	c := change{
		records: slices.Clone(j.buffer[j.bufferAfter(j.saved):]), replacements: j.replacements,
		last: j.last, sent: j.sent, effort: e, maxBytes: j.options.MaxBytes, maxAge: j.options.MaxAge,
	}
	// During a fault, later events are shown while this change is being
	// written, so the file must not offer the epoch to the next run.
	if j.fault == nil {
		c.epoch = j.epoch
	}
	if e == expire && j.options.ClockTrusted() {
		c.now, c.expireUpTo = j.options.Now(), j.last
		if j.options.Outbox {
			c.expireUpTo = j.sent
		}
	}
	return c, j.epoch
}

func (j *Journal) commit(c change) (outcome, error) {
	if hook := j.options.beforeWrite; hook != nil {
		if err := hook(); err != nil {
			return outcome{}, err
		}
	}
	if j.store == nil {
		s, at, err := openStore(j.options.Path)
		if err != nil {
			return outcome{}, err
		}
		if at.Last > 0 { // its numbers collide with those given out meanwhile
			s.close(false)
			return outcome{}, errors.New("the file can be read again: restart veind to use it")
		}
		s.unmarkClosed()
		j.mu.Lock()
		j.store = s
		j.mu.Unlock()
	}
	return j.store.commit(c)
}

// markSaved updates the journal after a commit.
func (j *Journal) markSaved(c change, result outcome) {
	j.saved, j.visible, j.fault = c.last, max(j.visible, c.last), nil
	j.releaseBuffer()
	if result.overflow > 0 {
		unsent := j.unsentAmong(result.dropped-result.overflow, result.dropped)
		j.addLoss(lostSize, result.overflow, "the journal is full, so its oldest events were dropped"+unsent)
	}
	j.dropped, j.sentSaved = result.dropped, result.sent
	j.broadcast()
}

// rebuild sets a damaged file aside, having taken from it the unsent events
// that can still be read.
func (j *Journal) rebuild(cause error) error {
	j.mu.Lock()
	old, after, upTo := j.store, max(j.sent, j.dropped), j.beforeProvisional(j.saved)
	j.mu.Unlock()
	after = min(max(after, upTo-min(upTo, maxBuffered/2)), upTo)
	rescued, _, _ := old.read(after, upTo, filter{}) // what it cannot read is reported below

	j.mu.Lock()
	j.store, j.buffer = nil, append(rescued, j.buffer[j.bufferAfter(upTo):]...)
	j.dropped, j.saved = after, after
	j.addLoss(lostDamaged, 0, fmt.Sprintf("%v; it is kept as %s", cause, j.options.Path+damagedSuffix))
	j.mu.Unlock()
	old.close(false)
	return setAside(j.options.Path)
}

// changeFault runs change under the lock, and passes on a fault's start or end.
func (j *Journal) changeFault(change func()) {
	j.faultOrder.Lock()
	defer j.faultOrder.Unlock()
	j.mu.Lock()
	before := j.fault
	change()
	after := j.fault
	j.mu.Unlock()

	switch {
	case (before == nil) == (after == nil):
		return
	case after != nil:
		j.options.Log.Error("the journal is in memory only", "error", after)
	default:
		j.options.Log.Info("the journal is on disk again")
	}
	if j.options.Fault != nil {
		j.options.Fault(after)
	}
}
