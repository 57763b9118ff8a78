package feature

import (
	"math"

	"veind/model/csc"
	"veind/vein"
)

// The grid on which codes are pooled.
const (
	cellSide = 4 // pixels
	GridRows = vein.PatternRows / cellSide
	GridCols = vein.PatternCols / cellSide
	Cells    = GridRows * GridCols
)

// pool sums a code on the grid. Each coefficient adds the root of its size, times
// the Channels weights of its signed filter, to the cells around its needle.
func (v *Vector) pool(code []csc.Coefficient, projection []float32) {
	clear(v[:])
	for _, c := range code {
		sign, size := split(c)
		size = compress(size)
		weights := (*[Channels]float32)(projection[sign*Channels:])
		for _, corner := range cornersOf(int(c.Row), int(c.Col)) {
			cell, part := (*[Channels]float32)(v[corner.cell*Channels:]), corner.share*size
			for i, weight := range weights {
				cell[i] += part * weight
			}
		}
	}
	smooth(v[:])
}

// PoolSigns pools a code with no projection: grid has a channel for each signed filter, cell after cell.
func PoolSigns(grid []float32, code []csc.Coefficient) {
	signs := len(grid) / Cells
	clear(grid)
	for _, c := range code {
		sign, size := split(c)
		for _, corner := range cornersOf(int(c.Row), int(c.Col)) {
			grid[corner.cell*signs+sign] += corner.share * compress(size)
		}
	}
	smooth(grid)
}

// split returns the number of a coefficient's signed filter, and its size.
func split(c csc.Coefficient) (sign int, size float32) {
	if c.Value < 0 {
		return 2*int(c.Filter) + 1, -c.Value
	}
	return 2 * int(c.Filter), c.Value
}

// knee gives the square root a finite slope at zero, which the label term needs.
const knee = 0.2

// compress is a square root, so that a faint vein counts nearly as much as a strong one.
func compress(size float32) float32 { return float32(math.Sqrt(float64(size)+knee*knee) - knee) }

// compressSlope is the derivative of compress.
func compressSlope(size float32) float32 { return 0.5 / (compress(size) + knee) }

// corner is one of the four cells that share a needle.
type corner struct {
	cell  int
	share float32
}

func cornersOf(row, col int) [4]corner {
	top, down := between(row, GridRows)
	left, right := between(col, GridCols)
	cell := top*GridCols + left
	return [4]corner{
		{cell, (1 - down) * (1 - right)},
		{cell + 1, (1 - down) * right},
		{cell + GridCols, down * (1 - right)},
		{cell + GridCols + 1, down * right},
	}
}

// between places the centre of the needle that starts at pixel start between
// the centres of one cell and the next, a fraction of the way along.
func between(start, cells int) (cell int, fraction float32) {
	centre := min(max(start+(csc.Side-cellSide)/2, 0), (cells-1)*cellSide)
	cell = min(centre/cellSide, cells-2)
	return cell, float32(centre-cell*cellSide) / cellSide
}

// smooth blurs the grid by [1 4 1]/4 down and across, so that a vein which has
// moved by a cell still counts. The blur is its own transpose.
func smooth(grid []float32) {
	cell := len(grid) / Cells
	row := cell * GridCols
	smoothAlong(grid, row)
	for r := range GridRows {
		smoothAlong(grid[r*row:][:row], cell)
	}
}

func smoothAlong(values []float32, step int) {
	for first := range step {
		var before float32
		for i := first; i < len(values); i += step {
			sum := before
			if i+step < len(values) {
				sum += values[i+step]
			}
			before = values[i]
			values[i] += sum / 4
		}
	}
}
