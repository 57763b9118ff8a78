package pipeline

import (
	"math"

	"veind/internal/vein"
)

// valley is the bottom of the gap between two fingers.
type valley struct {
	index   int   // on the outline
	at      Point // the bottom
	opening Point // the unit direction in which the gap runs out
}

// openFinder recognises an open hand by the three valleys between its fingers.
type openFinder struct {
	gaps    []float64
	valleys []valley
}

func (f *openFinder) find(shape outline) (hand, bool) {
	f.findValleys(shape)
	v, ok := f.fingerValleys(shape)
	if !ok {
		return hand{}, false
	}
	centre := v[0].at.add(v[1].at).add(v[2].at).times(1.0 / 3)
	span := v[0].at.to(v[2].at)
	along := v[0].opening.add(v[1].opening).add(v[2].opening).unit().times(-span)
	a := axes{centre, along.clockwise(), along}
	if a.across.dot(v[2].at.sub(v[0].at)) < 0 {
		a.across = a.across.times(-1)
	}
	// The thumb is on the side that reaches further out behind the fingers.
	least, greatest := shape.edges(a, 0.6, 1.8)
	var lean float64
	for i := range samples {
		if !math.IsInf(least.x[i], 0) {
			lean += least.x[i] + greatest.x[i]
		}
	}
	if lean < 0 {
		v[0], v[2] = v[2], v[0]
		a.across = a.across.times(-1)
	}
	across := v[2].at.sub(v[0].at)
	normal := across.clockwise()
	if normal.dot(along) < 0 {
		normal = normal.times(-1)
	}
	a.along = normal.add(across.times(-0.2)).unit().times(span)
	a.across = across.add(normal.times(0.2)).unit().times(span)
	box := a.box(-0.8, 0.3, 1.1, 2.1)
	return hand{pose: vein.Open, outline: shape, landmarks: [4]Point{v[0].at, v[1].at, v[2].at, centre}, floating: box, fixed: box}, true
}

// findValleys lists the places where the outline folds back on itself inwards.
func (f *openFinder) findValleys(shape outline) {
	const widest = 0.7 // gap between a valley's walls, over the way round between them
	_, area := shape.mass()
	step := shape.perimeter() / float64(len(shape))
	wall := max(2, int(0.16*math.Sqrt(area)/step)) // points; about a third of a finger
	f.gaps, f.valleys = f.gaps[:0], f.valleys[:0]
	for i, p := range shape {
		before, after := shape.at(i-wall), shape.at(i+wall)
		gap := 1.0
		if p.sub(before).cross(after.sub(p)) > 0 {
			gap = before.to(after) / (2 * float64(wall) * step)
		}
		f.gaps = append(f.gaps, gap)
	}
	for i, gap := range f.gaps {
		lowest := gap < widest
		for j := 1; lowest && j <= wall; j++ {
			lowest = gap < f.gaps[(i+j)%len(shape)] && gap <= f.gaps[(i+len(shape)-j)%len(shape)]
		}
		if lowest {
			f.valleys = append(f.valleys, valleyNear(shape, i, wall))
		}
	}
}

// valleyNear finds the bottom of the valley whose walls meet near point i.
func valleyNear(shape outline, i, wall int) valley {
	v := valley{index: i, at: shape[i]}
	for range 2 {
		var mouth Point
		for j := wall / 2; j <= wall; j++ {
			mouth = mouth.add(shape.at(v.index - j).sub(v.at)).add(shape.at(v.index + j).sub(v.at))
		}
		v.opening = mouth.unit()
		for j := i - wall; j <= i+wall; j++ {
			if shape.at(j).sub(shape.at(v.index)).dot(v.opening) < 0 {
				v.index = j
			}
		}
		// The points near the deepest one are averaged, as the floor may be flat.
		var sum Point
		var weights float64
		for j := v.index - wall; j <= v.index+wall; j++ {
			height := shape.at(j).sub(shape.at(v.index)).dot(v.opening)
			weight := max(0, 0.2*float64(wall)-height)
			sum, weights = sum.add(shape.at(j).times(weight)), weights+weight
		}
		v.at = sum.times(1 / weights)
	}
	return v
}

// fingerValleys picks the three neighbouring valleys that lie closest together
// with long fingers between them.
func (f *openFinder) fingerValleys(shape outline) (best [3]valley, ok bool) {
	const (
		slender = 2.5 // the least way round a finger, over its width
		uneven  = 1.8 // the most that one finger is wider than the next
	)
	n := len(f.valleys)
	if n < 3 {
		return best, false
	}
	step := shape.perimeter() / float64(len(shape))
	finger := func(a, b valley) float64 {
		way := float64((b.index-a.index+2*len(shape))%len(shape)) * step
		if way < slender*a.at.to(b.at) || a.opening.degreesTo(b.opening) > 50 {
			return 0
		}
		return way
	}
	var longest float64
	for i, v := range f.valleys {
		longest = max(longest, min(finger(v, f.valleys[(i+1)%n]), finger(f.valleys[(i+1)%n], f.valleys[(i+2)%n])))
	}
	narrowest := math.Inf(1)
	for i := range n {
		a, b, c := f.valleys[i], f.valleys[(i+1)%n], f.valleys[(i+2)%n]
		first, second := a.at.to(b.at), b.at.to(c.at)
		if min(finger(a, b), finger(b, c)) > longest/2 && max(first, second) < uneven*min(first, second) && first+second < narrowest {
			best, ok, narrowest = [3]valley{a, b, c}, true, first+second
		}
	}
	return best, ok
}
