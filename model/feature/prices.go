package feature

import (
	"veind/model/csc"
	"veind/model/kernel"
)

// Prices returns the penalty that adds slope·pool(z), linearised at code, to a
// pursuit's objective. Pooling sees only the size and sign of each coefficient,
// so the term changes nothing but their prices. The penalty serves one goroutine at a time.
func (b *Basis) Prices(slope Vector, code []csc.Coefficient) csc.Penalty {
	smooth(slope[:])
	const stride = csc.MaxSize + csc.Side
	needles := make(map[int][]csc.Coefficient, len(code))
	for _, c := range code {
		at := int(c.Row)*stride + int(c.Col)
		needles[at] = append(needles[at], c)
	}
	// Nearly all coefficients are zero. Their prices are worked out for each cell, by sign and filter.
	filters := b.dictionary.Len()
	width := kernel.Padded(2 * filters)
	place := func(signed int) int { return signed%2*filters + signed/2 }
	weights, atCells := make([]float32, Channels*width), make([]float32, Cells*width)
	for i, weight := range b.projection {
		weights[i%Channels*width+place(i/Channels)] = weight * compressSlope(0)
	}
	for i, here := range &slope {
		kernel.AddScaled(atCells[i/Channels*width:][:width], here, weights[i%Channels*width:])
	}
	prices := make([]float32, width)
	return func(row, col int, positive, negative []float32) {
		clear(prices)
		for _, corner := range cornersOf(row, col) {
			kernel.AddScaled(prices, corner.share, atCells[corner.cell*width:])
		}
		for _, c := range needles[row*stride+col] { // these lie further up the square root
			signed, size := split(c)
			prices[place(signed)] *= compressSlope(size) / compressSlope(0)
		}
		kernel.AddScaled(positive, 1, prices)
		kernel.AddScaled(negative, 1, prices[filters:])
	}
}
