// Package raster has the few operations on pictures that drawing a hand and
// altering a frame share: sampling between pixels, blur and sensor noise.
package raster

import (
	"math"
	"math/rand/v2"
	"slices"

	"veind/vein"
)

// Grid is a picture of real numbers, row after row, at least 2 by 2.
type Grid struct {
	Width, Height int
	Pix           []float32
}

// New returns a grid of zeros.
func New(width, height int) Grid {
	return Grid{Width: width, Height: height, Pix: make([]float32, width*height)}
}

// Random returns a grid of normal noise with deviation sigma.
func Random(width, height int, sigma float64, random *rand.Rand) Grid {
	g := New(width, height)
	for i := range g.Pix {
		g.Pix[i] = float32(sigma * random.NormFloat64())
	}
	return g
}

// FromFrame returns the grey levels of a frame.
func FromFrame(frame vein.Frame) Grid {
	g := New(frame.Width, frame.Height)
	for i, level := range frame.Pix {
		g.Pix[i] = float32(level)
	}
	return g
}

// Row returns row y, sharing its values.
func (g *Grid) Row(y int) []float32 {
	return g.Pix[y*g.Width:][:g.Width]
}

// At interpolates the grid at a point. Beyond its border the border repeats.
func (g *Grid) At(x, y float32) float32 {
	x, y = Clamp(x, 0, float32(g.Width-1)), Clamp(y, 0, float32(g.Height-1))
	col, row := min(int(x), g.Width-2), min(int(y), g.Height-2)
	i, across := row*g.Width+col, x-float32(col)
	upper, lower := g.Pix[i:i+2], g.Pix[i+g.Width:][:2]
	return Mix(Mix(upper[0], upper[1], across), Mix(lower[0], lower[1], across), y-float32(row))
}

// Blurred returns a copy under Blur.
func (g *Grid) Blurred(sigma float64) Grid {
	out := Grid{Width: g.Width, Height: g.Height, Pix: slices.Clone(g.Pix)}
	out.Blur(sigma)
	return out
}

// Blur applies a near-Gaussian blur of deviation sigma, in pixels. The filter is
// recursive, so a wide blur costs no more than a narrow one.
func (g *Grid) Blur(sigma float64) {
	if sigma <= 0 {
		return
	}
	// A sweep there and back that keeps the share k has variance 2k/(1−k)².
	const rounds = 2
	variance := sigma * sigma / rounds
	keep := float32((variance + 1 - math.Sqrt(2*variance+1)) / variance)
	for range rounds {
		g.smearRows(keep)
		g.smearColumns(keep)
	}
}

// Blur returns a copy of a frame under the blur of Grid.Blur.
func Blur(frame vein.Frame, sigma float64) vein.Frame {
	levels, soft := FromFrame(frame), vein.NewFrame(frame.Width, frame.Height)
	levels.Blur(sigma)
	for i, level := range levels.Pix {
		soft.Pix[i] = Level(level)
	}
	return soft
}

// smearRows takes three rows at once, since each value in a row must wait for the one before.
func (g *Grid) smearRows(keep float32) {
	take, bottom := 1-keep, g.Height-1
	for y := 0; y <= bottom; y += 3 {
		// At the bottom a row may be taken twice. Both read before either writes, so they agree.
		a, b, c := g.Row(y), g.Row(min(y+1, bottom)), g.Row(min(y+2, bottom))
		b, c = b[:len(a)], c[:len(a)]
		u, v, w := a[0], b[0], c[0]
		for x := range a {
			u, v, w = take*a[x]+keep*u, take*b[x]+keep*v, take*c[x]+keep*w
			a[x], b[x], c[x] = u, v, w
		}
		for x := len(a) - 1; x >= 0; x-- {
			u, v, w = take*a[x]+keep*u, take*b[x]+keep*v, take*c[x]+keep*w
			a[x], b[x], c[x] = u, v, w
		}
	}
}

func (g *Grid) smearColumns(keep float32) {
	smear := func(row, from []float32) {
		for x, value := range row[:len(from)] {
			row[x] = Mix(value, from[x], keep)
		}
	}
	for y := 1; y < g.Height; y++ {
		smear(g.Row(y), g.Row(y-1))
	}
	for y := g.Height - 2; y >= 0; y-- {
		smear(g.Row(y), g.Row(y+1))
	}
}

// AddNoise adds normal sensor noise of deviation sigma, in grey levels.
func AddNoise(frame vein.Frame, sigma float64, random *rand.Rand) {
	if sigma <= 0 {
		return
	}
	// Each random byte picks one of 256 equally likely quantiles.
	var quantiles [256]int
	for i := range quantiles {
		quantiles[i] = int(math.Round(sigma * math.Sqrt2 * math.Erfinv((float64(i)-127.5)/128)))
	}
	for pixels := range slices.Chunk(frame.Pix, 8) {
		bytes := random.Uint64()
		for i, level := range pixels {
			pixels[i] = uint8(min(max(int(level)+quantiles[uint8(bytes)], 0), math.MaxUint8))
			bytes >>= 8
		}
	}
}

// Mix returns the value that lies the given share of the way from a to b.
func Mix(a, b, share float32) float32 {
	return a + (b-a)*share
}

// Clamp limits value to [low, high], and turns NaN into low. It is quicker than
// min and max, which pass NaNs on.
func Clamp(value, low, high float32) float32 {
	if value > high {
		return high
	}
	if value > low {
		return value
	}
	return low
}

// Level rounds value to the nearest grey level that a frame can hold.
func Level(value float32) uint8 {
	return uint8(min(max(int(value+0.5), 0), math.MaxUint8))
}
