package store

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"reflect"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"veind/internal/sys/disk"
)

// OuterCopy is the denylist's copy in Options.State. It outlasts the loss of
// the store's folder, and shows up an old folder that was put in its place.
const OuterCopy = "denylist"

var (
	// errNotSaved marks a change that is in force, and that a restart would undo.
	errNotSaved = errors.New("in force, but not yet saved")
	errStalled  = errors.New("the disk does not answer")
)

// denylistFile keeps the denylist in copies that are overwritten in place, one
// after the other. A change is confirmed only when all have it, so any one that
// is left holds every confirmed change.
type denylistFile struct {
	changed func()
	isNew   bool // the store's folder was empty, and there was no outer copy
	current atomic.Pointer[denylist]

	mu      sync.Mutex // never held while the disk is used
	onDisk  *denylist
	failure error // why current is not onDisk
	saving  *saveAttempt

	// These belong to the one saveAttempt that runs.
	copies []denylistCopy
	next   int // the copy to write first, because the one before it is sound
}

type saveAttempt struct {
	began time.Time
	done  chan struct{}
	err   error
}

func innerCopy(n int) string { return fmt.Sprintf("removals.%d", n) }

func openDenylist(dir, outer disk.Dir, changed func()) *denylistFile {
	f := &denylistFile{changed: changed, copies: []denylistCopy{{dir: dir, name: innerCopy(0)}, {dir: dir, name: innerCopy(1)}}}
	if outer != nil {
		f.copies = append(f.copies, denylistCopy{dir: outer, name: OuterCopy})
	}
	d, agree, damage := f.readNewest()
	paths, err := dir.Names()
	paths = slices.DeleteFunc(paths, func(path string) bool { return strings.HasSuffix(path, disk.Unfinished) })
	switch {
	case d == nil && damage == nil && err == nil && len(paths) == 0: // a new door, which saves it at once to have the reserve
		d, f.isNew = new(denylist), true
	case d == nil:
		d, damage = new(denylist), cmp.Or(damage, err, errors.New("every copy is missing"))
	case d.Files == nil:
		d, agree, damage = d.upgraded(paths), false, cmp.Or(damage, err)
	case newestRevision(paths) > d.Serial+1:
		damage = errors.New("it is older than the door's other files")
	}
	d = d.clone()
	if damage != nil {
		d.damage = fmt.Errorf("the list of removals cannot be read (%w): restore a backup", damage)
		d.adoptNewest(paths)
		d.Overridden, d.OverriddenAt = true, time.Time{}
	}
	f.onDisk = d
	if !agree {
		d = d.clone()
		d.Serial++
	}
	f.current.Store(d)
	return f
}

// readNewest returns the newest sound copy or nil, whether all copies are the
// same, and what makes them unusable, other than being missing.
func (f *denylistFile) readNewest() (newest *denylist, agree bool, damage error) {
	agree = true
	for i := range f.copies {
		d, err := f.copies[i].read(f.copies[max(i-1, 0)].table)
		if errors.Is(err, errNewerFormat) {
			return nil, false, err
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			damage = err
		}
		agree = agree && err == nil && (newest == nil || newest.Serial == d.Serial)
		if err == nil && (newest == nil || d.Serial >= newest.Serial) {
			newest, f.next = d, (i+1)%len(f.copies)
		}
	}
	if newest != nil {
		return newest, agree, nil
	}
	return nil, false, damage
}

// IsNew says that Open found nothing: the door is new, or has lost its whole store.
func (s *Store) IsNew() bool { return s.denylist.isNew }

func (f *denylistFile) now() *denylist { return f.current.Load() }

// saved returns what every copy holds, and why the last save failed, if it did.
func (f *denylistFile) saved() (*denylist, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.onDisk, f.failure
}

// change puts a change in force, and saves nothing.
func (f *denylistFile) change(change func(*denylist)) {
	f.mu.Lock()
	old := f.now()
	d := old.clone()
	change(d)
	differs := !reflect.DeepEqual(d, old)
	if differs {
		d.Serial++
		f.current.Store(d)
	}
	f.mu.Unlock()
	if differs {
		f.changed()
	}
}

// sync saves what is in force. It gives up when the save that is under way has
// taken longer than limit. The save goes on, and takes in later changes.
func (f *denylistFile) sync(limit time.Duration) error {
	if damage := f.now().damage; damage != nil {
		return fmt.Errorf("%w: %w", errNotSaved, damage)
	}
	f.mu.Lock()
	if f.saving == nil && f.onDisk != f.now() {
		f.saving = &saveAttempt{began: time.Now(), done: make(chan struct{})}
		go f.save(f.saving)
	}
	attempt := f.saving
	f.mu.Unlock()
	if attempt == nil {
		return nil
	}
	select {
	case <-attempt.done:
		return attempt.err
	case <-time.After(limit - time.Since(attempt.began)):
	}

	f.mu.Lock()
	if f.saving == attempt {
		f.failure = notSaved(errStalled)
	}
	err := f.failure
	f.mu.Unlock()
	f.changed()
	return err
}

func notSaved(cause error) error {
	return fmt.Errorf("removals and lockdown are %w: %w", errNotSaved, cause)
}

// save writes until the disk has what is in force, or fails.
func (f *denylistFile) save(attempt *saveAttempt) {
	defer close(attempt.done)
	defer f.changed()
	for over := false; !over; {
		d := f.now()
		err := f.writeCopies(d)
		f.mu.Lock()
		if err == nil {
			f.onDisk, f.failure = d, nil
		} else {
			f.failure = notSaved(err)
		}
		over = err != nil || d == f.now()
		if over {
			f.saving, attempt.err = nil, f.failure
		}
		f.mu.Unlock()
	}
}

// writeCopies stops at a copy that it may have spoilt, and starts there the
// next time, so that a failing disk never costs more than that one.
func (f *denylistFile) writeCopies(d *denylist) error {
	var notCreated error
	for range f.copies {
		c := &f.copies[f.next]
		if err := c.write(d); err != nil && c.size > 0 {
			return err
		} else if err != nil {
			notCreated = err
		}
		f.next = (f.next + 1) % len(f.copies)
	}
	return notCreated
}
