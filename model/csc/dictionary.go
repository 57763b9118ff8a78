// Package csc is convolutional sparse coding by local block coordinate descent
// (LoBCoD). A Pursuit takes a signal and a Dictionary and gives the few
// Coefficients that explain the signal; a Learner takes pursuits and gives a
// better Dictionary. Equation numbers are those of Nozaripour and Soltanizadeh,
// "Hand Vein Recognition via Discriminative Convolutional Sparse Coding".
package csc

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"veind/model/kernel"
)

const (
	// Side is the width and height of a filter, in pixels.
	Side = kernel.Side
	// Area is the number of values in a filter, and the number of layers.
	Area = kernel.Area
	// DefaultFilters is the size of the paper's dictionary.
	DefaultFilters = 81
	// MaxFilters is the size of the largest dictionary.
	MaxFilters = 256

	// margin is how far a filter can stick out of the signal, in pixels.
	margin = Side - 1
	// gap is the number of zeros between two spaced filters.
	gap = margin * Side
)

// Dictionary is a set of filters of unit length. It never changes, so any
// number of pursuits may share it.
type Dictionary struct {
	filters []float32
	// bank holds the filters for screening, and coarse the same at half their height, or nil.
	bank, coarse *kernel.Bank
	// spaced holds the filters with rows of zeros around each. Read from an
	// offset, it gives a filter whose top or bottom is cut off.
	spaced []float32
	// energy is a summed-area table of each filter's squares.
	energy [][Side + 1][Side + 1]float32
}

// NewDictionary copies filters of Area values each, row after row. Filters of
// unit length are kept bit for bit, and others are scaled to it.
func NewDictionary(filters []float32) (*Dictionary, error) {
	n := len(filters) / Area
	if n < 1 || n > MaxFilters || len(filters)%Area != 0 {
		return nil, fmt.Errorf("%d values are not 1 to %d filters of %d×%d", len(filters), MaxFilters, Side, Side)
	}
	d := &Dictionary{
		filters: slices.Clone(filters),
		spaced:  make([]float32, spacedAt(n)),
		energy:  make([][Side + 1][Side + 1]float32, n),
	}
	for k := range n {
		if !Normalise(d.Filter(k)) {
			return nil, fmt.Errorf("filter %d is zero or not a number", k)
		}
		copy(d.spaced[spacedAt(k):], d.Filter(k))
		for i, v := range d.Filter(k) {
			e, r, c := &d.energy[k], i/Side, i%Side
			e[r+1][c+1] = v*v + e[r][c+1] + e[r+1][c] - e[r][c]
		}
	}
	d.bank, d.coarse = kernel.NewBank(d.filters, Side), coarseBank(d.filters)
	return d, nil
}

// coarseBank adds up each two rows of the filters, and scales them to unit length again.
// It returns nil if they are not smooth enough to be known by that.
func coarseBank(filters []float32) *kernel.Bank {
	const leastKept = 0.7 // of the energy; noise keeps 0.5, and filters learned from veins over 0.85
	halved := make([]float32, len(filters)/2)
	addRowPairs(halved, filters, Side)
	var kept float32
	for filter := range slices.Chunk(halved, Area/2) {
		energy := kernel.Dot(filter, filter)
		kept += energy / 2
		// A filter that has lost most of itself stays short, or its remnant would win too often.
		scale := float32(1 / math.Sqrt(float64(max(energy, 2*leastKept))))
		for i := range filter {
			filter[i] *= scale
		}
	}
	if kept < leastKept*float32(len(filters)/Area) {
		return nil
	}
	return kernel.NewBank(halved, Side/2)
}

// addRowPairs fills sums with the sum of an image's first and second row, of its third and fourth, and so on.
func addRowPairs(sums, image []float32, width int) {
	for at := 0; at < len(sums); at += width {
		copy(sums[at:at+width], image[2*at:])
		kernel.AddScaled(sums[at:at+width], 1, image[2*at+width:])
	}
}

func spacedAt(filter int) int { return gap + filter*(Area+gap) }

// Normalise scales a filter or an atom to unit length, and reports whether
// it could. One that is zero or not finite is left as it is.
func Normalise(filter []float32) bool {
	const rounding = 1e-5 // how far from one float32 may leave a unit length
	var square float64
	for _, v := range filter {
		square += float64(v) * float64(v)
	}
	length := math.Sqrt(square)
	if !(length > 0) || math.IsInf(length, 0) {
		return false
	}
	if math.Abs(length-1) > rounding {
		for i, v := range filter {
			filter[i] = float32(float64(v) / length)
		}
	}
	return true
}

// SampleDictionary returns a start for learning: n patches cut at random from
// signals that are cols wide and at least one patch in size.
func SampleDictionary(n int, signals [][]float32, cols int, seed uint64) (*Dictionary, error) {
	const noise = 0.01 // tells equal patches apart, and gives blank ones a length
	if len(signals) == 0 {
		return nil, errors.New("no signal to cut filters from")
	}
	random := rand.New(rand.NewPCG(seed, 0))
	filters := make([]float32, n*Area)
	for filter := range slices.Chunk(filters, Area) {
		signal := signals[random.IntN(len(signals))]
		at := random.IntN(len(signal)/cols-margin)*cols + random.IntN(cols-margin)
		for i := range filter {
			filter[i] = signal[at+i/Side*cols+i%Side] + noise*float32(random.NormFloat64())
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
