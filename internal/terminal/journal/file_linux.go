package journal

import (
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

// fileIdentity tells a file from a copy put in its place. An inode's number
// alone would not, as the copy is often given the one just freed.
func fileIdentity(path string) string {
	var stat unix.Statx_t
	if unix.Statx(unix.AT_FDCWD, path, 0, unix.STATX_INO|unix.STATX_BTIME, &stat) != nil {
		return ""
	}
	return fmt.Sprintf("%d-%d.%09d", stat.Ino, stat.Btime.Sec, stat.Btime.Nsec)
}

// syncData leaves out the file's times, which would cost a write to the file system's own journal.
func syncData(file *os.File) error { return unix.Fdatasync(int(file.Fd())) }
