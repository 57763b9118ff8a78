package dirt

import (
	"slices"

	"veind/internal/sys/raster"
	"veind/vein"
)

// fit is a least-squares fit of the map's darkness to a frame's.
type fit struct{ product, weight float32 }

// shares returns, for each tile, how much of its dirt a frame shows.
func (m *Map) shares(dark *grid) []float32 {
	const (
		doubt   = 0.02 // the weight of about one plain speck
		outlier = 0.08 // of darkness; keeps the hand's edge from counting as dirt
	)
	tiles := make([]fit, m.tiles())
	whole := fit{weight: doubt / 10}
	for _, s := range m.spots {
		if seen := curve(dark, int(s.x), int(s.y)); known(seen) {
			limit := outlier + 2*abs(s.curve)
			product, weight := raster.Clamp(seen, -limit, limit)*s.curve, s.curve*s.curve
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
	if m == nil || m.sensor != sensorOf(frame) {
		return frame
	}
	dark := darkness(frame, m.area.Inset(-reach).Intersect(m.sensor.cells()))
	hideBackground(dark)
	shares := m.shares(&dark)
	if slices.Max(shares) == 0 {
		return frame
	}
	frame.Pix = slices.Clone(frame.Pix)
	for _, r := range m.runs {
		if share := shares[r.tile]; share != 0 {
			r.remove(frame, m.sensor.cell(), share)
		}
	}
	return frame
}

// remove gives back the light that a share of the run's dirt took from cells of so many pixels a side.
func (r run) remove(frame vein.Frame, cell int, share float32) {
	gains := make([]float32, len(r.dark), tileSide)
	for i, dark := range r.dark {
		gains[i] = exp(share * dark)
	}
	for row := range cell {
		for col := range cell {
			pixels := frame.Pix[(r.y*cell+row)*frame.Width+r.x*cell+col:]
			for i, gain := range gains {
				pixels[i*cell] = raster.Level(gain * float32(pixels[i*cell]))
			}
		}
	}
}

// exp is within 0.1% of math.Exp from -0.5 to 0.5, and much quicker.
func exp(x float32) float32 { return 1 + x*(1+x*(1./2+x*(1./6+x/24))) }

// hideBackground makes the cells unknown that are too dim beside the rest to show dirt.
func hideBackground(dark grid) {
	const dimmer, stride = 1.1, 37 // a third of the light; cells between samples
	samples := make([]float32, 0, len(dark.Pix)/stride+1)
	for i := 0; i < len(dark.Pix); i += stride {
		samples = append(samples, dark.Pix[i])
	}
	slices.Sort(samples)
	limit := samples[len(samples)/8] + dimmer
	for i, value := range dark.Pix {
		if value > limit {
			dark.Pix[i] = unknown
		}
	}
}
