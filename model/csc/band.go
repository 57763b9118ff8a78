package csc

import (
	"math"
	"sync"
	"sync/atomic"

	"golang.org/x/sys/cpu"

	"veind/model/kernel"
)

const (
	// stepsPerSweep splits the layers by whether row and column are odd.
	stepsPerSweep = 4
	// passesPerStep is the descent after each screening, and lastPasses that after the
	// last. With more or fewer, a pursuit takes longer to come within 1% of the optimum.
	passesPerStep, lastPasses = 2, 4
	// coarseSteps is how many steps, at the start, screen at half the height and so at half the
	// cost. Their filters fit nearly as well, and later steps make up the difference.
	coarseSteps = 6
	// span is the number of needle columns that two Screens cover, one taking
	// the even and one the odd.
	span = 2 * kernel.Lanes
)

// band is Side or more consecutive rows of needles. Bands that are not
// neighbours share no pixel, so they can be worked on at once.
type band struct {
	top, rows int
	// atoms are the non-zero coefficients and, during a step, the nominated.
	atoms []kernel.Atom
	// spare is the memory in which the next step lists its atoms.
	spare []kernel.Atom
	// halved is the residual under the band with each two rows added up, for a coarse screening.
	halved []float32
	// pixels is the residual under the band, or halved, rounded for screening.
	pixels []uint8
	// peaks holds the last screening of each row, in so many spans.
	peaks []kernel.Peaks
	spans int
	// steps counts the steps done in this run, and busy is held during one.
	steps atomic.Int64
	busy  sync.Mutex
	_     cpu.CacheLinePad
}

func newBands(rows, cols, stride int) []band {
	bands := make([]band, rows/Side)
	for i := range bands {
		b := &bands[i]
		b.top = rows * i / len(bands)
		b.rows = rows*(i+1)/len(bands) - b.top
		b.spans = (cols + span - 1) / span
		b.atoms, b.spare = make([]kernel.Atom, 0, b.rows*cols/2), make([]kernel.Atom, 0, b.rows*cols/2)
		b.halved = make([]float32, (b.rows+margin)/2*stride)
		b.pixels = make([]uint8, (b.rows+margin)*stride+kernel.ScreenWidth)
		b.peaks = make([]kernel.Peaks, b.rows*b.spans)
	}
	return bands
}

// tag packs an atom's row within its band, its column and its filter. Tags sort
// in that order.
func tag(row, col, filter int) int32 { return int32(row<<24 | col<<8 | filter) }

func untag(tag int32) (row, col, filter int) {
	return int(tag >> 24), int(uint16(tag >> 8)), int(uint8(tag))
}

// peak returns where the screening of a needle is kept.
func (b *band) peak(row, col int) (peaks *kernel.Peaks, lane uint) {
	return &b.peaks[row*b.spans+int(uint(col)/span)], uint(col) % span / 2
}

// step screens 16 layers of a band, and descends.
func (p *Pursuit) step(b *band, step int) {
	// Each step takes the needles farthest from those of the step before.
	firstRow, firstCol := (b.top+step)%2, (step+step/2)%2
	lambda := p.lambdaAt(step)
	unit := p.screen(b, firstRow, firstCol, step < coarseSteps && p.dict.coarse != nil)
	for i := range b.atoms {
		row, col, filter := untag(b.atoms[i].Tag)
		if peaks, lane := b.peak(row, col); (row^firstRow|col^firstCol)&1 == 0 && int(peaks.Filter[lane]) == filter {
			peaks.Score[lane] = 0 // this needle already has the filter as an atom
		}
	}
	// The nominated go first, so that they get what λ's fall has freed before an older,
	// worse filter takes it. That halves the descent that is needed.
	older := b.atoms
	b.atoms, b.spare = b.spare[:0], older
	p.nominate(b, firstRow, firstCol, int16(min(unit*lambda*choosiness(step), math.MaxInt16)))
	b.atoms = append(b.atoms, older...)
	p.descend(b, lambda, 1) // most of the nominated stay at zero, and are dropped here
	if step < p.sweeps*stepsPerSweep-1 {
		p.descend(b, lambda, passesPerStep-1)
	} else {
		p.descend(b, lambda, lastPasses-1)
	}
}

