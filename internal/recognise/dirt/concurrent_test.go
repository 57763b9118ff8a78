package dirt

import (
	"sync"
	"testing"
)

func TestAWindowIsSafeForConcurrentUse(t *testing.T) {
	var w Window
	var uses sync.WaitGroup
	views := viewsOf(dust, recent)
	for _, view := range views {
		uses.Go(func() { w.Learn(view) })
		uses.Go(func() { w.Map().Remove(hands()[0]) })
	}
	uses.Go(func() { w.Suggest(w.MapWith(views[0])) })
	uses.Go(func() { w.Enrolled(views[:1], Estimate(w.Settled(), views)) })
	uses.Wait()
	if got := left(w.MapWith(views[0]), dust); w.Untried() || got > 0.7 {
		t.Errorf("untried is %v, and %.2f of the dust is left", w.Untried(), got)
	}
}
