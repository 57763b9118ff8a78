//go:build long && linux

package scale

import (
	"fmt"
	"os"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// cost is what one step took.
type cost struct {
	wall time.Duration
	// manager is what the command and the server used, and door what the daemon did.
	manager, door usage
}

type usage struct {
	cpu    time.Duration
	peakKB int
}

// process is a running program. The zero process, and one that has ended, use nothing.
type process int

func (p process) cpu() time.Duration {
	const scheduled = 2 // CPUCLOCK_SCHED, as clock_getcpuclockid(3) forms it
	var used unix.Timespec
	if p == 0 || unix.ClockGettime(int32(^p<<3|scheduled), &used) != nil {
		return 0
	}
	return time.Duration(used.Nano())
}

func (p process) peakKB() (kilobytes int) {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", p))
	_, line, _ := strings.Cut(string(status), "VmHWM:")
	_, _ = fmt.Sscan(line, &kilobytes)
	return kilobytes
}

func (p process) forgetPeak() {
	_ = os.WriteFile(fmt.Sprintf("/proc/%d/clear_refs", p), []byte("5"), 0)
}

// watchPeak polls, since the peak in a child's rusage is at least that of its parent.
func (p process) watchPeak() (stop func() (kilobytes int)) {
	result := make(chan int)
	go func() {
		ticker := time.NewTicker(5 * time.Millisecond)
		defer ticker.Stop()
		for peak := 0; ; {
			select {
			case <-ticker.C:
				peak = max(peak, p.peakKB())
			case result <- peak:
				return
			}
		}
	}()
	return func() int { return <-result }
}

// watch returns a function that gives what the process has used since. It may be started meanwhile.
func (p *process) watch() func() usage {
	p.forgetPeak()
	was, used := *p, p.cpu()
	return func() usage {
		if *p != was {
			used = 0
		}
		return usage{p.cpu() - used, p.peakKB()}
	}
}