// screen finds the best filter for every second needle of every second row, and
// returns the score that stands for a correlation of one.
func (p *Pursuit) screen(b *band, firstRow, firstCol int, coarse bool) (unit float32) {
	stride := p.field.Stride
	needleRows := (b.rows - firstRow + 1) / 2
	image := p.field.Residual[(b.top+firstRow)*stride:][:(2*(needleRows-1)+Side)*stride]
	bank, down, gain := p.dict.bank, 2*stride, float32(1)
	if coarse {
		addRowPairs(b.halved[:len(image)/2], image, stride)
		bank, image, down, gain = p.dict.coarse, b.halved[:len(image)/2], stride, math.Sqrt2
	}
	unit = gain * bank.Quantise(b.pixels, image)
	for i := range needleRows {
		for col := firstCol; col < p.cols+margin; col += span {
			peaks, _ := b.peak(firstRow+2*i, col)
			bank.Screen(peaks, b.pixels[i*down+col:], stride)
		}
	}
	return unit
}

// nominate adds an atom for each screened needle that scores above least. It
// goes layer by layer: atoms of one layer do not overlap, so none has to wait
// for the one before it.
func (p *Pursuit) nominate(b *band, firstRow, firstCol int, least int16) {
	const (
		half   = Side / 2
		layers = half * half
		leap   = 7 // coprime to layers, and far from the layer before
	)
	var passed [MaxSize/Side + 1]uint16 // columns
	for i := range layers {
		layer := i * leap % layers
		for row := firstRow + layer/half*2; row < b.rows; row += Side {
			n := 0
			for col := firstCol + layer%half*2; col < p.cols+margin; col += Side {
				passed[n] = uint16(col)
				if peaks, lane := b.peak(row, col); peaks.Score[lane] > least {
					n++ // alone, this needs no branch
				}
			}
			for _, col := range passed[:n] {
				peaks, lane := b.peak(row, int(col))
				p.add(b, row, int(col), int(peaks.Filter[lane]))
			}
		}
	}
}

// add gives a band an atom of value zero at the plain price.
func (p *Pursuit) add(b *band, row, col, filter int) *kernel.Atom {
	// A patch that sticks out above or below is moved inside and its filter the
	// other way, so that the margin stays zero. The mask does that for columns.
	top := b.top + row
	inside := min(max(top, margin), p.rows-1)
	step := float32(1) // exact for a filter of unit length
	if inside != top || col < margin || col >= p.cols {
		const sliver = 1e-3 // energy below which the table's rounding would show
		r0, r1 := max(margin-top, 0), min(p.rows+margin-top, Side)
		c0, c1 := max(margin-col, 0), min(p.cols+margin-col, Side)
		e := &p.dict.energy[filter]
		step /= max(e[r1][c1]-e[r0][c1]-e[r1][c0]+e[r0][c0], sliver)
	}
	b.atoms = append(b.atoms, kernel.Atom{})
	a := &b.atoms[len(b.atoms)-1]
	a.Patch, a.Weights, a.Mask = int32(inside*p.field.Stride+col), int32(spacedAt(filter)+(inside-top)*Side), int32(col)
	a.Step, a.Upper, a.Lower, a.Tag = step, step, -step, tag(row, col, filter)
	return a
}

// descend runs passes over a band's atoms, and drops those that end at zero.
func (p *Pursuit) descend(b *band, lambda float32, passes int) {
	for range passes {
		p.field.Descend(b.atoms, lambda)
	}
	atoms, kept := b.atoms, 0
	for i := range atoms {
		magnitude := math.Float32bits(atoms[i].Value) << 1 // as bits, it needs no branch
		atoms[kept] = atoms[i]
		if magnitude != 0 {
			kept++
		}
	}
	b.atoms = atoms[:kept]
}
