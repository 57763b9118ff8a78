package capture

import (
	"bytes"
	"encoding/binary"
	"errors"
	"time"

	"golang.org/x/sys/unix"
)

// A watch is an inotify watch on one folder. fsnotify cannot stand in for it,
// since it does not tell when a file is closed.
type watch struct {
	fd  int
	buf [64 << 10]byte
}

// A change is one inotify event. The two halves of a rename share a cookie.
type change struct {
	mask, cookie uint32
	name         string
}

func newWatch(dir string) (*watch, error) {
	fd, err := unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK)
	if err != nil {
		return nil, err
	}
	const mask = unix.IN_CLOSE_WRITE | unix.IN_MOVE | unix.IN_DELETE | unix.IN_MOVE_SELF | unix.IN_ONLYDIR
	if _, err := unix.InotifyAddWatch(fd, dir, mask); err != nil {
		unix.Close(fd)
		return nil, err
	}
	return &watch{fd: fd}, nil
}

// changes returns all that has happened, waiting at most patience for the first.
func (w *watch) changes(patience time.Duration) ([]change, error) {
	_, err := unix.Poll([]unix.PollFd{{Fd: int32(w.fd), Events: unix.POLLIN}}, int(patience.Milliseconds()))
	if err != nil && !errors.Is(err, unix.EINTR) {
		return nil, err
	}
	var all []change
	for {
		n, err := unix.Read(w.fd, w.buf[:])
		if errors.Is(err, unix.EAGAIN) {
			return all, nil
		} else if err != nil {
			return all, err
		}
		for rest := w.buf[:n]; len(rest) > 0; {
			var e unix.InotifyEvent
			head, err := binary.Decode(rest, binary.NativeEndian, &e)
			if err != nil {
				return all, err
			}
			end := head + int(e.Len)
			all = append(all, change{e.Mask, e.Cookie, string(bytes.TrimRight(rest[head:end], "\x00"))})
			rest = rest[end:]
		}
	}
}

func (w *watch) close() { unix.Close(w.fd) }
