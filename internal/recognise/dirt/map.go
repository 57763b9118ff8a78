package dirt

import (
	"image"
	"slices"
)

// A Map is the dirt on one camera's window. It does not change once it is made.
// The nil Map is a clean window.
type Map struct {
	sensor sensor
	area   image.Rectangle
	// runs hold every cell with dirt on it, and spots those by which it is found in a frame.
	runs  []run
	spots []spot
}

// run is neighbouring cells of one row and one tile, from (x, y) rightwards.
type run struct {
	x, y, tile int
	dark       []float32
}

// spot is a cell that is darker than its neighbours by curve, or brighter.
type spot struct {
	x, y, tile int32
	curve      float32
	count      float32 // how many such cells it stands for
}

// newMap returns the map of the cells that are not zero, or nil if there is none.
func newMap(s sensor, dark grid) *Map {
	const faint = 0.012 // of darkness; a lesser curve may be the map's own noise
	m := &Map{sensor: s}
	var count int
	for i, at := range dark.points() {
		if dark.Pix[i] != 0 {
			m.area, count = m.area.Union(image.Rect(at.X, at.Y, at.X+1, at.Y+1)), count+1
		}
	}
	if count == 0 {
		return nil
	}
	padded, values := dark.padded(reach, 0), make([]float32, 0, count)
	var last *run
	for i, at := range dark.points() {
		if dark.Pix[i] == 0 {
			continue
		}
		tile := m.tileAt(at)
		if last == nil || last.y != at.Y || last.x+len(last.dark) != at.X || last.tile != tile {
			m.runs = append(m.runs, run{at.X, at.Y, tile, values[len(values):]})
			last = &m.runs[len(m.runs)-1]
		}
		values, last.dark = append(values, dark.Pix[i]), last.dark[:len(last.dark)+1]
		if c := curve(padded.at, at.X, at.Y); abs(c) >= faint {
			m.spots = append(m.spots, spot{int32(at.X), int32(at.Y), int32(tile), c, 1})
		}
	}
	m.thinSpots()
	return m
}

// thinSpots keeps an even sample of the spots of each tile that has more than its fit needs.
func (m *Map) thinSpots() {
	const most = 40
	counts, passed := make([]int, m.tiles()), make([]int, m.tiles())
	for _, s := range m.spots {
		counts[s.tile]++
	}
	var kept []spot
	for _, s := range m.spots {
		count := counts[s.tile]
		if passed[s.tile]*most%count < most {
			s.count = max(1, float32(count)/most)
			kept = append(kept, s)
		}
		passed[s.tile]++
	}
	m.spots = kept
}

// reach is how far, in cells, the neighbours lie that curve compares a cell with.
const reach = 3

func curve(at func(x, y int) float32, x, y int) float32 {
	return at(x, y) - (at(x-reach, y)+at(x+reach, y)+at(x, y-reach)+at(x, y+reach))/4
}

// tileSide is the side, in cells, of the parts of the window that may be wiped apart.
const tileSide = 24

func (m *Map) tileAt(at image.Point) int {
	at = at.Sub(m.area.Min).Div(tileSide)
	return at.Y*(m.area.Dx()/tileSide+1) + at.X
}

func (m *Map) tiles() int { return m.tileAt(m.area.Max.Sub(image.Pt(1, 1))) + 1 }

// addTo adds a share of each tile's dirt to a grid, as far as that reaches.
func (m *Map) addTo(g *grid, share func(tile int) float32) {
	for _, r := range m.runs {
		part := share(r.tile)
		for i, dark := range r.dark {
			if image.Pt(r.x+i, r.y).In(g.area) {
				g.Pix[g.index(r.x+i, r.y)] += part * dark
			}
		}
	}
}

func all(int) float32 { return 1 }

// subtractFrom returns the views without the dirt that they show, and the part
// of the map that the newest of them still show.
func (m *Map) subtractFrom(views []*View) (*Map, []*View) {
	rest := make([]*View, len(views))
	var detail, scratch grid
	if m == nil || m.sensor != views[0].sensor {
		for k, v := range views {
			rest[k] = v.whole(&detail, &scratch)
		}
		return nil, rest
	}
	shown := make([]float32, m.tiles())
	for k, v := range views {
		v.detail.unpack(&detail)
		shares := m.shares(detail.at)
		m.addTo(&detail, func(tile int) float32 { return -shares[tile] })
		for tile, share := range shares {
			if k < recent && share > shown[tile] {
				shown[tile] = min(share, 1)
			}
		}
		rest[k] = new(*v)
		rest[k].setDetail(&detail, &scratch)
	}
	wiped := slices.ContainsFunc(m.runs, func(r run) bool { return shown[r.tile] == 0 })
	if len(views) < leastIndependent || !wiped { // one or two views may just have missed it
		return m, rest
	}
	left := newGrid(m.area)
	m.addTo(&left, func(tile int) float32 { return shown[tile] })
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
	m.addTo(&sum, all)
	return newMap(s, sum)
}

// hides reports whether the dirt takes so much light that the skin behind it is lost in noise.
func (m *Map) hides() bool {
	const opaque, most = 0.6, 200 // darkness, which is 45% of the light; cells, or about ten specks
	if m == nil {
		return false
	}
	var hidden int
	for _, r := range m.runs {
		for _, dark := range r.dark {
			if dark > opaque {
				hidden++
			}
		}
	}
	return hidden > most
}
