// Package confirm compares vein patterns one to one. Two Templates go in, and a
// score comes out that means the same for every hand and camera: how many
// standard deviations the pair lies above a pair of strangers.
//
// Each template is whitened, so that no coarse structure outweighs the fine.
// The two are then correlated under the best smooth map between them, and the
// result is scaled by how easily each would match a stranger by chance.
package confirm

import (
	"math"

	"veind/vein"
)

// A template has a cell for every 2×2 pixels of its pattern. The vein mask leaves little finer.
const (
	rows  = vein.PatternRows / 2
	cols  = vein.PatternCols / 2
	cells = rows * cols
)

// grid is a value for every cell, row after row.
type grid [cells]float32

func (g *grid) row(y int) *[cols]float32 { return (*[cols]float32)(g[y*cols:]) }

// Template is a pattern as it is stored: four bits a cell, the even cell in the
// low half of each byte. Code 0 is skin that was not seen, and codes 1 to 15
// are even steps from -1 to 1.
type Template [cells / 2]byte

const levels = 15

// levelOf is the value that each code stands for. None but the first is exactly zero.
var levelOf = [levels + 1]float32{
	0, -14. / 15, -12. / 15, -10. / 15, -8. / 15, -6. / 15, -4. / 15, -2. / 15,
	1e-6, 2. / 15, 4. / 15, 6. / 15, 8. / 15, 10. / 15, 12. / 15, 14. / 15,
}

// NewTemplate packs a pattern.
func NewTemplate(p *vein.Pattern) (t Template) {
	for cell := range cells {
		at := cell/cols*2*vein.PatternCols + cell%cols*2
		a, b, c, d := p[at], p[at+1], p[at+vein.PatternCols], p[at+vein.PatternCols+1]
		if a != 0 && b != 0 && c != 0 && d != 0 {
			step := int(((a+b+c+d)/4 + 1) * levels / 2)
			t[cell/2] |= byte(1+min(max(step, 0), levels-1)) << (cell % 2 * 4)
		}
	}
	return t
}

func (t *Template) unpack(g *grid) {
	for i, pair := range t {
		g[2*i], g[2*i+1] = levelOf[pair&15], levelOf[pair>>4]
	}
}

// Pattern sets p to the pattern that the template was made from, as nearly as it can.
func (t *Template) Pattern(p *vein.Pattern) {
	var g grid
	t.unpack(&g)
	for i := range p {
		// A pixel lies a quarter of the way from the middle of its cell to that of the next.
		row, col := i/vein.PatternCols, i%vein.PatternCols
		y, x := row/2, col/2
		nextY, nextX := min(max(y+row%2*2-1, 0), rows-1), min(max(x+col%2*2-1, 0), cols-1)
		p[i] = 0
		if own := g[y*cols+x]; own != 0 {
			p[i] = (9*own + 3*g[y*cols+nextX] + 3*g[nextY*cols+x] + g[nextY*cols+nextX]) / 16
		}
	}
}

func sqrt(x float32) float32 { return float32(math.Sqrt(float64(x))) }
