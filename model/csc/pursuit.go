package csc

import "veind/model/kernel"

// Coefficient says that Value times a filter lies with its top left corner on
// pixel (Row, Col) of the signal. Row and Col start at 1-Side, where only the
// filter's last row or column overlaps the signal.
type Coefficient struct {
	Row, Col int16
	Filter   int32
	Value    float32
}

// Penalty changes the price of the coefficients of the needle at (row, col).
// It is given λ for each filter twice, as the price of one unit of a positive
// and of a negative coefficient, and may change any. A linear term g·z adds g
// to positive and takes g from negative. Prices below zero count as zero.
type Penalty func(row, col int, positive, negative []float32)

// Pursuit minimises ½‖y − Dz‖² + λ‖z‖₁ over z (equation 3). It is meant to be
// reused, by one goroutine at a time.
type Pursuit struct {
	rows, cols, stride int
	dict               *Dictionary
	lambda             float32
	residual, z        []float32
	list               []Coefficient
}

// NewPursuit returns a pursuit for signals of the given size.
func NewPursuit(rows, cols int) *Pursuit {
	const margin = 2 * (Side - 1)
	return &Pursuit{rows: rows, cols: cols, stride: cols + margin, residual: make([]float32, (rows+margin)*(cols+margin))}
}

// Code codes signal, row after row, from zero with the given number of sweeps.
func (p *Pursuit) Code(d *Dictionary, signal []float32, lambda float32, sweeps int) {
	p.dict, p.lambda = d, lambda
	clear(p.residual)
	for r := range p.rows {
		copy(p.residual[(r+Side-1)*p.stride+Side-1:], signal[r*p.cols:][:p.cols])
	}
	p.z = append(p.z[:0], make([]float32, len(p.residual)*d.Len())...)
	for s := range sweeps {
		p.lambda = lambda * (1 + 1.5*float32(sweeps-1-s)/float32(sweeps*(s+1)))
		p.Refine(nil)
	}
	p.lambda = lambda
}

// Refine runs one more sweep from the present code, at the prices that penalty
// sets, or at λ if it is nil.
func (p *Pursuit) Refine(penalty Penalty) {
	for layer := range Area {
		layer = layer * 27 % Area
		for r := layer / Side; r < p.rows+Side-1; r += Side {
			for c := layer % Side; c < p.cols+Side-1; c += Side {
				p.solve(r, c, penalty)
			}
		}
	}
}

func (p *Pursuit) solve(r, c int, penalty Penalty) {
	n, at := p.dict.Len(), r*p.stride+c
	var patch [Area]float32
	positive, negative := make([]float32, n), make([]float32, n)
	for k := range n {
		positive[k], negative[k] = p.lambda, p.lambda
	}
	if penalty != nil {
		penalty(r-Side+1, c-Side+1, positive, negative)
	}
	for i := range Side {
		copy(patch[i*Side:][:Side], p.residual[at+i*p.stride:])
	}
	z := p.z[at*n:][:n]
	best, step := 0, float32(0)
	for k := range n {
		v := z[k] + kernel.Dot(patch[:], p.dict.Filter(k))
		if s := max(v-max(positive[k], 0), 0) + min(v+max(negative[k], 0), 0) - z[k]; s*s > step*step {
			best, step = k, s
		}
	}
	z[best] += step
	for i, v := range p.dict.Filter(best) {
		if y, x := r+i/Side-Side+1, c+i%Side-Side+1; y >= 0 && y < p.rows && x >= 0 && x < p.cols {
			p.residual[at+i/Side*p.stride+i%Side] -= step * v
		}
	}
}

// Coefficients returns the non-zero coefficients, in an order that depends only
// on the input. They are valid until the pursuit is next used.
func (p *Pursuit) Coefficients() []Coefficient {
	p.list = p.list[:0]
	for i, v := range p.z {
		if at := i / p.dict.Len(); v != 0 {
			p.list = append(p.list, Coefficient{int16(at/p.stride - Side + 1), int16(at%p.stride - Side + 1), int32(i % p.dict.Len()), v})
		}
	}
	return p.list
}

// Residual writes y − Dz. The reconstruction is the signal minus this.
func (p *Pursuit) Residual(into []float32) {
	for r := range p.rows {
		copy(into[r*p.cols:][:p.cols], p.residual[(r+Side-1)*p.stride+Side-1:])
	}
}

// Objective returns ½‖y − Dz‖² + λ‖z‖₁.
func (p *Pursuit) Objective() float64 {
	sum := float64(kernel.Dot(p.residual, p.residual)) / 2
	for _, c := range p.Coefficients() {
		sum += float64(p.lambda * max(c.Value, -c.Value))
	}
	return sum
}
