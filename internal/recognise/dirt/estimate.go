// Package dirt finds what is fixed to the camera, such as dust and scratches on
// its window, and takes it out of frames before they are recognised. Left in, it
// would be enrolled with a hand and then match itself on every stranger.
//
// Views of hands go in, and a Map comes out. Where enough hands have lain, dirt
// is what they all show in the same place. Where only one has, it is what has
// the shape of a speck or a scratch. A Window does this for a door as hands come.
package dirt

import (
	"errors"
	"image"
	"math"
	"math/rand/v2"
	"slices"

	"veind/internal/sys/raster"
)

// ErrTooDirty says that no hand may be enrolled from the views.
var ErrTooDirty = errors.New("there is more dirt before the camera than can be removed: clean the window")

// MaxViews is how many views are worth giving to Estimate. More add only time.
const MaxViews = 24

const (
	// leastIndependent is how many independent views tell dirt from veins by its
	// place alone. The veins of two cross too often.
	leastIndependent = 3
	// manyIndependent is how many average their veins away, so that all that is
	// left can be removed, however faint.
	manyIndependent = 6
	// maxRounds limits how often a map is refined from the same views.
	maxRounds = 3
)

// Strengths are the root mean square of the dirt's darkness over the skin.
const (
	// negligible is more than many clean hands have in common, and less than dirt that takes 5% of the light.
	negligible = 0.0018
	// plain is more than a few clean hands have in common, or one has in moles.
	plain = 0.0045
	// heavy is too much dust to be removed by its shape, which misses a speck here and there.
	heavy = 0.01
)

// A Finding is what Estimate made of some views.
type Finding struct {
	// Map has the dirt that was known and is still there, and any that is new.
	Map *Map
	// Plain says that there is new dirt beyond doubt.
	Plain bool
	// Err is ErrTooDirty or nil.
	Err error
	// Certain says that many independent views agree on the map.
	Certain bool
}

// Estimate brings a map, which may be nil, up to date with views, the newest
// first. It passes over nil views, and those of another size than the first.
func Estimate(prior *Map, views []*View) Finding {
	views = slices.DeleteFunc(slices.Clone(views), func(v *View) bool { return v == nil })
	if len(views) == 0 {
		return Finding{Map: prior}
	}
	camera := views[0].sensor
	views = slices.DeleteFunc(views, func(v *View) bool { return v.sensor != camera })
	f := refine(prior, views)
	// Dirt that was found by its shape hid more of it, and made different hands look alike.
	for again, rounds := f, 1; again.Plain && !again.Certain && rounds < maxRounds; rounds++ {
		again = refine(f.Map, views)
		if again.Plain || again.Certain {
			f.Map, f.Certain = again.Map, again.Certain
		}
		if again.Certain {
			f.Err = again.Err
		}
	}
	return f
}

// MayBeDirty is a quick look at one view, which may be nil, for dirt that is worth an Estimate.
func (v *View) MayBeDirty() bool {
	if v == nil {
		return false
	}
	const (
		part   = 4    // one cell in so many is looked at, by lot, since a lattice could miss a scratch
		margin = 0.75 // of plain; views with plain dirt show over 0.8 of it that way
	)
	e, lots := newEstimator([]*View{v}, []*View{v}), rand.NewPCG(1, 1)
	e.markByShape(slices.DeleteFunc(e.markByPlace(), func(int32) bool { return lots.Uint64()%part != 0 }))
	return e.strength(part*e.energy) > margin*plain
}

// refine adds to a map what the views have in common without it.
func refine(prior *Map, views []*View) Finding {
	prior, views = prior.subtractFrom(views)
	e := newEstimator(views, independentOf(views))
	byShape := e.markByShape(e.markByPlace())
	f := Finding{Map: prior, Plain: e.strength(e.energy) > plain, Certain: len(e.independent) >= manyIndependent}
	if e.strength(e.energy) > negligible || e.energy > 0 && len(e.independent) < leastIndependent {
		f.Map = prior.plus(views[0].sensor, e.measure())
	}
	if byShape > heavy || f.Map.hides() {
		f.Err = ErrTooDirty
	}
	return f
}

// independentOf returns views that have different skin before the same cells.
func independentOf(views []*View) []*View {
	pick := func(independent func(a, b *View) bool) (picked []*View) {
		for _, v := range views {
			if !slices.ContainsFunc(picked, func(other *View) bool { return !independent(v, other) }) {
				picked = append(picked, v)
			}
		}
		return picked
	}
	// A few views of one hand can be unlike each other by chance, but not many.
	if unlike := pick(func(a, b *View) bool { return a.apartFrom(b) || a.unlike(b) }); len(unlike) >= manyIndependent {
		return unlike
	}
	return pick((*View).apartFrom)
}

// estimator marks the cells that have dirt on them, and then measures it.
type estimator struct {
	views, independent []*View
	// common is what the views share, and marked is 1 on and beside dirt.
	common, marked grid
	// energy is the sum of the squares of the dirt's darkness in the cells that most views show.
	energy float32
	cells  int
	values []float32 // reused by gather
}

