package capture

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"

	"veind/internal/sys/imagefile"
	"veind/vein"
)

const (
	// pollTimeout is how long a poll waits for a file, and so the longest that Reserve waits.
	pollTimeout = 50 * time.Millisecond
	// maxWait is how long a file may wait, behind others or for a suspended
	// daemon, before whoever showed the hand must be taken to have left.
	maxWait = 5 * time.Second
)

// folder is the camera that presents each new image file once, in order of arrival.
type folder struct {
	dir    string
	watch  *watch
	polled time.Time

	queue []*arrival
	held  []*arrival // the queue from before a reservation
	// known has every image file in the folder, to find the new ones when the
	// kernel has dropped events.
	known map[string]*arrival
	// moving is the file whose old name has just gone, and cookie names that rename.
	moving *arrival
	cookie uint32
}

// An arrival is one version of one file.
type arrival struct {
	name    string
	version version
	// after is the last time that it had not arrived yet, or zero once it has expired.
	after time.Time
	// early means that it was found by listing or by its new name, so the event of its closing may yet come.
	early bool
}

// A version tells one content of a file from the next.
type version struct {
	inode    uint64
	size     int64
	modified unix.Timespec
}

// newFolder starts watching at once, so that no file that arrives from here on is taken for an old one.
func newFolder(dir string) *folder {
	f := &folder{dir: dir}
	_ = f.open() // the first poll tries again, and reports the failure
	return f
}

func (f *folder) open() error {
	w, err := newWatch(f.dir)
	if err != nil {
		return err
	}
	f.watch, f.known, f.polled = w, map[string]*arrival{}, time.Now()
	present, err := f.scan()
	for _, a := range present {
		a.early = false // one that is still being written counts when it is closed
	}
	return err
}

func (f *folder) close() {
	if f.watch != nil {
		f.watch.close()
		f.watch = nil
	}
}

func (f *folder) poll(context.Context) (*Presentation, error) {
	timeout := pollTimeout
	if len(f.queue) > 0 {
		timeout = 0
	}
	err := f.collect(timeout)
	if len(f.queue) == 0 {
		return nil, err
	}
	a := f.queue[0]
	f.queue = f.queue[1:]
	return f.present(a), nil // a fault that lasts is reported once the queue is empty
}

func (f *folder) present(a *arrival) *Presentation {
	if time.Since(a.after) > maxWait {
		return refused(ErrLate)
	}
	name := a.name
	frame, err := f.read(name)
	if errors.Is(err, fs.ErrNotExist) && f.collect(0) == nil && a.name != name {
		return f.present(a) // it was renamed as soon as it was closed
	}
	if err != nil {
		return refused(fmt.Errorf("%w: %w", ErrUnreadable, err))
	}
	return presentFrame(frame)
}

func (f *folder) read(name string) (vein.Frame, error) {
	path := filepath.Join(f.dir, name)
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return vein.Frame{}, fmt.Errorf("%s is not a plain file", path) // a pipe would block for ever
	}
	return imagefile.Read(path)
}

func (f *folder) ringOff() {}

func (f *folder) suspend() {
	_ = f.collect(0) // the next poll reports a fault
	f.held, f.queue = f.queue, nil
}

func (f *folder) resume() {
	_ = f.collect(0) // the next poll reports a fault
	f.held, f.queue = nil, append(f.held, f.queue...)
	f.expire()
}

// expire makes sure that nothing now waiting opens the door.
func (f *folder) expire() {
	for _, a := range f.queue {
		a.after = time.Time{}
	}
}

// collect moves the kernel's events to the queue.
func (f *folder) collect(timeout time.Duration) (err error) {
	defer func() {
		if err != nil {
			f.close()
			err = fmt.Errorf("camera folder %s: %w", f.dir, err)
		}
	}()
	if f.watch == nil {
		if err := f.open(); err != nil {
			return err
		}
	}
	changes, err := f.watch.changes(timeout)
	for _, c := range changes {
		err = errors.Join(err, f.apply(c))
	}
	f.polled = time.Now()
	return err
}

func (f *folder) apply(c change) error {
	switch {
	case c.mask&unix.IN_Q_OVERFLOW != 0:
		missed, err := f.scan()
		f.queue = append(f.queue, missed...)
		f.expire()
		return err
	case c.mask&(unix.IN_IGNORED|unix.IN_MOVE_SELF) != 0:
		return errors.New("it was removed or renamed")
	case c.mask&unix.IN_ISDIR != 0 || !imagefile.IsImage(c.name):
	case c.mask&(unix.IN_DELETE|unix.IN_MOVED_FROM) != 0:
		f.moving, f.cookie = f.known[c.name], c.cookie
		delete(f.known, c.name)
	case c.mask&unix.IN_MOVED_TO != 0 && f.moving != nil && c.cookie == f.cookie:
		f.moving.name, f.moving.version = c.name, f.version(c.name) // a new name is not a new image
		f.known[c.name], f.moving = f.moving, nil
	default:
		a := &arrival{name: c.name, after: f.polled, version: f.version(c.name), early: c.mask&unix.IN_MOVED_TO != 0}
		if old := f.known[c.name]; old == nil || !old.early || old.version != a.version {
			f.queue = append(f.queue, a)
		}
		f.known[c.name] = a
	}
	return nil
}

// scan lists the folder, and returns the files that were not known as they now are.
func (f *folder) scan() ([]*arrival, error) {
	entries, err := os.ReadDir(f.dir)
	if err != nil {
		return nil, err
	}
	var found []*arrival
	known := make(map[string]*arrival, len(entries))
	for _, entry := range entries {
		name := entry.Name()
		if entry.IsDir() || !imagefile.IsImage(name) {
			continue
		}
		a, now := f.known[name], f.version(name)
		if a == nil || a.version != now {
			a = &arrival{name: name, version: now, early: true}
			found = append(found, a)
		}
		known[name] = a
	}
	f.known = known
	return found, nil
}

// version is zero for a file that is not there.
func (f *folder) version(name string) version {
	var s unix.Stat_t
	if unix.Stat(filepath.Join(f.dir, name), &s) != nil {
		return version{}
	}
	return version{s.Ino, s.Size, s.Mtim}
}
