package csc

import (
	"runtime"
	"sync"
)

// crew is the goroutines that share the bands of one run. They start with the
// run and have ended when it returns.
type crew struct {
	// helpers are made once, since starting a fresh closure would allocate.
	helpers []func()
	working sync.WaitGroup
}

// SetThreads lets Code use up to n threads. That pays only while processors are
// idle: to code many signals, give each goroutine a Pursuit. The result is the
// same for every n.
func (p *Pursuit) SetThreads(n int) {
	n = max(min(n, len(p.bands)/2), 1) // each needs an even and an odd band to keep busy
	p.crew.helpers = nil
	for i := 1; i < n; i++ {
		p.crew.helpers = append(p.crew.helpers, func() {
			p.work(i)
			p.crew.working.Done()
		})
	}
}

func (p *Pursuit) run() {
	for i := range p.bands {
		p.bands[i].steps.Store(0)
	}
	p.crew.working.Add(len(p.crew.helpers))
	for _, helper := range p.crew.helpers {
		go helper()
	}
	if len(p.crew.helpers) > 0 {
		runtime.Gosched() // other threads are slow to take the newest goroutine, so trade places with it
	}
	p.work(0)
	for i := range p.bands {
		p.advance(i, p.sweeps*stepsPerSweep)
	}
	p.crew.working.Wait()
}

// work takes one thread's share of the bands through every step.
func (p *Pursuit) work(thread int) {
	threads := len(p.crew.helpers) + 1
	first, end := len(p.bands)*thread/threads, len(p.bands)*(thread+1)/threads
	for step := range p.sweeps * stepsPerSweep {
		for odd := range 2 {
			for i := first + (first+odd)%2; i < end; i += 2 {
				p.advance(i, step+1)
			}
		}
	}
}

// advance returns once band i, if there is one, has done so many steps. In each
// step an even band goes before its two neighbours, and that alone fixes the
// result. So a thread need not wait for one that is behind: it does the step itself.
func (p *Pursuit) advance(i, steps int) {
	if i < 0 || i >= len(p.bands) {
		return
	}
	b := &p.bands[i]
	for step := b.done(); step < steps; step = b.done() {
		p.advance(i-1, step+i%2)
		p.advance(i+1, step+i%2)
		if b.claim(step) {
			p.step(b, step)
			b.steps.Add(1)
			b.busy.Unlock()
		}
	}
}

func (b *band) done() int { return int(b.steps.Load()) }

// claim locks the band for a step, or returns false once another thread has
// done that step. A step takes less time than waking a thread, so claim spins
// first. It sleeps in the end, since the other may be waiting for this processor.
func (b *band) claim(step int) bool {
	const patience = 1 << 17 // turns: a few steps
	if !b.busy.TryLock() {
		for range patience {
			if b.done() != step {
				return false
			}
		}
		b.busy.Lock()
	}
	if b.done() != step {
		b.busy.Unlock()
		return false
	}
	return true
}
