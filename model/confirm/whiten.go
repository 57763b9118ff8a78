package confirm

import (
	"math"

	"veind/model/kernel"
)

// The spectrum's size. It is larger than a grid, so that opposite edges do not meet.
const (
	spectrumRows = rows + 8
	spectrumCols = cols + 8
)

type spectrum [spectrumRows * spectrumCols]float32

const (
	// The band that whitening keeps, in cycles a cell. Below it is the shading of
	// bones and tendons, which hands share; above it is noise.
	lowestFrequency  = 0.1
	highestFrequency = 0.37
	// powerFloor, a share of the mean power, keeps empty frequencies from being blown up.
	powerFloor = 0.01
	// fadeWidth, in cells, is how softly a pattern ends. A hard edge would be
	// whitened into a line, and the outline would count as a vein.
	fadeWidth = 1.25
)

// whitener flattens the spectrum of a template. Long parallel veins, which all
// hands have, then count for little, and bends, forks and fine vessels for more.
type whitener struct {
	blur, forward, smooth, inverse separable
	band                           spectrum

	fade         grid
	waves, power spectrum
}

func newWhitener() *whitener {
	image, transform := size{rows, cols}, size{spectrumRows, spectrumCols}
	w := &whitener{
		blur:    newSeparable(image, image, gaussian(fadeWidth), gaussian(fadeWidth)),
		forward: newSeparable(image, transform, hartley(spectrumRows), hartley(spectrumCols)),
		smooth:  newSeparable(transform, transform, wrappedBinomial, wrappedBinomial),
		inverse: newSeparable(transform, image, hartley(spectrumRows), hartley(spectrumCols)),
	}
	for i := range w.band {
		u, v := i/spectrumCols, i%spectrumCols
		f := math.Hypot(float64(min(u, spectrumRows-u))/spectrumRows, float64(min(v, spectrumCols-v))/spectrumCols)
		w.band[i] = float32((1-math.Exp(-math.Pow(f/lowestFrequency, 2)))*math.Exp(-math.Pow(f/highestFrequency, 4))) + 1e-9
	}
	return w
}

// whiten sets g to the template's detail. Its length is one over the root of its
// regularity, so that the product of two is their correlation on the common scale.
func (w *whitener) whiten(g *grid, t *Template) {
	t.unpack(g)
	for i, value := range g {
		w.fade[i] = 0
		if value != 0 {
			w.fade[i] = 1
		}
	}
	seen := w.fade
	w.blur.apply(w.fade[:], seen[:])
	for i, share := range w.fade {
		if g[i] *= 2*share - 1; share < 0.5 {
			g[i] = 0
		}
	}
	w.forward.apply(w.waves[:], g[:])
	w.flatten()
	w.inverse.apply(g[:], w.waves[:])
	for i := range g {
		g[i] *= seen[i]
	}
	if r := regularity(g); r > 0 {
		scale := 1 / sqrt(r)
		for i := range g {
			g[i] *= scale
		}
	}
}

// flatten divides each wave by the strength of those around it.
func (w *whitener) flatten() {
	w.waves.untangle()
	floor := powerFloor*kernel.Dot(w.waves[:], w.waves[:])/float32(len(w.waves)) + 1e-6
	for u := range spectrumRows {
		row, opposite := w.waves.row(u), w.waves.row(spectrumRows-u)
		for v, wave := range row {
			other := opposite[(spectrumCols-v)%spectrumCols]
			w.power[u*spectrumCols+v] = (wave*wave+other*other)/2 + floor
		}
	}
	w.smooth.apply(w.power[:], w.power[:])
	for i, power := range w.power {
		w.waves[i] *= w.band[i] / sqrt(power)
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

const (
	// patchSide is the side, in cells, of the patches in which regularity is measured.
	patchSide = 4
	// longestLag is the farthest, in cells, that a patch is compared with itself.
	longestLag = 2
)

// regularity says how readily g matches a stranger by chance: a few clean lines
// do so more often than a dense or noisy texture, and a small area more often
// than a large one. By Bartlett's formula, the variance of a chance correlation
// is the sum of the squared autocorrelations; this is its root, taken patch by patch.
func regularity(g *grid) float32 {
	const stride = cols + 2*longestLag
	var padded [(rows + longestLag) * stride]float32
	for row := range rows {
		copy(padded[row*stride+longestLag:], g[row*cols:][:cols])
	}
	sum := squaredPatchProducts(g, g[:], cols)
	for down := 0; down <= longestLag; down++ {
		for across := -longestLag; across <= longestLag; across++ {
			if down > 0 || across > 0 { // each stands for the opposite lag too
				sum += 2 * squaredPatchProducts(g, padded[down*stride+longestLag+across:], stride)
			}
		}
	}
	return sqrt(sum)
}

func squaredPatchProducts(g *grid, moved []float32, stride int) (sum float32) {
	for top := 0; top < rows; top += patchSide {
		for left := 0; left < cols; left += patchSide {
			var product float32
			for row := top; row < top+patchSide; row++ {
				a, b := g[row*cols+left:][:patchSide], moved[row*stride+left:][:patchSide]
				product += a[0]*b[0] + a[1]*b[1] + a[2]*b[2] + a[3]*b[3]
			}
			sum += product * product
		}
	}
	return sum
}
