package csc

import (
	"runtime"
	"sync/atomic"
)

// crew is the goroutines that share the bands of one run. They start with the
// run and have ended when it returns.
type crew struct {
	// helpers are made once, since starting a fresh closure would allocate.
	helpers []func()
	working atomic.Int64
}

// SetThreads lets Code use up to n threads, which wait for each other by
// spinning. It pays only while processors are idle: to code many signals, give
// each goroutine a Pursuit. The result is the same for every n.
func (p *Pursuit) SetThreads(n int) {
	n = max(min(n, len(p.bands)/2), 1) // each needs an even and an odd band to keep busy
	p.crew.helpers = nil
	for i := 1; i < n; i++ {
		p.crew.helpers = append(p.crew.helpers, func() {
			p.work(i)
			p.crew.working.Add(-1)
		})
	}
}

func (p *Pursuit) run() {
	for i := range p.bands {
		p.bands[i].steps.Store(0)
	}
	p.crew.working.Store(int64(len(p.crew.helpers)))
	for _, helper := range p.crew.helpers {
		go helper()
	}
	p.work(0)
	await(&p.crew.working, 0)
}

// work takes one thread's share of the bands through every step. In each step
// an even band goes before its two neighbours, whichever thread has them, and
// that alone fixes the result.
func (p *Pursuit) work(thread int) {
	threads := len(p.crew.helpers) + 1
	first, end := len(p.bands)*thread/threads, len(p.bands)*(thread+1)/threads
	for step := range p.sweeps * stepsPerSweep {
		for odd := range 2 {
			for i := first + (first+odd)%2; i < end; i += 2 {
				if i > 0 {
					await(&p.bands[i-1].steps, step+odd)
				}
				if i+1 < len(p.bands) {
					await(&p.bands[i+1].steps, step+odd)
				}
				p.step(&p.bands[i], step)
				p.bands[i].steps.Add(1)
			}
		}
	}
}

// await spins until count is want. A step of a band takes microseconds, less
// than it takes to wake a sleeping thread.
func await(count *atomic.Int64, want int) {
	const patience = 1 << 12 // turns, a few microseconds, before others may run
	for turn := 1; count.Load() != int64(want); turn++ {
		if turn%patience == 0 {
			runtime.Gosched()
		}
	}
}
