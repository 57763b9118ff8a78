// Package kernel holds the few loops in which recognition spends its time.
// Slices of numbers go in and come out; nothing is allocated or kept.
package kernel

// Dot returns the sum of a[i]*b[i]. The slices must be equally long.
func Dot(a, b []float32) float32 {
	var sum float32
	for i, v := range a {
		sum += v * b[i]
	}
	return sum
}

// DotsInt8 sets scores[i] to the dot product of probe and the i-th of the
// consecutive rows. A row is as long as probe, a multiple of 32, and no value
// is -128.
func DotsInt8(scores []int32, rows, probe []int8) {
	for i := range scores {
		var sum int32
		for j, v := range rows[i*len(probe):][:len(probe)] {
			sum += int32(v) * int32(probe[j])
		}
		scores[i] = sum
	}
}
