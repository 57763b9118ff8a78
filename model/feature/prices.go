package feature

import (
	"veind/model/csc"
	"veind/model/kernel"
)

// Prices returns the penalty that adds slope·Pool(z), linearised at code, to a
// pursuit's objective. Pool sees only the size and sign of each coefficient,
// so the term changes nothing but their prices.
func (b *Basis) Prices(slope Vector, code []csc.Coefficient) csc.Penalty {
	smooth(slope[:])
	needles := make(map[[2]int][]csc.Coefficient)
	for _, c := range code {
		at := [2]int{int(c.Row), int(c.Col)}
		needles[at] = append(needles[at], c)
	}
	var weights [2][Channels][]float32 // by sign and channel, for each filter
	for i, weight := range b.projection {
		column := &weights[i/Channels%2][i%Channels]
		*column = append(*column, weight)
	}
	return func(row, col int, positive, negative []float32) {
		prices, corners, present := [2][]float32{positive, negative}, cornersOf(row, col), needles[[2]int{row, col}]
		for channel := range Channels {
			var here float32
			for _, corner := range corners {
				here += corner.share * slope[corner.cell*Channels+channel]
			}
			// Nearly all coefficients are zero; the few others lie further up the square root.
			kernel.AddScaled(positive, here*compressSlope(0), weights[0][channel])
			kernel.AddScaled(negative, here*compressSlope(0), weights[1][channel])
			for _, c := range present {
				sign, size := split(c)
				prices[sign%2][c.Filter] += here * (compressSlope(size) - compressSlope(0)) * weights[sign%2][channel][c.Filter]
			}
		}
	}
}
