package daemon

import (
	"context"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"time"

	"veind/internal/sys/task"
)

// paceCollector keeps garbage from doubling the heap, as it may by default.
// Templates and pictures hold no pointers, so collecting more often is cheap.
func paceCollector(hands int) {
	const (
		large           = 2000   // hands, which then make up most of the heap
		usual, frequent = 20, 10 // per cent of growth between collections
	)
	switch {
	case os.Getenv("GOGC") != "":
	case hands >= large:
		debug.SetGCPercent(frequent)
	default:
		debug.SetGCPercent(usual)
	}
}

// returnMemory gives the system back what a piece of work took, such as the 12 MB
// of a PIN's check. An idle program would otherwise keep it for minutes.
func returnMemory(ctx context.Context, worked task.Wakeup) {
	const (
		after = time.Second // an entry's first event, so as not to compete with it
		least = 2 << 20     // bytes allocated since the last time
	)
	allocated := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	for returnedAt := uint64(0); ctx.Err() == nil; {
		select {
		case <-ctx.Done():
		case <-worked:
			task.Sleep(ctx, after)
		}
		metrics.Read(allocated)
		if total := allocated[0].Value.Uint64(); total-returnedAt >= least && ctx.Err() == nil {
			debug.FreeOSMemory()
			returnedAt = total
		}
	}
}
