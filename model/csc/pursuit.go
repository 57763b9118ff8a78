package csc

import (
	"math"

	"veind/model/kernel"
)

// MaxSize is the most rows or columns that a signal may have.
const MaxSize = 4096

// Coefficient says that Value times a filter lies with its top left corner on
// pixel (Row, Col) of the signal. Row and Col start at 1-Side, where only the
// filter's last row or column overlaps the signal.
type Coefficient struct {
	Row, Col int16
	Filter   int32
	Value    float32
}

// Pursuit minimises ½‖y − Dz‖² + λ‖z‖₁ over z (equation 3), with a needle of z
// wherever a filter overlaps the signal y. It allocates nothing when reused,
// and serves one goroutine at a time.
//
// Few coefficients end up non-zero, so the work is split. Screening looks at
// every filter of a needle in 8-bit arithmetic, and nominates the one that correlates
// best with the residual. Descent solves equation 5 in full precision, but only
// for the nominated and the non-zero. A sweep screens each of the 64 layers
// once, 16 to a step, and descends after each step. The first steps screen coarsely.
type Pursuit struct {
	rows, cols int
	// field holds the residual inside a margin of zeros. A needle's row and
	// column are those of its patch's top left corner there.
	field   kernel.Field
	bands   []band
	workers []worker
	list    []Coefficient
	prices  [2][2 * MaxFilters]float32 // without and with a Penalty
	dict    *Dictionary
	lambda  float32
	sweeps  int
}

// NewPursuit returns a pursuit for signals with Side to MaxSize rows and columns.
func NewPursuit(rows, cols int) *Pursuit {
	if min(rows, cols) < Side || max(rows, cols) > MaxSize {
		panic("csc: signal size out of range")
	}
	const line = 16 // floats in a cache line, so that no two bands share one
	stride := (cols + 2*margin + line - 1) / line * line
	p := &Pursuit{rows: rows, cols: cols, bands: newBands(rows+margin, cols+margin, stride)}
	p.field = kernel.Field{Residual: make([]float32, (rows+2*margin)*stride), Mask: make([]float32, stride), Stride: stride}
	for col := range cols {
		p.field.Mask[margin+col] = 1
	}
	p.SetThreads(1)
	return p
}

// Code codes a finite signal, row after row, from zero. λ must be above zero.
// On vein patterns at λ = 0.8, one sweep comes within about 3% of the least
// objective, and two within 1%.
func (p *Pursuit) Code(d *Dictionary, signal []float32, lambda float32, sweeps int) {
	p.dict, p.lambda, p.sweeps, p.field.Weights = d, lambda, sweeps, d.spaced
	clear(p.field.Residual) // a NaN in an earlier signal would have spread to the margin
	for row := range p.rows {
		copy(p.row(row), signal[row*p.cols:][:p.cols])
	}
	for i := range p.bands {
		p.bands[i].atoms = p.bands[i].atoms[:0]
	}
	p.run()
}

// earlySteps is the longest that λ takes to fall.
const earlySteps = 3 * stepsPerSweep

// lambdaAt starts high and falls to λ in the last step. Strong features thus
// get their best filters before weak ones are coded, which saves a quarter of the work.
func (p *Pursuit) lambdaAt(step int) float32 {
	const excess = 2 // the first step uses (1 + excess)·λ
	last := min(p.sweeps*stepsPerSweep, earlySteps) - 1
	left := float32(max(last-step, 0)) / float32(last)
	return p.lambda * (1 + excess*left*left)
}

// choosiness is the multiple of λ that a correlation must exceed to be nominated.
// Early on, one that barely exceeds λ is nearly always dropped again.
func choosiness(step int) float32 {
	if step < earlySteps {
		return 1.05
	}
	return 1
}

// row returns one row of the residual, without its margin.
func (p *Pursuit) row(row int) []float32 {
	return p.field.Residual[(margin+row)*p.field.Stride+margin:][:p.cols]
}

// patch returns the residual under a needle.
func (p *Pursuit) patch(row, col int) (patch [Area]float32) {
	for i := range Side {
		*(*[Side]float32)(patch[i*Side:]) = [Side]float32(p.field.Residual[(row+i)*p.field.Stride+col:])
	}
	return patch
}

// Coefficients returns the non-zero coefficients, in an order that depends only
// on the input. They are valid until the pursuit is next used.
func (p *Pursuit) Coefficients() []Coefficient {
	p.list = p.list[:0]
	for i := range p.bands {
		b := &p.bands[i]
		for _, a := range b.atoms {
			row, col, filter := untag(a.Tag)
			p.list = append(p.list, Coefficient{int16(b.top + row - margin), int16(col - margin), int32(filter), a.Value})
		}
	}
	return p.list
}

// Residual writes y − Dz. The reconstruction is the signal minus this.
func (p *Pursuit) Residual(into []float32) {
	for row := range p.rows {
		copy(into[row*p.cols:][:p.cols], p.row(row))
	}
}

// Objective returns ½‖y − Dz‖² + λ‖z‖₁.
func (p *Pursuit) Objective() float64 {
	var sum float64
	for row := range p.rows {
		sum += float64(kernel.Dot(p.row(row), p.row(row))) / 2
	}
	for i := range p.bands {
		for _, a := range p.bands[i].atoms {
			sum += float64(p.lambda) * math.Abs(float64(a.Value))
		}
	}
	return sum
}
