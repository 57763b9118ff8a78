package dirt

import (
	"slices"
	"sync"

	"veind/vein"
)

const (
	// recent is how many views show that a window has just got dirtier or been wiped.
	recent = 4
	// steadyInterval is after how many views all are looked at again, once there are
	// MaxViews. One more then changes little. The recent ones are looked at after every second.
	steadyInterval = 8
)

// A Window follows the dirt before one camera as hands come and go. It is safe
// for concurrent use, and Map never waits for an estimate.
type Window struct {
	learning sync.Mutex // held for the whole of a change
	learned  int        // views since the start, or since the map was set from elsewhere
	usual    *Map       // as all the views last showed it

	mu    sync.Mutex
	views []*View // the newest first
	// settled is the dirt that is beyond doubt, and current has also what the latest views suggest.
	settled, current *Map
}

// Map returns the dirt to remove from the next frame.
func (w *Window) Map() *Map {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.current
}

// Settled returns the dirt that is worth keeping over a restart.
func (w *Window) Settled() *Map {
	_, settled := w.state()
	return settled
}

func (w *Window) state() ([]*View, *Map) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.views, w.settled
}

func (w *Window) set(views []*View, settled, current *Map) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.views, w.settled, w.current = views, settled, current
}

// Suggest gives the window a stored map, unless it has one. A map of another
// camera does no harm, since only the dirt that a frame shows is removed.
func (w *Window) Suggest(m *Map) {
	w.learning.Lock()
	defer w.learning.Unlock()
	if views, settled := w.state(); settled == nil && m != nil {
		w.learned = 0
		w.set(views, m, m)
	}
}

// Learn takes in the view of a presentation. It takes tens of milliseconds.
func (w *Window) Learn(view *View) {
	if view == nil {
		return
	}
	w.learning.Lock()
	defer w.learning.Unlock()
	views, settled := w.state()
	views = newest(slices.Concat([]*View{view.kept()}, views), MaxViews)
	w.learned++
	steady := w.learned > MaxViews
	if steady && w.learned%2 == 1 {
		w.set(views, settled, w.Map())
		return
	}
	if !steady || w.learned%steadyInterval == 0 {
		found := Estimate(settled, views)
		w.usual = found.Map
		if found.Certain {
			settled = found.Map
		}
	}
	current := w.usual
	if len(views) > recent {
		if lately := Estimate(w.usual, views[:recent]); lately.Plain {
			current = lately.Map
		}
	}
	w.set(views, settled, current)
}

// newest lets go of the rest, which a shorter slice would keep alive.
func newest(views []*View, most int) []*View {
	return slices.Delete(views, min(len(views), most), len(views))
}

// Untried reports whether the window has seen too few hands for its map to be relied on.
func (w *Window) Untried() bool {
	views, _ := w.state()
	return len(views) < recent
}

// MapWith returns the map that Learn would make, and learns nothing.
func (w *Window) MapWith(view *View) *Map {
	views, settled := w.state()
	return Estimate(settled, slices.Concat([]*View{view}, views)).Map
}

// Enrolled takes in the views of an enrolment, and what Estimate made of them and Settled.
func (w *Window) Enrolled(own []*View, found Finding) {
	w.learning.Lock()
	defer w.learning.Unlock()
	views, settled := w.state()
	if found.Plain {
		settled = found.Map
	}
	own = slices.DeleteFunc(slices.Clone(own), func(v *View) bool { return v == nil })
	w.learned = 0
	w.set(newest(slices.Concat(own, views), MaxViews), settled, found.Map)
}

// Calibrated starts afresh from the picture of a blank card, in which every mark is dirt.
func (w *Window) Calibrated(card vein.Frame) {
	right, bottom := float64(card.Width), float64(card.Height)
	whole := vein.Quality{Corners: [4]vein.Point{{}, {X: right}, {X: right, Y: bottom}, {Y: bottom}}}
	var m *Map
	if view := NewView(card, whole, ""); view != nil {
		// Fewer than many, so that the grain of the card is not taken for dirt.
		e := newEstimator([]*View{view}, slices.Repeat([]*View{view}, manyIndependent-1))
		e.markByPlace()
		if e.strength(e.energy) > negligible {
			m = newMap(view.sensor, e.measure())
		}
	}
	w.learning.Lock()
	defer w.learning.Unlock()
	w.learned = 0
	w.set(nil, m, m)
}
