package dirt

import (
	"image"
	"math"

	"veind/internal/sys/raster"
)

// packedGrid is a grid in half the memory. A door keeps MaxViews views, which
// are most of its heap.
type packedGrid struct {
	area  image.Rectangle
	width int
	cells []int16
}

const (
	// packedSteps is how many units make a darkness of 1. One is a small fraction of a camera's noise.
	packedSteps   = 8192
	packedUnknown = math.MinInt16
)

func (g *grid) packed() packedGrid {
	p := packedGrid{g.area, g.Width, make([]int16, len(g.Pix))}
	for i, value := range g.Pix {
		p.cells[i] = packedUnknown
		if known(value) {
			const above = -packedUnknown // truncating rounds down only above zero
			p.cells[i] = int16(int32(raster.Clamp(value*packedSteps, -math.MaxInt16, math.MaxInt16)+above+0.5) - above)
		}
	}
	return p
}

func unpackCell(cell int16) float32 {
	if cell == packedUnknown {
		return unknown
	}
	return float32(cell) / packedSteps
}

func (p *packedGrid) unpack(into *grid) {
	into.reshape(p.area)
	for i, cell := range p.cells {
		into.Pix[i] = unpackCell(cell)
	}
}

// at returns a cell's value, which outside the area is unknown.
func (p *packedGrid) at(x, y int) float32 {
	x, y = x-p.area.Min.X, y-p.area.Min.Y
	if i := y*p.width + x; uint(x) < uint(p.width) && uint(i) < uint(len(p.cells)) {
		return unpackCell(p.cells[i])
	}
	return unknown
}

// knownAround reports whether a cell is known, and those at a distance on its four sides.
func (p *packedGrid) knownAround(at image.Point, distance int) bool {
	x, y := at.X, at.Y
	return known(p.at(x, y) + p.at(x-distance, y) + p.at(x+distance, y) + p.at(x, y-distance) + p.at(x, y+distance))
}
