package dirt

import (
	"image"
	"iter"
	"math"
	"slices"

	"veind/internal/sys/raster"
	"veind/vein"
)

// sensor is the size of a camera's frames, in pixels.
type sensor struct{ width, height int }

func sensorOf(frame vein.Frame) sensor { return sensor{frame.Width, frame.Height} }

// cell is the side, in pixels, of the square cells in which dirt is mapped: about 0.7 mm on a hand.
func (s sensor) cell() int {
	const across = 240 // cells along the shorter side
	return max(1, (min(s.width, s.height)+across/2)/across)
}

func (s sensor) cells() image.Rectangle { return image.Rect(0, 0, s.width/s.cell(), s.height/s.cell()) }

// unknown marks a cell without a value. Every comparison with it is false.
var unknown = float32(math.NaN())

func known(value float32) bool { return value >= -math.MaxFloat32 }

// grid holds a value for each cell of a part of the sensor.
type grid struct {
	raster.Grid
	area image.Rectangle
}

func newGrid(area image.Rectangle) grid { return grid{raster.New(area.Dx(), area.Dy()), area} }

// reshape gives the grid another area and undefined values, in the memory that it has if that will do.
func (g *grid) reshape(area image.Rectangle) {
	g.area, g.Width, g.Height = area, area.Dx(), area.Dy()
	g.Pix = slices.Grow(g.Pix[:0], g.Width*g.Height)[:g.Width*g.Height]
}

func (g *grid) index(x, y int) int { return (y-g.area.Min.Y)*g.Width + x - g.area.Min.X }

func (g *grid) point(index int32) image.Point {
	return g.area.Min.Add(image.Pt(int(index)%g.Width, int(index)/g.Width))
}

// at returns a cell's value, which outside the area is unknown.
func (g *grid) at(x, y int) float32 {
	if uint(x-g.area.Min.X) >= uint(g.Width) || uint(y-g.area.Min.Y) >= uint(g.Height) {
		return unknown
	}
	return g.Pix[g.index(x, y)]
}

// points yields each cell's index and place.
func (g *grid) points() iter.Seq2[int, image.Point] {
	return func(yield func(int, image.Point) bool) {
		for y := range g.Height {
			for x := range g.Width {
				if !yield(y*g.Width+x, g.area.Min.Add(image.Pt(x, y))) {
					return
				}
			}
		}
	}
}

// padded returns the grid inside a border of so many cells of one value.
func (g *grid) padded(cells int, value float32) grid {
	out := newGrid(g.area.Inset(-cells))
	for i := range out.Pix {
		out.Pix[i] = value
	}
	for y := range g.Height {
		copy(out.Row(y + cells)[cells:], g.Row(y))
	}
	return out
}

// smooth sets out to the grid under a 3×3 binomial filter, with an unknown border.
func (g *grid) smooth(out *grid) {
	out.reshape(g.area)
	columns := make([]float32, g.Width)
	for i := range out.Pix {
		out.Pix[i] = unknown
	}
	for y := 1; y < g.Height-1; y++ {
		above, row, below, into := g.Row(y-1), g.Row(y), g.Row(y+1), out.Row(y)
		for x := range columns {
			columns[x] = above[x] + 2*row[x] + below[x]
		}
		for x := 1; x < g.Width-1; x++ {
			into[x] = (columns[x-1] + 2*columns[x] + columns[x+1]) / 16
		}
	}
}
