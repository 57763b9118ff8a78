package pipeline

import (
	"image"
	"math"
	"slices"
)

// clutterSearch finds a fist that no single threshold parts from the rest of
// the frame: a small one, or one in front of legs and desks, or behind a
// brighter sleeve. Each end of a limb is outlined in a window of its own.
type clutterSearch struct {
	limbs  limbFinder
	window segmenter
}

func (c *clutterSearch) close() {
	closeAll(&c.limbs, &c.window)
}

// find returns the likeliest fist.
func (c *clutterSearch) find(levels *pyramid, plain *segmenter) (best fistFit, found bool) {
	var bestEnd limbEnd
	most := math.Inf(-1)
	ends := c.limbs.find(&plain.thumbnail)
	for _, end := range ends {
		// What is nearest the ring is larger and brighter than what lies behind it.
		outshines := func(other limbEnd) bool { return other.radius > 2*end.radius && other.contrast > 2*end.contrast }
		if slices.ContainsFunc(ends, outshines) {
			continue
		}
		fit, merit := c.fitEnd(levels, end)
		rank := merit + 2*math.Log(end.contrast)
		if merit >= leastMerit(end, &plain.thumbnail) && rank > most {
			best, bestEnd, found, most = fit, end, true, rank
		}
	}
	if !found {
		return best, false
	}
	// Where the plain outline serves, a fist gets the region that it has with no clutter.
	const leastEdge = 0.7
	fit, ok := fitLimb(plain, bestEnd, plain.light.edge(fistEdge))
	if ok && fit.edge >= leastEdge && fit.axes.isNear(best.axes.onLevel(best.level, levels.top)) {
		fit.level = levels.top
		return fit, true
	}
	return best, true
}

// leastMerit is what an end needs to count as a fist.
func leastMerit(end limbEnd, thumbnail *canvas[uint8]) float64 {
	const large = 0.12 // the radius, over the root of the frame's area
	if end.radius > large*math.Sqrt(float64(len(thumbnail.pix))) {
		return largeFistMerit
	}
	return smallFistMerit
}

// fitEnd outlines an end at several shares of its level. It returns the best of
// the outlines and its merit, with the mean of their axes, so that the region
// does not jump when two outlines are about as good.
func (c *clutterSearch) fitEnd(levels *pyramid, end limbEnd) (best fistFit, most float64) {
	level, origin, local := c.zoom(levels, end)
	var mean axes
	var weights, bestScore float64
	for _, share := range [...]float64{fistEdge, 0.5, 0.58, 0.66, 0.74} {
		fit, ok := fitLimb(&c.window, local, share*end.level)
		if !ok {
			continue
		}
		merit := fit.merit()
		bestScore = max(bestScore, fit.score)
		weights += math.Exp(merit)
		mean = mean.towards(fit.axes, math.Exp(merit)/weights)
		if merit > most {
			best, most = fit, merit
		}
	}
	const leastScore = 1 // the tip of a thumb has clear edges too, but no knuckles
	if bestScore < leastScore {
		return fistFit{}, 0
	}
	mean.origin = mean.origin.add(origin)
	for i, p := range best.outline {
		best.outline[i] = p.add(origin)
	}
	best.level, best.axes = level, mean
	return best, most
}

// zoom loads the window round an end from a level that shows its knuckles. It
// returns that level, the window's origin on it, and the end in the window.
func (c *clutterSearch) zoom(levels *pyramid, end limbEnd) (level int, origin Point, local limbEnd) {
	const (
		leastRadius = 20 // pixels
		reach       = 4  // radii
	)
	local = end
	for level = levels.top; local.radius < leastRadius && level > 0; level-- {
		local.radius *= 2
	}
	centre := onLevel(end.centre, levels.top, level)
	bounds := image.Rectangle{nearest(centre), nearest(centre)}.Inset(-int(reach * local.radius))
	bounds = bounds.Intersect(image.Rectangle{Max: sizeOf(levels.level(level))})
	whole := levels.level(level)
	part := whole.Region(bounds)
	defer part.Close()
	c.window.load(part)
	origin = pointOf(bounds.Min)
	local.centre = centre.sub(origin)
	return level, origin, local
}

// fitLimb outlines an end at the grey level edge, and fits a fist to it.
func fitLimb(s *segmenter, end limbEnd, edge float64) (fistFit, bool) {
	const (
		narrowest, widest = 1.4, 3.2 // radii
		mostUneven        = 0.2      // hand widths; folded fingers may show
	)
	piece := cutOut(s.shapesAbove(edge), end)
	if piece == nil {
		return fistFit{}, false
	}
	along := end.wrist.times(2 * end.radius)
	a, ok := fitFist(piece, axes{end.centre.sub(along.times(0.5)), along.clockwise().times(-1), along}, 0)
	if ok {
		a, ok = fitFist(piece, a, 0) // the guess was rough
	}
	if width := a.along.length() / end.radius; !ok || width < narrowest || width > widest {
		return fistFit{}, false
	}
	fit := judgeFist(piece, a, fistScore(piece, a, veinDirection(piece, &s.thumbnail), &s.thumbnail), &s.thumbnail)
	return fit, !fit.cutOff && fit.uneven < mostUneven
}

// cutOut returns the stretch of outline that runs round the front of an end, as
// far back as the wrist on both sides, or nil if there is none.
func cutOut(shapes []outline, end limbEnd) outline {
	const behind = 2.2 // radii from the centre
	front := end.centre.sub(end.wrist.times(end.radius))
	var shape outline
	middle, gap := 0, end.radius
	for _, s := range shapes {
		for i, p := range s {
			if d := p.to(front); d < gap {
				shape, middle, gap = s, i, d
			}
		}
	}
	if shape == nil {
		return nil
	}
	onHand := func(i int) bool { return shape.at(i).sub(end.centre).dot(end.wrist) < behind*end.radius }
	first, last := middle, middle
	for last-first < len(shape)-1 && onHand(last) {
		last++
	}
	for last-first < len(shape)-1 && onHand(first) {
		first--
	}
	piece := make(outline, 0, last-first+1)
	for i := first; i <= last; i++ {
		piece = append(piece, shape.at(i))
	}
	if !(piece.area() > end.radius*end.radius) {
		return nil
	}
	return piece
}
