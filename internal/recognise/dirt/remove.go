package dirt

import (
	"math"
	"slices"
	"sync"

	"veind/internal/sys/raster"
	"veind/vein"
)

// fit is a least-squares fit of the map's darkness to a frame's.
type fit struct{ product, weight float32 }

// shares returns, for each tile, how much of its dirt a frame shows.
func (m *Map) shares(dark func(x, y int) float32) []float32 {
	const (
		doubt   = 0.02 // the weight of about one plain speck
		outlier = 0.08 // of darkness; keeps the hand's edge from counting as dirt
	)
	tiles := make([]fit, m.tiles())
	whole := fit{weight: doubt / 10}
	for _, s := range m.spots {
		if seen := curve(dark, int(s.x), int(s.y)); known(seen) {
			limit := outlier + 2*abs(s.curve)
			product, weight := raster.Clamp(seen, -limit, limit)*s.curve*s.count, s.curve*s.curve*s.count
			tile := &tiles[s.tile]
			tile.product, tile.weight = tile.product+product, tile.weight+weight
			whole.product, whole.weight = whole.product+product, whole.weight+weight
		}
	}
	shares := make([]float32, len(tiles))
	for i, tile := range tiles {
		shares[i] = snap((tile.product + doubt*whole.product/whole.weight) / (tile.weight + doubt))
	}
	return shares
}

// snap rounds a fitted share towards none or all, since dirt is either there or wiped away.
func snap(share float32) float32 {
	const none, whole, thicker, thickest = 0.25, 0.6, 1.25, 4
	if share > thicker {
		return min(share, thickest)
	}
	return raster.Clamp((share-none)/(whole-none), 0, 1)
}

// Remove returns the frame without as much of the dirt as it shows. A frame from
// a window that has been wiped, or from another camera, comes back as it is.
func (m *Map) Remove(frame vein.Frame) vein.Frame {
	if shares := m.sharesIn(frame); shares != nil {
		frame.Pix = slices.Clone(frame.Pix)
		m.removeShares(frame, shares)
	}
	return frame
}

// RemoveInPlace is Remove without the copy, for a frame that is not needed as it came.
func (m *Map) RemoveInPlace(frame vein.Frame) {
	if shares := m.sharesIn(frame); shares != nil {
		m.removeShares(frame, shares)
	}
}

// sharesIn returns the shares of a frame, or nil if it shows none of the dirt.
func (m *Map) sharesIn(frame vein.Frame) []float32 {
	if m == nil || m.sensor != sensorOf(frame) {
		return nil
	}
	dark := newCellReader(frame)
	dark.hideBackground(m.area.Inset(-reach).Intersect(dark.cells))
	if shares := m.shares(dark.at); slices.Max(shares) > 0 {
		return shares
	}
	return nil
}

func (m *Map) removeShares(frame vein.Frame, shares []float32) {
	cell := m.sensor.cell()
	for _, r := range m.runs {
		if share := shares[r.tile]; share != 0 {
			r.remove(frame, cell, share)
		}
	}
}

// remove gives back the light that a share of the run's dirt took from cells of so many pixels a side.
func (r run) remove(frame vein.Frame, cell int, share float32) {
	table, pixels := gains(), frame.Pix[(r.y*frame.Width+r.x)*cell:]
	if cell == 2 { // the commonest size, and much quicker written out
		upper, lower := pixels[:2*len(r.dark)], pixels[frame.Width:][:2*len(r.dark)]
		for x := 1; x < len(upper); x += 2 {
			to := table.without(share * r.dark[x/2])
			upper[x-1], upper[x], lower[x-1], lower[x] = to[upper[x-1]], to[upper[x]], to[lower[x-1]], to[lower[x]]
		}
		return
	}
	for x, dark := range r.dark {
		to := table.without(share * dark)
		for row := range cell {
			part := pixels[row*frame.Width+x*cell:][:cell]
			for i, level := range part {
				part[i] = to[level]
			}
		}
	}
}

const (
	// gainSteps is how many steps make a darkness of 1. One is at most a grey level.
	gainSteps = 256
	// noGain is the step of no darkness. The table reaches from -0.5 to 1.5, which takes 78% of the light.
	noGain = gainSteps / 2
)

// gainTable holds, for each step of darkness, what every grey level would be without it.
type gainTable [2 * gainSteps][256]uint8

var gains = sync.OnceValue(func() *gainTable {
	t := new(gainTable)
	for step := range t {
		gain := float32(math.Exp(float64(step-noGain) / gainSteps))
		for level := range t[step] {
			t[step][level] = raster.Level(gain * float32(level))
		}
	}
	return t
})

func (t *gainTable) without(dark float32) *[256]uint8 {
	return &t[min(max(int(dark*gainSteps+(noGain+0.5)), 0), len(t)-1)]
}
