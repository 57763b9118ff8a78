//go:build long && linux

package scale

import (
	"fmt"
	"os"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// cost is what one step took. Its CPU time is that of the command and the daemon
// or server that answers it, and its peak memory that of the largest of them.
type cost struct {
	wall, cpu time.Duration
	peakKB    int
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

// measure runs a step, which returns what its own command used.
func measure(answering func() process, step func() (cost, error)) (cost, error) {
	before := answering()
	before.forgetPeak()
	began, used := time.Now(), before.cpu()
	c, err := step()
	c.wall = time.Since(began)
	after := answering()
	if after != before {
		used = 0
	}
	c.cpu += after.cpu() - used
	c.peakKB = max(c.peakKB, after.peakKB())
	return c, err
}
