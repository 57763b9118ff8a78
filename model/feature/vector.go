package feature

import (
	"math"
	"unsafe"

	"veind/model/csc"
	"veind/model/kernel"
	"veind/vein"
)

// The size of a Vector.
const (
	Channels = 6
	Size     = Cells * Channels
)

// How patterns are coded.
const (
	// Lambda is the price of a coefficient, γ in equation 9.
	Lambda = 0.45
	// Sweeps is how often the pursuit visits every needle. Ranking gains nothing from more.
	Sweeps = 1
)

// Vector is t(z): Channels values for each cell of the grid.
type Vector [Size]float32

// Row is a Vector rounded to bytes: one hand's row of the classifier W.
type Row [Size]int8

// Bytes returns a view of the row that shares its memory.
func (r *Row) Bytes() []byte { return (*[Size]byte)(unsafe.Pointer(r))[:] }

// NewPursuit returns a pursuit of the size that Encode takes.
func NewPursuit() *csc.Pursuit { return csc.NewPursuit(vein.PatternRows, vein.PatternCols) }

// Encode codes the pattern with pursuit and sets v to its feature, of unit length.
func (b *Basis) Encode(v *Vector, pursuit *csc.Pursuit, pattern *vein.Pattern) {
	pursuit.Code(b.dictionary, pattern[:], Lambda, Sweeps)
	b.Describe(v, pursuit.Coefficients())
}

// Describe sets v to the feature of a code, of unit length, and returns the
// length that it had before.
func (b *Basis) Describe(v *Vector, code []csc.Coefficient) float32 {
	v.pool(code, b.projection)
	return v.Normalise()
}

// Dot returns the scalar product of v and w.
func (v *Vector) Dot(w *Vector) float32 { return kernel.Dot(v[:], w[:]) }

// AddScaled adds scale·w to v.
func (v *Vector) AddScaled(scale float32, w *Vector) { kernel.AddScaled(v[:], scale, w[:]) }

// Normalise scales v to unit length, unless it is zero, and returns the length it had.
func (v *Vector) Normalise() float32 {
	length := float32(math.Sqrt(float64(v.Dot(v))))
	if length > 0 {
		for i := range v {
			v[i] /= length
		}
	}
	return length
}

// rowLength is the length of a Row. It gives values a spread of about 25,
// so that a byte holds five times that.
const rowLength = 1100

// Vector sets v to the row's values, at unit length.
func (r *Row) Vector(v *Vector) {
	for i, value := range r {
		v[i] = float32(value) / rowLength
	}
}

// Round sets row to v, which has unit length.
func (v *Vector) Round(row *Row) {
	for i, value := range v {
		row[i] = int8(min(max(math.RoundToEven(float64(value*rowLength)), -math.MaxInt8), math.MaxInt8))
	}
}
