package confirm

import (
	"veind/model/kernel"
	"veind/vein"
)

// Warp says where each part of a template lies in the probe.
type Warp struct {
	down, across grid // in pixels of a pattern
}

// At returns how far down and across the probe shows a pixel of the template's pattern.
func (w *Warp) At(row, col int) (down, across float32) {
	cell := row/2*cols + col/2
	return w.down[cell], w.across[cell]
}

// setAffine sets the warp to a strain about the middle, and a shift.
func (w *Warp) setAffine(s strain, down, across int) {
	const step = strainStep / blockSide // pixels for each cell from the middle
	for row := range rows {
		y, x := step*(float32(row)-(rows-1)/2.), float32(-step*(cols-1)/2.)
		ramp(w.down.row(row), float32(down)+float32(s[0])*y+float32(s[1])*x, float32(s[1])*step)
		ramp(w.across.row(row), float32(across)+float32(s[2])*y+float32(s[3])*x, float32(s[3])*step)
	}
}

func ramp(row *[cols]float32, value, step float32) {
	for col := range row {
		row[col] = value
		value += step
	}
}

// correlate returns the product of g and the warped probe, which it leaves in a.warped.
func (a *aligner) correlate(g *grid) float32 {
	for row := range rows {
		warped, down, across := a.warped.row(row), a.warp.down.row(row), a.warp.across.row(row)
		top, left := float32(2*row+reach), float32(reach)
		for col := range warped {
			var value float32
			if y, x := top+down[col], left+across[col]; y >= 0 && x >= 0 && y < wideRows-1 && x < wideCols-1 {
				value = sample(a.probe[:], wideCols, y, x)
			}
			warped[col], left = value, left+2
		}
	}
	return kernel.Dot(a.warped[:], g[:])
}

// A bent wrist moves the skin by more than an affine map can follow.
const (
	// bendBlur, in cells, is the size of the parts that move together.
	bendBlur = 6
	// bendRate is pixels of movement for each unit of the correlation's gradient, in each of bendSteps.
	bendRate, bendSteps = 6, 7
	// bendCost is what bending must add to the fit: more than it adds for nearly any stranger.
	bendCost = 0.6
	// Bending is tried between these affine fits. Most strangers stay below the first,
	// and a hand above the second passes any threshold as it is.
	leastToBend, mostToBend = 1.4, 4.5
)

var stiffening = newBlur(bendBlur)

// bend lets the warp curve smoothly, by gradient ascent from a correlation, and returns the new one.
// The steps gain less and less, so it gives up once the last gain, kept up, would not add what is needed.
func (a *aligner) bend(g *grid, correlation, needed float32) float32 {
	goal := correlation + needed
	for left := bendSteps - 1; left >= 0; left-- {
		a.pull(&a.warp.down, g, cols)
		a.pull(&a.warp.across, g, 1)
		before := correlation
		if correlation = a.correlate(g); correlation+float32(left)*(correlation-before) < goal {
			break
		}
	}
	return correlation
}

// pull moves the warp along one axis, on which neighbouring cells are next apart.
func (a *aligner) pull(offsets, g *grid, next int) {
	clear(a.force[:])
	for i := cols; i < cells-cols; i++ {
		a.force[i] = a.warped[i] * (g[i-next] - g[i+next])
	}
	stiffening.apply(a.force[:], a.force[:])
	kernel.AddScaled(offsets[:], bendRate, a.force[:])
}

// sample interpolates an image between the four pixels round (y, x), which must lie inside it.
func sample(image []float32, stride int, y, x float32) float32 {
	row, col := int(y), int(x)
	y, x = y-float32(row), x-float32(col)
	p := image[row*stride+col:][:stride+2]
	top, bottom := p[0]+x*(p[1]-p[0]), p[stride]+x*(p[stride+1]-p[stride])
	return top + y*(bottom-top)
}

// Blend moves each pixel of into, the template's pattern, a share of the way to
// the probe's pattern. A pixel that either does not show stays as it is.
func (w *Warp) Blend(into, probe *vein.Pattern, share float32) {
	const stride = vein.PatternCols
	for i, own := range into {
		down, across := w.At(i/stride, i%stride)
		y, x := float32(i/stride)+down, float32(i%stride)+across
		if own == 0 || y < 0 || x < 0 || y >= vein.PatternRows-1 || x >= vein.PatternCols-1 {
			continue
		}
		if p := probe[int(y)*stride+int(x):]; p[0] != 0 && p[1] != 0 && p[stride] != 0 && p[stride+1] != 0 {
			into[i] += share * (sample(probe[:], stride, y, x) - own)
		}
	}
}