func newEstimator(views, independent []*View) *estimator {
	var area image.Rectangle
	for _, v := range views {
		area = area.Union(v.detail.area)
	}
	return &estimator{views: views, independent: independent, common: newGrid(area), marked: newGrid(area)}
}

func (e *estimator) strength(energy float32) float32 {
	const leastCells = 4000 // a hand that covers fewer is so small that its knuckles look like specks
	return float32(math.Sqrt(float64(energy) / float64(max(e.cells, leastCells))))
}

// energyAt returns a cell's part of the energy. It is zero near the edge of the
// skin, where the shading of any hand looks a little like dirt.
func (e *estimator) energyAt(at image.Point) float32 {
	const depth = 8 // cells
	var deep int
	for _, v := range e.independent {
		if v.smooth.knownAround(at, depth) {
			deep++
		}
	}
	if 2*deep <= len(e.independent) {
		return 0
	}
	value := e.common.at(at.X, at.Y)
	return value * value
}

// markByPlace marks the cells in which independent views agree. It returns the
// indices of those that most views show, but too few independent ones.
func (e *estimator) markByPlace() (undecided []int32) {
	undecided = make([]int32, 0, len(e.common.Pix))
	for i, at := range e.common.points() {
		values := e.gather(e.independent, at, smoothOf)
		if len(values) >= leastIndependent {
			isDirt := agree(values)
			e.common.Pix[i] = mean(values)
			if isDirt {
				e.mark(at)
			}
			if 2*len(values) >= len(e.independent) {
				e.cells++
				if isDirt {
					e.energy += e.energyAt(at)
				}
			}
			continue
		}
		values = e.gather(e.views, at, smoothOf)
		e.common.Pix[i] = shared(values)
		if 2*len(values) >= len(e.views) {
			e.cells++
			undecided = append(undecided, int32(i))
		}
	}
	return undecided
}

// agree reports whether three quarters of the values, and all of up to four, stand out the same way.
func agree(values []float32) bool {
	const least, ofOne = 0.006, 0.03 // of darkness: the limit for very many views, and what one adds to it
	limit := least + ofOne/float32(math.Sqrt(float64(len(values))))
	var darker, brighter int
	for _, value := range values {
		if value > limit {
			darker++
		} else if value < -2*limit { // the skin between veins is a little bright in every hand
			brighter++
		}
	}
	return max(darker, brighter) >= len(values)-(len(values)-1)/4
}

// shared returns the mean of the values, which has little noise, less half their
// deviation, which takes out a vein that only some of them show.
func shared(values []float32) float32 {
	switch len(values) {
	case 0:
		return unknown
	case 1:
		return values[0]
	}
	average := mean(values)
	var squares float32
	for _, value := range values {
		squares += (value - average) * (value - average)
	}
	doubt := float32(math.Sqrt(float64(squares)/float64(len(values)))) / 2
	return average - raster.Clamp(average, -doubt, doubt)
}

func (e *estimator) mark(at image.Point) {
	const rim = 2 // cells of soft edge
	around := image.Rect(at.X-rim, at.Y-rim, at.X+rim+1, at.Y+rim+1).Intersect(e.marked.area)
	for y := around.Min.Y; y < around.Max.Y; y++ {
		for x := around.Min.X; x < around.Max.X; x++ {
			e.marked.Pix[e.marked.index(x, y)] = 1
		}
	}
}

// measure returns the darkness of each cell that is marked or that many
// independent views show, against the unmarked cells round it.
func (e *estimator) measure() grid {
	const blur = 4 // cells
	dark := newGrid(e.marked.area)
	unmarked, kept := raster.New(dark.Width, dark.Height), make([]bool, len(dark.Pix))
	for i, at := range dark.points() {
		values := e.gather(e.independent, at, detailOf)
		many := len(values) >= manyIndependent
		if len(values) < leastIndependent {
			values = e.gather(e.views, at, detailOf)
		}
		if len(values) > 0 {
			slices.Sort(values)
			trim := (len(values) + 1) / 6
			dark.Pix[i], unmarked.Pix[i] = mean(values[trim:len(values)-trim]), 1-e.marked.Pix[i]
			kept[i] = many || e.marked.Pix[i] == 1
		}
	}
	surroundings := raster.New(dark.Width, dark.Height)
	localMean(surroundings, dark.Grid, unmarked, unmarked.Blurred(blur), blur)
	for i, around := range surroundings.Pix {
		dark.Pix[i] -= around
		if !kept[i] {
			dark.Pix[i] = 0
		}
	}
	return dark
}

// gather returns the known values of a cell, until it is called again.
func (e *estimator) gather(views []*View, at image.Point, of func(*View) *packedGrid) []float32 {
	e.values = e.values[:0]
	for _, v := range views {
		if value := of(v).at(at.X, at.Y); known(value) {
			e.values = append(e.values, value)
		}
	}
	return e.values
}

func smoothOf(v *View) *packedGrid { return &v.smooth }
func detailOf(v *View) *packedGrid { return &v.detail }

func mean(values []float32) (sum float32) {
	for _, value := range values {
		sum += value
	}
	return sum / float32(len(values))
}
