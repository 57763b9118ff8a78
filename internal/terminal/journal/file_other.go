//go:build !linux

package journal

import "os"

// fileIdentity is needed only by doors, which run Linux.
func fileIdentity(string) string { return "" }

func syncData(file *os.File) error { return file.Sync() }
