package confirm

import (
	"math"
	"sync"

	"veind/model/kernel"
)

// size is the shape of a matrix.
type size struct{ rows, cols int }

// separable is a linear map that works on an image's columns and then on its
// rows: a blur, a Fourier transform or a change of scale. At these sizes, two
// matrix products are quicker than an FFT.
type separable struct {
	from, to size
	// matrices works them out on first use. That takes as long as a whole
	// identification, so all comparers share them.
	matrices func() (left, right []float32)
}

// weight is the share of input i in output o, along an axis of n inputs.
type weight func(o, i, n int) float64

func newSeparable(from, to size, down, across weight) separable {
	return separable{from, to, sync.OnceValues(func() (left, right []float32) {
		left, right = make([]float32, to.rows*from.rows), make([]float32, from.cols*to.cols)
		for k := range left {
			left[k] = float32(down(k/from.rows, k%from.rows, from.rows))
		}
		for k := range right {
			right[k] = float32(across(k%to.cols, k/to.cols, from.cols))
		}
		return left, right
	})}
}

// newBlur returns a Gaussian blur of a grid by sigma cells.
func newBlur(sigma float64) separable {
	return newSeparable(size{rows, cols}, size{rows, cols}, gaussian(sigma), gaussian(sigma))
}

// apply maps in to out, which may be the same slice.
func (s *separable) apply(out, in []float32) {
	var half [wideRows * cols]float32 // the largest that any map needs
	left, right := s.matrices()
	kernel.MatMul(half[:], left, in, s.to.rows, s.from.rows, s.from.cols)
	kernel.MatMul(out, half[:], right, s.to.rows, s.from.cols, s.to.cols)
}

// gaussian blurs by sigma, with nothing beyond the edges.
func gaussian(sigma float64) weight {
	return func(o, i, _ int) float64 {
		x := float64(o-i) / sigma
		if math.Abs(x) > 4 { // tails would only add denormal numbers, which are slow
			return 0
		}
		return math.Exp(-x*x/2) / (sigma * math.Sqrt(2*math.Pi))
	}
}

// wrapped is w round a circle.
func wrapped(w weight) weight {
	return func(o, i, n int) float64 { return w(o, i-n, n) + w(o, i, n) + w(o, i+n, n) }
}

// hartley is the Hartley transform of the given period, which is real and its own inverse.
func hartley(period int) weight {
	return func(o, i, _ int) float64 {
		sin, cos := math.Sincos(2 * math.Pi * float64(o*i) / float64(period))
		return (sin + cos) / math.Sqrt(float64(period))
	}
}

// doubling puts a cubic's value between each two inputs, and border outputs before the first.
func doubling(border int) weight {
	return func(o, i, _ int) float64 {
		switch o - border - 2*i {
		case 0:
			return 1
		case -1, 1:
			return 5. / 8
		case -3, 3:
			return -1. / 8
		}
		return 0
	}
}
