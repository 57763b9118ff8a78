package confirm

import (
	"math"
	"sync"

	"veind/model/kernel"
)

// The spectrum's size. It is larger than a grid, so that opposite edges do not meet.
const (
	spectrumRows = rows + 8
	spectrumCols = cols + 8
)

var spectrumSize = size{spectrumRows, spectrumCols}

type spectrum [spectrumRows * spectrumCols]float32

const (
	// The band that whitening keeps, in cycles a cell. Below it is the shading of
	// bones and tendons, which hands share; above it is noise.
	lowestFrequency  = 0.1
	highestFrequency = 0.37
	// lengthwise counts frequencies along the hand as higher than those across it.
	// Veins run that way, so more of the fine detail there is noise.
	lengthwise = 1.15
	// powerSpread is the blur of the power spectrum, in steps of frequency.
	powerSpread = 1.2
	// powerFloor, a share of the mean power, keeps empty frequencies from being blown up.
	powerFloor = 0.01
	// quantisationNoise is about the power that rounding to four bits adds: less is no detail at all.
	quantisationNoise = 1e-3
	// fadeWidth, in cells, is how softly a pattern ends. A hard edge would be
	// whitened into a line, and the outline would count as a vein.
	fadeWidth = 1.25
)

// whitener flattens the spectrum of a template. Long parallel veins, which all
// hands have, then count for little, and bends, forks and fine vessels for more.
type whitener struct {
	lines        lineDamper
	fade         grid
	waves, power spectrum
}

var (
	fading    = newBlur(fadeWidth)
	forward   = newSeparable(size{rows, cols}, spectrumSize, hartley(spectrumRows), hartley(spectrumCols))
	inverse   = newSeparable(spectrumSize, size{rows, cols}, hartley(spectrumRows), hartley(spectrumCols))
	spreading = newSeparable(spectrumSize, spectrumSize, wrapped(gaussian(powerSpread)), wrapped(gaussian(powerSpread)))
)

// band returns the share of each wave that whitening keeps.
var band = sync.OnceValue(func() *spectrum {
	kept := new(spectrum)
	for i := range kept {
		u, v := i/spectrumCols, i%spectrumCols
		f := math.Hypot(lengthwise*float64(min(u, spectrumRows-u))/spectrumRows, float64(min(v, spectrumCols-v))/spectrumCols)
		low, high := f/lowestFrequency, f/highestFrequency
		kept[i] = float32((1-math.Exp(-low*low))*math.Exp(-math.Pow(high, 4))) + 1e-9 // never a denormal, which is slow
	}
	return kept
})

// Detail is a whitened template, ready to be compared.
type Detail struct {
	// value is scored. plain is value before its lines were damped, and is easier to align.
	plain, value grid
	seen         grid // 1 where the skin was seen, and 0 elsewhere
	patches      patches
	clarity      float32 // see faintClarity
}

// whiten sets d to the template's detail.
func (w *whitener) whiten(d *Detail, t *Template) {
	g := &d.value
	t.unpack(g)
	for i, value := range g {
		d.seen[i] = 0
		if value != 0 {
			d.seen[i] = 1
		}
	}
	fading.apply(w.fade[:], d.seen[:])
	// The mean goes too, or its step down to unseen skin would draw the outline.
	mean := kernel.Dot(g[:], d.seen[:]) / max(kernel.Dot(d.seen[:], d.seen[:]), 1)
	for i, share := range &w.fade {
		if g[i] = (g[i] - mean) * (2*share - 1) * d.seen[i]; share < 0.5 {
			g[i] = 0
		}
	}
	d.clarity = w.lines.measure(g)
	forward.apply(w.waves[:], g[:])
	w.flatten()
	inverse.apply(g[:], w.waves[:])
	for i := range g {
		g[i] *= d.seen[i]
	}
	d.plain = *g
	w.lines.damp(g, d.clarity)
	for i := range g {
		g[i] *= d.seen[i]
	}
	d.patches.measure(d)
}

// flatten divides each wave by the strength of those around it.
func (w *whitener) flatten() {
	w.waves.untangle()
	floor := powerFloor*kernel.Dot(w.waves[:], w.waves[:])/float32(len(w.waves)) + quantisationNoise
	for u := range spectrumRows {
		row, opposite := w.waves.row(u), w.waves.row(spectrumRows-u)
		power := w.power.row(u)
		power[0] = (row[0]*row[0]+opposite[0]*opposite[0])/2 + floor
		for v := 1; v < spectrumCols; v++ {
			wave, other := row[v], opposite[spectrumCols-v]
			power[v] = (wave*wave+other*other)/2 + floor
		}
	}
	spreading.apply(w.power[:], w.power[:])
	for i, kept := range band() {
		w.waves[i] *= kept / sqrt(w.power[i])
	}
	w.waves.untangle()
}

func (s *spectrum) row(u int) *[spectrumCols]float32 {
	return (*[spectrumCols]float32)(s[u%spectrumRows*spectrumCols:])
}

// untangle turns a Hartley transform of rows and columns into the true
// two-dimensional one, in which each value belongs to one direction, and back.
func (s *spectrum) untangle() {
	for u := 1; u < spectrumRows/2; u++ {
		upper, lower := s.row(u), s.row(spectrumRows-u)
		for v := 1; v < spectrumCols/2; v++ {
			w := spectrumCols - v
			excess := (upper[v] + lower[w] - upper[w] - lower[v]) / 2
			upper[v], lower[w], upper[w], lower[v] = upper[v]-excess, lower[w]-excess, upper[w]+excess, lower[v]+excess
		}
	}
}
