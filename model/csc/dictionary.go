// Package csc is convolutional sparse coding by local block coordinate descent
// (LoBCoD). A Pursuit takes a signal and a Dictionary and gives the few
// Coefficients that explain the signal; a Learner takes pursuits and gives a
// better Dictionary. Equation numbers are those of Nozaripour and Soltanizadeh,
// "Hand Vein Recognition via Discriminative Convolutional Sparse Coding".
package csc

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"veind/model/kernel"
)

const (
	// Side is the width and height of a filter, in pixels.
	Side = 8
	// Area is the number of values in a filter, and the number of layers.
	Area = Side * Side
	// DefaultFilters is the size of the paper's dictionary.
	DefaultFilters = 81
	// MaxFilters is the size of the largest dictionary.
	MaxFilters = 256
)

// Dictionary is a set of filters of unit length. It never changes, so any
// number of pursuits may share it.
type Dictionary struct {
	filters []float32
}

// NewDictionary copies filters of Area values each, row after row. Filters of
// unit length are kept bit for bit, and others are scaled to it.
func NewDictionary(filters []float32) (*Dictionary, error) {
	if n := len(filters); n == 0 || n%Area != 0 || n > MaxFilters*Area {
		return nil, fmt.Errorf("%d values are not 1 to %d filters of %d×%d", n, MaxFilters, Side, Side)
	}
	d := &Dictionary{filters: slices.Clone(filters)}
	for k := range d.Len() {
		f := d.Filter(k)
		norm := math.Sqrt(float64(kernel.Dot(f, f)))
		if !(norm > 0) || math.IsInf(norm, 0) {
			return nil, fmt.Errorf("filter %d is zero or not a number", k)
		}
		if math.Abs(norm-1) > 1e-5 {
			for i := range f {
				f[i] /= float32(norm)
			}
		}
	}
	return d, nil
}

// SampleDictionary returns a start for learning: n patches cut at random from
// signals that are cols wide.
func SampleDictionary(n int, signals [][]float32, cols int, seed uint64) (*Dictionary, error) {
	random := rand.New(rand.NewPCG(seed, 0))
	filters := make([]float32, n*Area)
	for f := range slices.Chunk(filters, Area) {
		signal := signals[random.IntN(len(signals))]
		at := random.IntN(len(signal)/cols-Side+1)*cols + random.IntN(cols-Side+1)
		for i := range f {
			f[i] = signal[at+i/Side*cols+i%Side] + 0.01*float32(random.NormFloat64())
		}
	}
	return NewDictionary(filters)
}

// Len returns the number of filters.
func (d *Dictionary) Len() int { return len(d.filters) / Area }

// Filters returns all filters, as NewDictionary takes them. Do not change them.
func (d *Dictionary) Filters() []float32 { return d.filters }

// Filter returns the k-th filter. Do not change it.
func (d *Dictionary) Filter(k int) []float32 { return d.filters[k*Area:][:Area] }
