package pipeline

import (
	"cmp"
	"image"
	"slices"

	"gocv.io/x/gocv"
)

const (
	// smallestHand is the least share of the frame that a hand covers.
	smallestHand = 0.015
	// mostShapes is how many bright shapes are examined: a dark bracelet and a
	// cuff can part a hand from an arm and a sleeve that are both larger.
	mostShapes = 3
	// faintestHand is the least step from background to hand, in grey levels.
	faintestHand = 8
)

// light is the typical grey level of a frame's background and of its subject.
type light struct{ background, subject float64 }

// edge is the level at which the subject is taken to end. It is a share of the
// subject's own level, so that exposure and background do not move the outline,
// unless the background is nearly that bright.
func (l light) edge() float64 {
	return max(0.4*l.subject, l.background+0.2*(l.subject-l.background))
}

// segmenter finds the outlines of the bright shapes in a small frame.
type segmenter struct {
	sketch canvas[uint8] // the frame after the median filter
	bright canvas[uint8]
	light  light

	rough, fine outline
	shapes      [mostShapes]outline
}

func (s *segmenter) close() {
	s.sketch.close()
	s.bright.close()
}

// segment returns the largest shapes first. They last until the next call.
func (s *segmenter) segment(frame gocv.Mat) []outline {
	s.sketch.resize(sizeOf(frame))
	s.bright.resize(s.sketch.size)
	gocv.MedianBlur(frame, &s.sketch.mat, 3)
	s.light = measureLight(s.sketch.pix)
	if s.light.subject-s.light.background < faintestHand {
		return nil
	}
	gocv.InRangeWithScalar(s.sketch.mat, gocv.Scalar{Val1: s.light.edge()}, gocv.Scalar{Val1: 255}, &s.bright.mat)
	contours := gocv.FindContours(s.bright.mat, gocv.RetrievalExternal, gocv.ChainApproxSimple)
	defer contours.Close()

	type shape struct {
		contour gocv.PointVector
		area    float64
	}
	var large []shape
	for i := range contours.Size() {
		contour := contours.At(i)
		if area := gocv.ContourArea(contour); area >= smallestHand*float64(len(s.sketch.pix)) {
			large = append(large, shape{contour, area})
		}
	}
	slices.SortStableFunc(large, func(a, b shape) int { return cmp.Compare(b.area, a.area) })
	large = large[:min(len(large), mostShapes)]
	for i, shape := range large {
		s.shapes[i] = s.refine(s.shapes[i][:0], shape.contour.ToPoints())
	}
	return s.shapes[:len(large)]
}

// refine appends to into the outline that a contour of whole pixels stands for.
func (s *segmenter) refine(into outline, contour []image.Point) outline {
	const spacing = 1.5 // pixels between the outline's points
	s.rough = s.rough[:0]
	for _, p := range contour {
		s.rough = append(s.rough, Point{float64(p.X), float64(p.Y)})
	}
	n := int(s.rough.perimeter() / spacing)
	s.fine = s.rough.resample(s.fine[:0], n)
	s.rough = s.rough[:0]
	edge := s.light.edge()
	for i, p := range s.fine {
		before, after := s.fine.at(i-1), s.fine.at(i+1)
		if tangent := after.sub(before); tangent != (Point{}) {
			// The edge lies within a pixel outside the contour.
			outward := tangent.unit().clockwise()
			inner, outer := s.sketch.at(p), s.sketch.at(p.add(outward))
			if inner > outer {
				p = p.add(outward.times(max(-0.5, min((inner-edge)/(inner-outer), 1))))
			}
		}
		s.rough = append(s.rough, p)
	}
	return s.rough.resample(into, n)
}

// measureLight splits the grey levels in two by Otsu's method, and takes the
// median of each part.
func measureLight(pix []uint8) light {
	const stride = 13 // pixels; a prime, so that it does not keep to a few columns
	var histogram [256]float64
	var count, sum float64
	for i := 0; i < len(pix); i += stride {
		histogram[pix[i]]++
	}
	for level, n := range histogram {
		count, sum = count+n, sum+n*float64(level)
	}
	var split int
	var best, below, sumBelow float64
	for level, n := range histogram {
		below, sumBelow = below+n, sumBelow+n*float64(level)
		gap := sumBelow/below - (sum-sumBelow)/(count-below)
		if between := below * (count - below) * gap * gap; between > best {
			best, split = between, level+1
		}
	}
	if split == 0 {
		return light{sum / count, sum / count}
	}
	return light{median(histogram[:split]), float64(split) + median(histogram[split:])}
}

// median is the middle level of a histogram.
func median(histogram []float64) float64 {
	var rest float64
	for _, n := range histogram {
		rest += n / 2
	}
	for level, n := range histogram {
		if rest -= n; rest <= 0 {
			return float64(level)
		}
	}
	return 0
}
