package dirt

import (
	"image"
	"math"
	"slices"

	"veind/internal/sys/raster"
	"veind/vein"
)

// A View is the fine detail of the skin in one frame, where it lay on the sensor.
// It shows someone's veins, so it is never stored.
type View struct {
	sensor  sensor
	hand    string
	corners [4]vein.Point
	// detail is how much darker than the skin around it each cell is, and
	// smooth is the same with less noise. Both are unknown off the skin.
	detail, smooth packedGrid
}

// NewView returns the view of a frame of that quality, or nil if it shows no hand
// of a size that can be mapped. Hand tells one hand from another, and is empty if unknown.
func NewView(frame vein.Frame, quality vein.Quality, hand string) *View {
	const (
		margin    = 1.35 // times the pattern's size, to cover where the next hand may lie
		leastSide = 16   // cells
	)
	v := &View{sensor: sensorOf(frame), hand: hand, corners: quality.Corners}
	outline := v.outline(margin)
	area := outline.bounds().Intersect(v.sensor.cells())
	if min(area.Dx(), area.Dy()) < leastSide || area.Dx()*area.Dy() > maxCells/4 || max(frame.Width, frame.Height) > math.MaxUint16 {
		return nil
	}
	detail := darkness(frame, area)
	removeShading(detail, skinIn(detail, outline))
	v.setDetail(&detail, new(grid))
	return v
}

func (v *View) setDetail(detail, scratch *grid) {
	detail.smooth(scratch)
	v.detail, v.smooth = detail.packed(), scratch.packed()
}

// kept returns the view without smooth, which is half its memory. Only whole and subtractFrom take such a view.
func (v *View) kept() *View {
	kept := *v
	kept.smooth = packedGrid{}
	return &kept
}

// whole undoes kept.
func (v *View) whole(detail, scratch *grid) *View {
	if v.smooth.cells != nil {
		return v
	}
	whole := *v
	v.detail.unpack(detail)
	detail.smooth(scratch)
	whole.smooth = scratch.packed()
	return &whole
}

// HandName names an enrolled hand for NewView.
func HandName(person, label string) string { return person + "/" + label }

// skinIn returns 1 for each cell inside the outline that is about as bright as
// most of them, and 0 for the rest.
func skinIn(dark grid, outline quad) raster.Grid {
	const (
		blur   = 2.5 // cells; so that a black speck does not pass for a gap in the skin
		within = 0.7 // of darkness: from half to twice the usual level
		stride = 37  // cells between samples; a prime, so that they do not keep to a few columns
	)
	skin, coarse := raster.New(dark.Width, dark.Height), dark.Blurred(blur)
	var samples []float32
	for y := range skin.Height {
		left, right := outline.span(dark.area.Min.Y + y)
		for x := max(left, dark.area.Min.X); x < min(right, dark.area.Max.X); x++ {
			i := dark.index(x, dark.area.Min.Y+y)
			skin.Pix[i] = 1
			if i%stride == 0 {
				samples = append(samples, coarse.Pix[i])
			}
		}
	}
	slices.Sort(samples)
	for i, value := range coarse.Pix {
		if len(samples) == 0 || abs(value-samples[len(samples)/3]) > within {
			skin.Pix[i] = 0
		}
	}
	return skin
}

// removeShading subtracts the local mean of the skin, and leaves the cells near its edge unknown.
// It overwrites skin.
func removeShading(dark grid, skin raster.Grid) {
	const (
		blur    = 5     // cells; wider than a speck
		outlier = 0.025 // of darkness; what stands out this much has half a say in the mean
		inside  = 0.7   // the least share of skin round a cell that is clear of the hand's edge
	)
	around := skin.Blurred(blur)
	mean := raster.New(skin.Width, skin.Height)
	localMean(mean, dark.Grid, skin, around, blur)
	// The mean is taken again without specks and veins, or it would hold a part of them.
	weight := skin
	for i, value := range dark.Pix {
		off := (value - mean.Pix[i]) / outlier
		weight.Pix[i] /= 1 + off*off*off*off
	}
	total := weight.Blurred(blur)
	for range 2 { // the second round takes out the hand's curvature
		localMean(mean, dark.Grid, weight, total, blur)
		for i, value := range mean.Pix {
			dark.Pix[i] -= value
		}
	}
	for i, share := range around.Pix {
		if share < inside {
			dark.Pix[i] = unknown
		}
	}
}

