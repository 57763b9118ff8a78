// Package confirm compares two vein patterns one to one.
package confirm

import (
	"math"

	"veind/internal/vein"
	"veind/model/kernel"
)

const (
	rows = vein.PatternRows / 2
	cols = vein.PatternCols / 2
)

// TemplateSize is the size of a Template in bytes.
const TemplateSize = rows * cols

// Template is a pattern as it is stored.
type Template [TemplateSize]byte

// NewTemplate packs a pattern.
func NewTemplate(p *vein.Pattern) (t Template) {
	for i := range t {
		at := i/cols*2*vein.PatternCols + i%cols*2
		t[i] = byte(int8(31 * (p[at] + p[at+1] + p[at+vein.PatternCols] + p[at+vein.PatternCols+1])))
	}
	return t
}

// Pattern unpacks the template.
func (t *Template) Pattern(p *vein.Pattern) {
	for i := range p {
		p[i] = float32(int8(t[i/vein.PatternCols/2*cols+i%vein.PatternCols/2])) / 124
	}
}

// Comparer compares one probe with many templates.
type Comparer struct{ probe, other [rows * cols]float32 }

// SetProbe sets the template that later ones are compared with.
func (c *Comparer) SetProbe(t *Template) { unit(&c.probe, t) }

// Score rises with the likeness of the probe and t.
func (c *Comparer) Score(t *Template) float64 {
	unit(&c.other, t)
	var best float32
	for dy := -3; dy <= 3; dy++ {
		for dx := -3; dx <= 3; dx++ {
			shift := dy*cols + dx
			best = max(best, kernel.Dot(c.probe[max(shift, 0):][:rows*cols-max(shift, -shift)], c.other[max(-shift, 0):][:rows*cols-max(shift, -shift)]))
		}
	}
	return 12 * float64(best)
}

func unit(v *[rows * cols]float32, t *Template) {
	for i, b := range t {
		v[i] = float32(int8(b))
	}
	length := float32(math.Sqrt(float64(kernel.Dot(v[:], v[:])))) + 1
	for i := range v {
		v[i] /= length
	}
}

// Threshold returns the score that one stranger's template passes with the given chance.
func Threshold(chance float64) float64 { return 4.5 - 0.25*math.Log10(chance) }
