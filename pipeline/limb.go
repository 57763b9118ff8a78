package pipeline

import (
	"cmp"
	"image"
	"math"
	"slices"
)

// limbEnd is a place where a fist may be: a bright disc that is darker all
// round but for one side, where the arm is.
type limbEnd struct {
	centre   Point
	radius   float64 // half the width of the fist
	wrist    Point   // the unit direction of the arm
	level    float64 // that of the disc
	contrast float64 // from the disc to the brightest of its dark surroundings, in grey levels
}

// limbFinder looks for the ends of limbs, of any size, in a cluttered frame.
type limbFinder struct {
	smooth canvas[uint8]
	ends   []limbEnd
}

func (f *limbFinder) close() { f.smooth.close() }

// find returns the clearest ends, which do not overlap. They last until the next call.
func (f *limbFinder) find(thumbnail *canvas[uint8]) []limbEnd {
	const (
		smallest, largest = 0.032, 0.2 // radii, over the root of the frame's area
		growth            = 1.3        // from one radius to the next
		most              = 6
	)
	f.ends = f.ends[:0]
	unit := math.Sqrt(float64(len(thumbnail.pix)))
	for radius := smallest * unit; radius < largest*unit; radius *= growth {
		average(thumbnail, &f.smooth, int(radius/2)|1)
		f.scan(radius)
	}
	slices.SortStableFunc(f.ends, func(a, b limbEnd) int { return cmp.Compare(b.contrast, a.contrast) })
	kept := f.ends[:0]
	for _, end := range f.ends {
		overlaps := func(other limbEnd) bool {
			small, large := min(end.radius, other.radius), max(end.radius, other.radius)
			return end.centre.to(other.centre) < large && large < 1.5*small
		}
		if len(kept) < most && !slices.ContainsFunc(kept, overlaps) {
			kept = append(kept, end)
		}
	}
	return kept
}

// scan adds the ends of one radius.
func (f *limbFinder) scan(radius float64) {
	const (
		inner, outer = 0.5, 1.45 // radii at which the disc and its surroundings are sampled
		darker       = 0.8       // the most that the surroundings have of the disc's level
	)
	var disc, ring [len(compass)]image.Point
	for i, direction := range compass {
		disc[i], ring[i] = nearest(direction.times(inner*radius)), nearest(direction.times(outer*radius))
	}
	size, stride := f.smooth.size, max(1, int(radius/3))
	border := int(2 * radius) // what is cut by the frame's border may seem to end there
	for y := border; y < size.Y-border; y += stride {
		for x := border; x < size.X-border; x += stride {
			at := image.Pt(x, y)
			if f.brightOnTwoSides(at, &ring, darker*float64(f.smooth.pixel(at.Add(disc[0])))) {
				continue
			}
			level, sum := uint8(white-1), 0
			for _, offset := range disc {
				v := f.smooth.pixel(at.Add(offset))
				level, sum = min(level, v), sum+int(v)
			}
			if float64(level) < darkest*255 || f.smooth.pixel(at) >= white {
				continue
			}
			around, wrist := f.surroundings(at, &ring)
			if around < darker*float64(level) {
				f.ends = append(f.ends, limbEnd{pointOf(at), radius, wrist, float64(sum) / float64(len(disc)), float64(level) - around})
			}
		}
	}
}

// armWidth is how many samples of a ring an arm may cover.
const armWidth = 3

// brightOnTwoSides is a quick test that rules most places out: it reports whether
// two samples of a ring reach a level, and lie too far apart to be one arm.
func (f *limbFinder) brightOnTwoSides(centre image.Point, ring *[len(compass)]image.Point, level float64) bool {
	var bright int
	for i := 0; i < len(ring); i += armWidth {
		if float64(f.smooth.pixel(centre.Add(ring[i]))) >= level {
			bright++
		}
	}
	return bright > 1
}

// compass is twelve unit directions, evenly spaced.
var compass = func() (directions [12]Point) {
	for i := range directions {
		sin, cos := math.Sincos(2 * math.Pi * float64(i) / float64(len(directions)))
		directions[i] = Point{cos, sin}
	}
	return directions
}()

// surroundings leaves out of a ring the arc that is most likely an arm. It
// returns the brightest level of the rest, and the direction of that arc.
func (f *limbFinder) surroundings(centre image.Point, ring *[len(compass)]image.Point) (level float64, arm Point) {
	const n = len(ring)
	var levels [2 * n]uint8
	for i, offset := range ring {
		levels[i] = f.smooth.pixel(centre.Add(offset))
		levels[i+n] = levels[i]
	}
	least, first := uint8(255), 0
	for i := range n {
		if brightest := slices.Max(levels[i+armWidth : i+n]); brightest < least {
			least, first = brightest, i
		}
	}
	return float64(least), compass[(first+armWidth/2)%n]
}
