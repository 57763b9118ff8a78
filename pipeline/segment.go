package pipeline

import (
	"cmp"
	"image"
	"math"
	"slices"

	"gocv.io/x/gocv"
)

const (
	// smallestHand is the least share of the frame that a hand covers.
	smallestHand = 0.015
	// smallestPart is the least that a hand can be of the largest shape.
	smallestPart = 0.3
	// mostShapes is how many bright shapes are examined: a dark bracelet and a
	// cuff can part a hand from an arm and a sleeve that are both larger.
	mostShapes = 3
	// scanEvery is the distance between the rows in which shapes are looked for.
	scanEvery = 8
	// outlineSpacing is the distance between the points of an outline, in pixels.
	outlineSpacing = 1.5
)

// segmenter finds the outlines of the bright shapes in a small frame. It
// traces them itself: OpenCV's contours keep to whole pixels, and start threads.
type segmenter struct {
	thumbnail canvas[uint8] // the frame after the median filter
	light     light

	traced []bool // for each pixel of the scanned rows, whether its left side is on a known outline
	steps  []step // of the last walk
	path   outline
	points outline // holds all of shapes
	shapes []outline
}

func (s *segmenter) close() { s.thumbnail.close() }

// load filters a frame and measures its light.
func (s *segmenter) load(frame gocv.Mat) {
	s.thumbnail.resize(sizeOf(frame))
	gocv.MedianBlur(frame, &s.thumbnail.mat, 3)
	s.light = measureLight(s.thumbnail.pix)
}

// outlines returns the shapes that are brighter than a share of the subject's
// level, the largest first. They last until the next call.
func (s *segmenter) outlines(share float64) []outline {
	if !s.light.hasSubject() {
		return nil
	}
	return largest(s.shapesAbove(s.light.edge(share)))
}

// largest keeps the few shapes that may be the subject, of shapes sorted by size.
func largest(shapes []outline) []outline {
	kept := min(len(shapes), mostShapes)
	for kept > 1 && shapes[kept-1].area() < smallestPart*shapes[0].area() {
		kept--
	}
	return shapes[:kept]
}

// shapesAbove returns all shapes that are brighter than a level and large
// enough for a hand, the largest first. They last until the next call.
func (s *segmenter) shapesAbove(edge float64) []outline {
	s.points, s.shapes = s.points[:0], s.shapes[:0]
	size := s.thumbnail.size
	n := (size.Y/scanEvery + 1) * size.X
	s.traced = slices.Grow(s.traced[:0], n)[:n]
	clear(s.traced)
	dark := int(math.Floor(edge)) // whole numbers compare more quickly
	smallest := smallestHand * float64(len(s.thumbnail.pix))
	for y := 0; y < size.Y; y += scanEvery {
		wasBright := false
		for x, level := range s.thumbnail.pix[y*size.X:][:size.X] {
			bright := int(level) > dark
			if bright && !wasBright && !s.traced[y/scanEvery*size.X+x] {
				// The path strays from the steps by less than a pixel, so most specks and holes need none.
				if area := s.walk(image.Pt(x, y), dark); float64(area+len(s.steps)) >= smallest {
					s.keepIfLarge(edge, smallest)
				}
			}
			wasBright = bright
		}
	}
	slices.SortStableFunc(s.shapes, func(a, b outline) int { return cmp.Compare(b.area(), a.area()) })
	return s.shapes
}

// keepIfLarge adds the last walk to the shapes. Its path has a point wherever the
// level crosses the edge between two pixels. A hole's area is negative.
func (s *segmenter) keepIfLarge(edge, smallest float64) {
	s.path = s.path[:0]
	for _, step := range s.steps {
		at := pointOf(step.pixel)
		if inner, outer := s.level(step.pixel), s.level(step.pixel.Add(step.out)); outer >= 0 {
			at = at.add(pointOf(step.out).times((float64(inner) - edge) / float64(inner-outer)))
		}
		s.path = append(s.path, at)
	}
	if s.path.area() >= smallest {
		first := len(s.points)
		s.points = s.path.resample(s.points, int(s.path.perimeter()/outlineSpacing))
		s.shapes = append(s.shapes, s.points[first:])
	}
}

// step is a bright pixel on a boundary, and the way to its dark neighbour.
type step struct{ pixel, out image.Point }

// walk goes once round the boundary that runs along the left side of a pixel
// brighter than dark. It returns the number of pixels inside, negative for a hole.
func (s *segmenter) walk(start image.Point, dark int) (area int) {
	left, steps := image.Pt(-1, 0), s.steps[:0]
	for p, out := start, left; ; {
		if out == left && p.Y%scanEvery == 0 {
			s.traced[p.Y/scanEvery*s.thumbnail.size.X+p.X] = true
		}
		steps = append(steps, step{p, out})
		area += out.X*p.X + max(out.X, 0)

		forward := image.Pt(out.Y, -out.X)
		switch ahead := p.Add(forward); {
		case s.level(ahead) <= dark:
			out = forward
		case s.level(ahead.Add(out)) <= dark:
			p = ahead
		default:
			p, out = ahead.Add(out), forward.Mul(-1)
		}
		if p == start && out == left {
			s.steps = steps
			return area
		}
	}
}

// level is that of a pixel of the thumbnail, or -1 outside it.
func (s *segmenter) level(p image.Point) int {
	if size := s.thumbnail.size; uint(p.X) < uint(size.X) && uint(p.Y) < uint(size.Y) {
		return int(s.thumbnail.pix[p.Y*size.X+p.X])
	}
	return -1
}
