package capture

import (
	"cmp"
	"io"
	"os"
	"os/exec"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A pipe is a child's output, read at the least cost, since that is most of
// what a waiting door does. It drops bytes without copying them, and its calls
// are raw: they never block, and an ordinary one would wake the runtime's
// monitor thread several times for every frame.
type pipe struct {
	file, null *os.File
	conn       syscall.RawConn
}

// startPiped starts cmd, with a pipe that holds size bytes if the kernel allows.
func startPiped(cmd *exec.Cmd, size int) (*pipe, error) {
	r, w, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer w.Close()
	_, _ = unix.FcntlInt(w.Fd(), unix.F_SETPIPE_SZ, size) // a smaller pipe is only slower
	p := &pipe{file: r}
	if p.conn, err = r.SyscallConn(); err == nil {
		p.null, err = os.OpenFile(os.DevNull, os.O_WRONLY, 0)
	}
	if cmd.Stdout = w; err == nil {
		err = cmd.Start()
	}
	if err != nil {
		p.close()
		return nil, err
	}
	return p, nil
}

func (p *pipe) read(into []byte) error {
	return p.take(len(into), func(fd uintptr, left int) (n uintptr, errno unix.Errno) {
		n, _, errno = unix.RawSyscall(unix.SYS_READ, fd, uintptr(unsafe.Pointer(&into[len(into)-left])), uintptr(left))
		return n, errno
	})
}

func (p *pipe) discard(size int) error {
	null := p.null.Fd()
	return p.take(size, func(fd uintptr, left int) (n uintptr, errno unix.Errno) {
		n, _, errno = unix.RawSyscall6(unix.SYS_SPLICE, fd, 0, null, 0, uintptr(left), unix.SPLICE_F_NONBLOCK)
		return n, errno
	})
}

// take repeats call until it has taken so many bytes, and sleeps while there are none.
func (p *pipe) take(left int, call func(fd uintptr, left int) (uintptr, unix.Errno)) error {
	var failure error
	err := p.conn.Read(func(fd uintptr) (done bool) {
		for left > 0 && failure == nil {
			switch n, errno := call(fd, left); {
			case errno == unix.EAGAIN:
				return false
			case errno == unix.EINTR:
			case errno != 0:
				failure = errno
			case n == 0:
				failure = io.EOF
			default:
				left -= int(n)
			}
		}
		return true
	})
	return cmp.Or(err, failure)
}

// interrupt ends a read in another goroutine, and all later ones.
func (p *pipe) interrupt() { _ = p.file.SetReadDeadline(time.Now()) } // fails only once it is closed

func (p *pipe) close() {
	p.file.Close()
	p.null.Close()
}
