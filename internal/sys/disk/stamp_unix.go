//go:build unix

package disk

import "golang.org/x/sys/unix"

// Stamp returns a time that a file keeps while it is left alone, and that no
// copy of it can be given. Here that is its inode's change time.
func Stamp(path string) (nanoseconds int64, err error) {
	var stat unix.Stat_t
	err = unix.Stat(path, &stat)
	return stat.Ctim.Nano(), err
}
