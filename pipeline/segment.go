package pipeline

import (
	"cmp"
	"image"
	"math"
	"slices"

	"gocv.io/x/gocv"

	"veind/internal/vein"
)

const (
	// smallestHand is the least share of the frame that a hand covers.
	smallestHand = 0.015
	// mostShapes is how many bright shapes are examined: a dark bracelet and a
	// cuff can part a hand from an arm and a sleeve that are both larger.
	mostShapes = 3
	// smallestPart is the least that a hand can be of the largest shape.
	smallestPart = 0.3
)

// light is the grey levels of a frame.
type light struct {
	background, subject float64 // the typical level of each
	uneven              float64 // from the background's median to its 70th percentile
}

// edge is the level at which the subject is taken to end. It is a share of the
// subject's own level, so that neither exposure nor background moves the
// outline, unless parts of the background are that bright.
func (l light) edge(share float64) float64 {
	step := l.subject - l.background
	headroom := max(0.1*step, min(5*l.uneven, step/2))
	return max(share*l.subject, l.background+headroom)
}

// hasSubject reports whether anything stands out from the background's own unevenness.
func (l light) hasSubject() bool {
	const (
		faintest   = 8 // grey levels
		overUneven = 7 // the two halves of mere noise lie about 4.5 times that apart
	)
	return l.subject-l.background >= max(faintest, overUneven*l.uneven)
}

// withoutHand is the quality of a frame in which no hand was found.
func (l light) withoutHand() vein.Quality {
	const glare = 240 // grey levels; no hand could be told from such a background
	if l.background >= glare {
		return vein.Quality{Verdict: vein.TooBright, Brightness: l.subject / 255}
	}
	return vein.Quality{Verdict: vein.NoHand}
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

// load filters a frame and measures its light.
func (s *segmenter) load(frame gocv.Mat) {
	s.sketch.resize(sizeOf(frame))
	s.bright.resize(s.sketch.size)
	gocv.MedianBlur(frame, &s.sketch.mat, 3)
	s.light = measureLight(s.sketch.pix)
}

// outlines returns the shapes that are brighter than a share of the subject's
// level, the largest first. They last until the next call.
func (s *segmenter) outlines(share float64) []outline {
	if !s.light.hasSubject() {
		return nil
	}
	edge := s.light.edge(share)
	gocv.InRangeWithScalar(s.sketch.mat, gocv.Scalar{Val1: math.Ceil(edge)}, gocv.Scalar{Val1: 255}, &s.bright.mat)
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
	for len(large) > 0 && large[len(large)-1].area < smallestPart*large[0].area {
		large = large[:len(large)-1]
	}
	for i, shape := range large {
		s.shapes[i] = s.refine(s.shapes[i][:0], shape.contour.ToPoints(), edge)
	}
	return s.shapes[:len(large)]
}

// refine appends to into the outline that a contour of whole pixels stands for.
func (s *segmenter) refine(into outline, contour []image.Point, edge float64) outline {
	const spacing = 1.5 // pixels between the outline's points
	s.rough = s.rough[:0]
	for _, p := range contour {
		s.rough = append(s.rough, Point{float64(p.X), float64(p.Y)})
	}
	n := int(s.rough.perimeter() / spacing)
	s.fine = s.rough.resample(s.fine[:0], n)
	s.rough = s.rough[:0]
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
		return light{background: sum / count, subject: sum / count}
	}
	dark, bright := histogram[:split], histogram[split:]
	background := quantile(dark, 0.5)
	return light{background, float64(split) + quantile(bright, 0.5), quantile(dark, 0.7) - background}
}

// quantile is the level below which the given share of a histogram lies.
func quantile(histogram []float64, share float64) float64 {
	var rest float64
	for _, n := range histogram {
		rest += n * share
	}
	for level, n := range histogram {
		if rest -= n; rest <= 0 {
			return float64(level)
		}
	}
	return 0
}
