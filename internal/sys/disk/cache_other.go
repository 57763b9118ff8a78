//go:build !linux

package disk

import "os"

// DropCache is needed only by doors, which run Linux.
func DropCache(*os.File) {}
