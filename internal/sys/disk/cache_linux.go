package disk

import (
	"os"

	"golang.org/x/sys/unix"
)

// DropCache prepares a file for small writes. The kernel caches what was read or
// written at length in units of many pages, and a change makes a whole unit dirty.
func DropCache(file *os.File) { _ = unix.Fadvise(int(file.Fd()), 0, 0, unix.FADV_DONTNEED) }
