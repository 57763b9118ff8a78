package dirt

import (
	"image"
	"math"
	"slices"
)

// This file tells dirt from veins by shape, for a hand that has not moved. A
// vein lies under the skin, so it is soft, and it leads somewhere. A speck leads
// nowhere, and a scratch is sharper and straighter than any vein.

// markByShape marks those of the cells that belong to a speck or a scratch, and
// returns the strength of the specks.
func (e *estimator) markByShape(cells []int32) float32 {
	if len(cells) == 0 {
		return 0
	}
	var soft grid
	common := e.common.padded(farthest, unknown)
	common.smooth(&soft)
	faintest, sharp := e.faintest(cells), e.leastScratch()
	var specks, peak float32
	for _, i := range cells {
		at, value := e.common.point(i), e.common.Pix[i]
		if value > faintest && markAt(&soft, at, 1).isSpeck() {
			e.mark(at)
			specks, peak = specks+e.energyAt(at), max(peak, value)
		} else if line := markAt(&common, at, value/abs(value)).scratch(sharp); line != nil {
			e.energy += e.energyAt(at)
			for _, step := range line {
				e.mark(at.Add(step))
			}
		}
	}
	e.energy += specks
	// Where there is dust, there are also specks that touch each other. The more views
	// there are, the fewer moles and crossing veins pass for it.
	if dusty := plain * (1 + 1/float32(len(e.views))) / 2; e.strength(specks) > dusty {
		for _, i := range cells {
			at := e.common.point(i)
			m := markAt(&soft, at, 1)
			if m.strength(image.Point{}) > peak/4 && m.endsWithin(len(ray{}), 0.6) {
				e.mark(at)
				e.energy += e.energyAt(at)
			}
		}
	}
	return e.strength(specks)
}

// leastScratch returns how much darker than its flanks a scratch must be. Creases
// and thin veins fade from what the views share if the hand has moved at all.
func (e *estimator) leastScratch() float32 {
	const still, moved, mostAlike = 0.03, 0.017, 0.6
	if slices.ContainsFunc(e.views[1:], func(v *View) bool { return v.correlation(e.views[0]) < mostAlike }) {
		return moved
	}
	return still
}

// faintest returns the least darkness that stands out from the skin's own texture.
func (e *estimator) faintest(cells []int32) float32 {
	const least, overMedian, stride = 0.007, 2, 7
	var sizes []float32
	for i := 0; i < len(cells); i += stride {
		sizes = append(sizes, abs(e.common.Pix[cells[i]]))
	}
	slices.Sort(sizes)
	return max(least, overMedian*sizes[len(sizes)/2])
}

// A ray is the cells at growing distances in one direction.
type ray [8]image.Point

// rays go round the circle. They are so close that one stays on a thin, straight line to its end.
var rays = func() (rays [96]ray) {
	for i := range rays {
		sin, cos := math.Sincos(2 * math.Pi * float64(i) / float64(len(rays)))
		for step := range rays[i] {
			length := 2 + 2.4*float64(step) // cells; the fourth step is beyond the widest speck
			rays[i][step] = image.Pt(int(math.Round(length*cos)), int(math.Round(length*sin)))
		}
	}
	return rays
}()

// lines are the pairs of opposite rays.
var lines = func() (lines [len(rays) / 2][2 * len(ray{})]image.Point) {
	for i := range lines {
		copy(lines[i][:], slices.Concat(rays[i][:], rays[i+len(lines)][:]))
	}
	return lines
}()

// mark is a cell of a grid that is darker, or with a sign of -1 brighter, than the skin.
type mark struct {
	in    *grid
	index int
	sign  float32
}

// farthest is how far a mark looks, in cells: to the end of a ray, and its flank there.
const farthest = 21

// markAt returns the mark on a cell that lies at least farthest from the grid's border.
func markAt(in *grid, at image.Point, sign float32) mark { return mark{in, in.index(at.X, at.Y), sign} }

func (m mark) strength(step image.Point) float32 {
	return m.sign * m.in.Pix[m.index+step.Y*m.in.Width+step.X]
}

// fades reports whether the mark is known to fall below a share of its strength at any of the steps.
func (m mark) fades(steps []image.Point, share float32) bool {
	level := share * m.strength(image.Point{})
	for _, step := range steps {
		if m.strength(step) < level {
			return true
		}
	}
	return false
}

// isSpeck reports whether the mark is full at its middle, and soon ends on every side.
func (m mark) isSpeck() bool {
	return !m.fades([]image.Point{{1, 1}, {1, -1}, {-1, 1}, {-1, -1}}, 0.55) && m.endsWithin(4, 0.4)
}

// endsWithin reports whether the mark falls below a share of its strength within so many steps, in every direction.
func (m mark) endsWithin(steps int, share float32) bool {
	for i := 0; i < len(rays); i += 3 {
		if !m.fades(rays[i][:steps], share) {
			return false
		}
	}
	return true
}

// scratch returns the steps along a thin, straight line through the mark, or nil if there is none.
// Sharp is how much it must stand out from the cells two to either side.
func (m mark) scratch(sharp float32) []image.Point {
	const (
		half, quarter = len(rays) / 2, len(rays) / 4
		middle        = len(ray{}) / 2
		along         = 0.35 // the least share of its strength that a scratch keeps
	)
	if !(m.strength(image.Point{}) > sharp) {
		return nil
	}
	least := along * m.strength(image.Point{})
	for i := range half {
		// Most directions leave even a vein by the middle step, so that is tried first.
		if m.strength(rays[i][middle]) < least || m.strength(rays[i+half][middle]) < least ||
			m.fades(rays[i][:], along) || m.fades(rays[i+half][:], along) {
			continue
		}
		if m.isSharp(lines[i][:], rays[i+quarter][0], sharp) {
			return lines[i][:]
		}
	}
	return nil
}

// isSharp reports whether most steps of a line stand out by so much from the cells to either side.
func (m mark) isSharp(line []image.Point, side image.Point, sharp float32) bool {
	var soft int
	for _, step := range line {
		own, flanks := m.strength(step), (m.strength(step.Add(side))+m.strength(step.Sub(side)))/2
		if rise := own - flanks; !(rise > sharp && rise > own/2) {
			if soft++; 2*soft >= len(line) {
				return false
			}
		}
	}
	return true
}
