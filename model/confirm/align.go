package confirm

import (
	"math"
	"slices"

	"veind/model/kernel"
)

// A template is cut into blocks, each of which an affine map moves as a whole.
const (
	blockSide = 8 // cells
	blockRows = rows / blockSide
	blockCols = cols / blockSide
	blocks    = blockRows * blockCols
)

// How far the two patterns may be out of line, in pixels.
const (
	maxShift = 8 // of the whole
	maxSlip  = 4 // of a block, beyond that
	reach    = maxShift + maxSlip
	span     = 2 * reach // the number of places tried for a block, along each axis
)

// The probe at the pattern's full size, with a border of reach.
const (
	wideRows = 2*rows + span
	wideCols = 2*cols + span
)

// strain is an affine map less its shift, in steps: how far a block moves down
// for each block that it lies down and across, and then how far it moves across.
type strain [4]int

const (
	// strainStep is pixels of slip for each block from the middle: 3.75%, or 2°.
	strainStep = 0.6
	// strainCost is what the first step must add to the fit. Without a cost,
	// the search would raise strangers' scores too.
	strainCost = 0.05
)

// aligner finds how well a template fits the probe under the best map between them.
type aligner struct {
	// The probe's two grids, enlarged.
	plain, probe [wideRows * wideCols]float32
	// fits holds each block's correlation with the probe at each place. Its last row only pads.
	fits [blocks][(span + 1) * span]float32
	// sums holds the whole template's correlation at each shift, under the last strain tried, plus lifts.
	sums shifts

	warp          Warp
	warped, force grid
}

// shifts has a value for each shift, in rows as long as those of a block's fits.
type shifts [2 * maxShift * span]float32

// lift exceeds any fit. Added to the sums that stand for a shift, and not to those that
// fill up a row, it gives the best shift the largest magnitude, which a kernel finds.
const lift = 256

var lifts = func() (s shifts) {
	for i := range s {
		if i%span < 2*maxShift {
			s[i] = lift
		}
	}
	return s
}()

var enlarging = newSeparable(size{rows, cols}, size{wideRows, wideCols}, doubling(reach), doubling(reach))

func (a *aligner) setProbe(d *Detail) {
	enlarging.apply(a.plain[:], d.plain[:])
	enlarging.apply(a.probe[:], d.value[:])
}

// fit sets the warp, and returns the correlation under it times scale, less the cost of the strain.
func (a *aligner) fit(d *Detail, scale float32, mayBend bool) float32 {
	g := &d.value
	a.correlateBlocks(&d.plain)
	best := a.bestStrain(scale)
	a.fitUnder(best, scale)
	down, across := a.bestShift()
	a.warp.setAffine(best, down, across)
	correlation := a.correlate(g)
	fit := scale*correlation - best.cost()
	if !mayBend || fit < leastToBend || fit > mostToBend {
		return fit
	}
	return max(fit, scale*a.bend(g, correlation, bendCost/scale)-best.cost()-bendCost)
}

// bestShift returns where sums is largest.
func (a *aligner) bestShift() (down, across int) {
	best := max(slices.Index(a.sums[:], kernel.MaxAbs(a.sums[:])), 0)
	return best/span - maxShift, best%span - maxShift
}

// bestStrain climbs from no strain to the best, a step at a time.
func (a *aligner) bestStrain(scale float32) strain {
	var best, before strain
	most := a.fitUnder(best, scale)
	for climbing := true; climbing; {
		from := best
		for move := range 2 * len(from) {
			next := from
			if next[move/2] += move%2*2 - 1; next == before {
				continue
			}
			if fit := a.fitUnder(next, scale); fit > most {
				best, most = next, fit
			}
		}
		before, climbing = from, best != from
	}
	return best
}

func (a *aligner) correlateBlocks(g *grid) {
	var weights [blockSide * blockSide]float32
	var tile [tileSide][tileSide]float32
	for block := range blocks {
		top, left := block/blockCols*blockSide, block%blockCols*blockSide
		for row := range blockSide {
			copy(weights[row*blockSide:], g[(top+row)*cols+left:][:blockSide])
		}
		for y := 0; y < span; y += tileSide {
			for x := 0; x < span; x += tileSide {
				kernel.Correlate(&tile, weights[:], blockSide, a.plain[(2*top+y)*wideCols+2*left+x:], wideCols, 2)
				for row := range tile {
					*(*[tileSide]float32)(a.fits[block][(y+row)*span+x:]) = tile[row]
				}
			}
		}
	}
}

// fitUnder returns the correlation at the best shift under a strain, less its cost.
func (a *aligner) fitUnder(s strain, scale float32) float32 {
	a.sums = lifts
	for block := range blocks {
		y, x := 2*(block/blockCols)-(blockRows-1), 2*(block%blockCols)-(blockCols-1) // half blocks from the middle
		down, across := slip(s[0]*y+s[1]*x), slip(s[2]*y+s[3]*x)
		if max(down, -down, across, -across) > maxSlip {
			return -math.MaxFloat32
		}
		kernel.AddScaled(a.sums[:], scale, a.fits[block][(maxSlip+down)*span+maxSlip+across:])
	}
	return kernel.MaxAbs(a.sums[:]) - lift - s.cost()
}

// slip is the whole pixels that so many steps of strain move a place half a block from the middle.
func slip(steps int) int { return int(math.RoundToEven(strainStep * (float64(steps) / 2))) }

// cost grows with the square of a small strain, and only in step with a large
// one, so that a sharply bent wrist can still be followed.
func (s strain) cost() float32 {
	steps := sqrt(float32(s[0]*s[0] + s[1]*s[1] + s[2]*s[2] + s[3]*s[3]))
	return strainCost * steps * min(steps, 2)
}

// peak returns the largest of most and the values. It is several times quicker than max, which looks for NaN.
func peak(most float32, values []float32) float32 {
	for _, value := range values {
		if value > most {
			most = value
		}
	}
	return most
}
