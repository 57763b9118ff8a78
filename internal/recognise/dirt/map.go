package dirt

import (
	"image"
	"slices"

	"veind/internal/sys/raster"
	"veind/vein"
)

// A Map is the dirt on one camera's window. It does not change once it is made.
// The nil Map is a clean window.
type Map struct {
	sensor sensor
	area   image.Rectangle
	spots  []spot
}

// spot is one cell with dirt on it.
type spot struct {
	x, y, tile int
	dark       float32
	// curve is how much darker the cell is than its neighbours, by which it is found in a frame.
	curve float32
}

// newMap returns the map of the cells that are not zero, or nil if there is none.
func newMap(s sensor, dark grid) *Map {
	m := &Map{sensor: s}
	padded := dark.padded(reach, 0)
	var spots int
	for _, value := range dark.Pix {
		if value != 0 {
			spots++
		}
	}
	m.spots = make([]spot, 0, spots)
	for i, value := range dark.Pix {
		if value != 0 {
			x, y := dark.area.Min.X+i%dark.Width, dark.area.Min.Y+i/dark.Width
			m.spots = append(m.spots, spot{x: x, y: y, dark: value, curve: curve(&padded, x, y)})
			m.area = m.area.Union(image.Rect(x, y, x+1, y+1))
		}
	}
	if len(m.spots) == 0 {
		return nil
	}
	for i, s := range m.spots {
		m.spots[i].tile = (s.y-m.area.Min.Y)/tileSide*(m.area.Dx()/tileSide+1) + (s.x-m.area.Min.X)/tileSide
	}
	return m
}

// reach is how far, in cells, the neighbours lie that curve compares a cell with.
const reach = 3

func curve(g *grid, x, y int) float32 {
	return g.at(x, y) - (g.at(x-reach, y)+g.at(x+reach, y)+g.at(x, y-reach)+g.at(x, y+reach))/4
}

// tileSide is the side, in cells, of the parts of the window that may be wiped apart.
const tileSide = 24

// fit is a least-squares fit of the map's darkness to a frame's.
type fit struct{ product, weight float32 }

// shares returns, for each tile, how much of its dirt a frame shows.
func (m *Map) shares(dark *grid) []float32 {
	const (
		doubt   = 0.02  // the weight of about one plain speck
		faint   = 0.012 // of darkness; less may be the map's own noise
		outlier = 0.08  // of darkness; keeps the hand's edge from counting as dirt
	)
	tiles := make([]fit, m.spots[len(m.spots)-1].tile+m.area.Dx()/tileSide+1)
	whole := fit{weight: doubt / 10}
	for _, s := range m.spots {
		if abs(s.curve) < faint {
			continue
		}
		if seen := curve(dark, s.x, s.y); known(seen) {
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
	const none, all, thicker, thickest = 0.25, 0.6, 1.25, 4
	if share > thicker {
		return min(share, thickest)
	}
	return raster.Clamp((share-none)/(all-none), 0, 1)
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
	cell := m.sensor.cell()
	for _, s := range m.spots {
		gain := exp(shares[s.tile] * s.dark)
		for row := range cell {
			pixels := frame.Pix[(s.y*cell+row)*frame.Width+s.x*cell:][:cell]
			for x, level := range pixels {
				pixels[x] = raster.Level(gain * float32(level))
			}
		}
	}
	return frame
}

// exp is within 0.1% of math.Exp from -0.5 to 0.5, and much quicker.
func exp(x float32) float32 { return 1 + x*(1+x*(1./2+x*(1./6+x/24))) }

// subtractFrom returns the views without the dirt that they show, and the part
// of the map that the newest of them still show.
func (m *Map) subtractFrom(views []*View) (*Map, []*View) {
	if m == nil || m.sensor != views[0].sensor {
		return nil, views
	}
	rest, shown := make([]*View, len(views)), make([]float32, len(m.spots))
	var detail, scratch grid
	for k, v := range views {
		v.detail.unpack(&detail)
		shares := m.shares(&detail)
		for i, s := range m.spots {
			share := shares[s.tile]
			if image.Pt(s.x, s.y).In(detail.area) {
				detail.Pix[detail.index(s.x, s.y)] -= share * s.dark
			}
			if k < recent && share > shown[i] {
				shown[i] = min(share, 1)
			}
		}
		rest[k] = new(*v)
		rest[k].setDetail(&detail, &scratch)
	}
	if len(views) < leastIndependent || slices.Min(shown) > 0 { // one or two views may just have missed it
		return m, rest
	}
	left := newGrid(m.area)
	for i, s := range m.spots {
		left.Pix[left.index(s.x, s.y)] = shown[i] * s.dark
	}
	return newMap(m.sensor, left), rest
}

// plus returns the map with more darkness added.
func (m *Map) plus(s sensor, more grid) *Map {
	if m == nil {
		return newMap(s, more)
	}
	sum := newGrid(m.area.Union(more.area))
	for i, at := range more.points() {
		sum.Pix[sum.index(at.X, at.Y)] = more.Pix[i]
	}
	for _, s := range m.spots {
		sum.Pix[sum.index(s.x, s.y)] += s.dark
	}
	return newMap(s, sum)
}

// hides reports whether the dirt takes so much light that the skin behind it is lost in noise.
func (m *Map) hides() bool {
	const opaque, most = 0.6, 200 // darkness, which is 45% of the light; cells, or about ten specks
	var hidden int
	if m != nil {
		for _, s := range m.spots {
			if s.dark > opaque {
				hidden++
			}
		}
	}
	return hidden > most
}

// hideBackground makes the cells unknown that are too dim beside the rest to show dirt.
func hideBackground(dark grid) {
	const dimmer, stride = 1.1, 37 // a third of the light; cells between samples
	var samples []float32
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
