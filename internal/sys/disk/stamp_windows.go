package disk

import (
	"os"
	"syscall"
)

// Stamp returns a time that a file keeps while it is left alone, and that a
// copy of it does not have. Here that is its creation time.
func Stamp(path string) (nanoseconds int64, err error) {
	info, err := os.Stat(path)
	if err != nil {
		return 0, err
	}
	return info.Sys().(*syscall.Win32FileAttributeData).CreationTime.Nanoseconds(), nil
}
