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
		y := step * (float32(row) - (rows-1)/2.)
		for col := range cols {
			x := step * (float32(col) - (cols-1)/2.)
			w.down[row*cols+col] = float32(down) + float32(s[0])*y + float32(s[1])*x
			w.across[row*cols+col] = float32(across) + float32(s[2])*y + float32(s[3])*x
		}
	}
}

// correlate returns the product of g and the warped probe, which it leaves in a.warped.
func (a *aligner) correlate(g *grid) float32 {
	for row := range rows {
		for col := range cols {
			i := row*cols + col
			y, x := float32(2*row+reach)+a.warp.down[i], float32(2*col+reach)+a.warp.across[i]
			a.warped[i] = 0
			if y >= 0 && x >= 0 && y < wideRows-1 && x < wideCols-1 {
				a.warped[i] = sample(a.probe[:], wideCols, y, x)
			}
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

// bend lets the warp curve smoothly, by gradient ascent, and returns the new correlation.
func (a *aligner) bend(g *grid) (correlation float32) {
	for range bendSteps {
		a.pull(&a.warp.down, g, cols)
		a.pull(&a.warp.across, g, 1)
		correlation = a.correlate(g)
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
	upper, lower := (*[2]float32)(image[row*stride+col:]), (*[2]float32)(image[(row+1)*stride+col:])
	top, bottom := upper[0]+x*(upper[1]-upper[0]), lower[0]+x*(lower[1]-lower[0])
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
