package dirt

import (
	"image"
	"math"
	"slices"

	"veind/vein"
)

// darknessOf is minus the logarithm of every eighth of a grey level. Dirt takes a
// share of the light, so it adds the same darkness to a pale hand and a dim one.
var darknessOf = func() (table [255*8 + 1]float32) {
	for i := range table {
		table[i] = -float32(math.Log(max(float64(i)/8, 1)))
	}
	return table
}()

// cellReader reads the darkness of a frame's cells.
type cellReader struct {
	frame vein.Frame
	cell  int
	cells image.Rectangle
	// darkest is the most that a known cell has.
	darkest float32
}

func newCellReader(frame vein.Frame) *cellReader {
	s := sensorOf(frame)
	return &cellReader{frame, s.cell(), s.cells(), math.MaxFloat32}
}

// at returns a cell's darkness, which outside the frame is unknown.
func (c *cellReader) at(x, y int) float32 {
	if uint(x) >= uint(c.cells.Max.X) || uint(y) >= uint(c.cells.Max.Y) {
		return unknown
	}
	var eighths int
	width := c.frame.Width
	if p := c.frame.Pix[(y*width+x)*c.cell:]; c.cell == 2 { // the commonest size, and much quicker written out
		eighths = 2 * (int(p[0]) + int(p[1]) + int(p[width]) + int(p[width+1]))
	} else {
		var sum int
		for row := range c.cell {
			for _, level := range p[row*width:][:c.cell] {
				sum += int(level)
			}
		}
		eighths = 8 * sum / (c.cell * c.cell)
	}
	if darknessOf[eighths] > c.darkest {
		return unknown
	}
	return darknessOf[eighths]
}

// hideBackground makes the cells unknown that are too dim, beside the rest of an area, to show dirt.
func (c *cellReader) hideBackground(area image.Rectangle) {
	const dimmer, side = 1.1, 16 // a third of the light; samples along each side
	var samples [side * side]float32
	for i := range samples {
		samples[i] = c.at(area.Min.X+(2*(i%side)+1)*area.Dx()/(2*side), area.Min.Y+(2*(i/side)+1)*area.Dy()/(2*side))
	}
	slices.Sort(samples[:])
	c.darkest = samples[len(samples)/8] + dimmer
}

// darkness returns the darkness of each cell of a frame.
func darkness(frame vein.Frame, area image.Rectangle) grid {
	g, cells := newGrid(area), newCellReader(frame)
	for i, at := range g.points() {
		g.Pix[i] = cells.at(at.X, at.Y)
	}
	return g
}
