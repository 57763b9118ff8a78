package daemon

import (
	"os"
	"runtime/debug"
)

// paceCollector keeps garbage from doubling the memory of a large gallery, as it
// may by default. Templates hold no pointers, so collecting more often is cheap.
func paceCollector(hands int) {
	const (
		large          = 2000 // hands, which then make up most of the heap
		usual, thrifty = 100, 15
	)
	switch {
	case os.Getenv("GOGC") != "":
	case hands >= large:
		debug.SetGCPercent(thrifty)
	default:
		debug.SetGCPercent(usual)
	}
}