// localMean sets mean to the weighted mean round each cell. Total is the weights under the same blur.
func localMean(mean, values, weights, total raster.Grid, blur float64) {
	for i, weight := range weights.Pix {
		mean.Pix[i] = weight * values.Pix[i]
	}
	mean.Blur(blur)
	for i, weight := range total.Pix {
		mean.Pix[i] /= weight + 1e-9
	}
}

// apartFrom reports whether the views are known to be of two hands, or of one in two places.
func (v *View) apartFrom(other *View) bool {
	const leastMove = 0.08 // of the pattern's width: about two veins
	if v.hand != other.hand && v.hand != "" && other.hand != "" {
		return true
	}
	// Veins run along the hand, so only a move across it counts, at both ends.
	acrossX, acrossY := v.corners[1].X-v.corners[0].X, v.corners[1].Y-v.corners[0].Y
	move := func(a, b int) float64 {
		x := other.corners[a].X + other.corners[b].X - v.corners[a].X - v.corners[b].X
		y := other.corners[a].Y + other.corners[b].Y - v.corners[a].Y - v.corners[b].Y
		return (x*acrossX + y*acrossY) / 2 / (acrossX*acrossX + acrossY*acrossY)
	}
	knuckles, wrist := move(0, 1), move(2, 3)
	return min(knuckles, wrist) > leastMove || max(knuckles, wrist) < -leastMove
}

// unlike reports whether views that may be of two hands correlate as little as two people's do.
func (v *View) unlike(other *View) bool {
	const mostAlike = 0.25
	return (v.hand == "" || v.hand != other.hand) && v.correlation(other) < mostAlike
}

// correlation is 1 for views that have no skin in the same place, as nothing shows them to differ.
func (v *View) correlation(other *View) float32 {
	const (
		stride  = 3    // cells; the views are smooth
		outlier = 0.06 // of darkness; or a cuff would outweigh the veins
		tiny    = 1e-9
	)
	var both, ofA, ofB float32
	area := v.smooth.area.Intersect(other.smooth.area)
	for y := area.Min.Y; y < area.Max.Y; y += stride {
		for x := area.Min.X; x < area.Max.X; x += stride {
			if a, b := v.smooth.at(x, y), other.smooth.at(x, y); known(a * b) {
				a, b = raster.Clamp(a, -outlier, outlier), raster.Clamp(b, -outlier, outlier)
				both, ofA, ofB = both+a*b, ofA+a*a, ofB+b*b
			}
		}
	}
	return (both + tiny) / (float32(math.Sqrt(float64(ofA*ofB))) + tiny)
}

// quad is a convex outline, in cells.
type quad [4]vein.Point

// outline returns the view's corners, moved apart by a factor.
func (v *View) outline(factor float64) (q quad) {
	var centre vein.Point
	for _, c := range v.corners {
		centre.X, centre.Y = centre.X+c.X/4, centre.Y+c.Y/4
	}
	cell := float64(v.sensor.cell())
	for i, c := range v.corners {
		q[i] = vein.Point{X: (centre.X + factor*(c.X-centre.X)) / cell, Y: (centre.Y + factor*(c.Y-centre.Y)) / cell}
	}
	return q
}

func (q quad) bounds() (r image.Rectangle) {
	for _, c := range q {
		r = r.Union(image.Rect(int(c.X), int(c.Y), int(c.X)+1, int(c.Y)+1))
	}
	return r
}

// span returns the columns of row y that lie inside, from left up to right.
func (q quad) span(y int) (left, right int) {
	left, right = math.MaxInt32, math.MinInt32
	for i, a := range q {
		b := q[(i+1)%len(q)]
		if along := (float64(y) - a.Y) / (b.Y - a.Y); along >= 0 && along <= 1 {
			x := int(a.X + along*(b.X-a.X))
			left, right = min(left, x), max(right, x+1)
		}
	}
	return left, right
}

func abs(x float32) float32 { return math.Float32frombits(math.Float32bits(x) &^ (1 << 31)) }
