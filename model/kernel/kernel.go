package kernel

import "math/bits"

// block is the number of values that a vector loop takes in one turn.
const block = 32

// Padded rounds a length up to one that the vector forms take whole.
func Padded(n int) int { return (n + block - 1) / block * block }

// Name says which form runs on this machine: "avx2", "neon", "neon+sdot" or "go".
func Name() string {
	if vector() {
		return vectorName()
	}
	return "go"
}

// Dot returns the sum of a[i]*b[i]. b must be at least as long as a.
func Dot(a, b []float32) float32 {
	b = b[:len(a)]
	n := len(a) &^ (block - 1)
	if n == 0 || !vector() {
		return dotGo(a, b)
	}
	return dotVector(&a[0], &b[0], n) + dotGo(a[n:], b[n:])
}

func dotGo(a, b []float32) float32 {
	var sum float32
	for i, v := range a {
		sum += v * b[i]
	}
	return sum
}

// Dots sets scores[i] to the dot product of probe and the i-th of the
// consecutive rows, each as long as probe.
func Dots(scores, rows, probe []float32) {
	n := len(probe)
	rows = rows[:len(scores)*n]
	if fours := len(scores) / 4; fours > 0 && n > 0 && n%Side == 0 && vector() {
		dotsVector(&scores[0], fours, &rows[0], &probe[0], n)
		scores, rows = scores[4*fours:], rows[4*fours*n:]
	}
	for i := range scores {
		scores[i] = Dot(probe, rows[i*n:])
	}
}

// AddScaled adds scale*x[i] to each sum[i]. x must be at least as long as sum.
func AddScaled(sum []float32, scale float32, x []float32) {
	x = x[:len(sum)]
	if n := len(sum) &^ (block - 1); n > 0 && vector() {
		addScaledVector(&sum[0], &x[0], n, scale)
		sum, x = sum[n:], x[n:]
	}
	addScaledGo(sum, scale, x)
}

func addScaledGo(sum []float32, scale float32, x []float32) {
	for i, v := range x {
		sum[i] += scale * v
	}
}

// MaxAbs returns the largest magnitude in x, which must hold no NaN.
func MaxAbs(x []float32) float32 {
	n := len(x) &^ (block - 1)
	if n == 0 || !vector() {
		return maxAbsGo(x)
	}
	return max(maxAbsVector(&x[0], n), maxAbsGo(x[n:]))
}

func maxAbsGo(x []float32) float32 {
	var most float32
	for _, v := range x {
		if v > most || -v > most { // quicker than max, which must look for NaN
			most = max(v, -v)
		}
	}
	return most
}

// DotsInt8 sets scores[i] to the dot product of probe and the i-th of the
// consecutive rows, each as long as probe. No value may be -128.
func DotsInt8(scores []int32, rows, probe []int8) {
	n := len(probe) &^ (4*block - 1)
	for i := range scores {
		row := rows[i*len(probe) : (i+1)*len(probe) : len(rows)]
		if n == 0 || !vector() {
			scores[i] = dotInt8Go(row, probe)
		} else {
			scores[i] = dotInt8Vector(&row[0], &probe[0], n) + dotInt8Go(row[n:], probe[n:])
		}
	}
}

func dotInt8Go(row, probe []int8) (sum int32) {
	for i, v := range row {
		sum += int32(v) * int32(probe[i])
	}
	return sum
}

// Hamming returns the number of bits in which a and b differ. b must be at least
// as long as a. The vector forms take an even number of words, up to 62.
func Hamming(a, b []uint64) int {
	const most = 62 // more would overflow NEON's counts, which are bytes
	b = b[:len(a)]
	if n := len(a); n == 0 || n%2 != 0 || n > most || !vector() {
		return hammingGo(a, b)
	}
	return hammingVector(&a[0], &b[0], len(a))
}

func hammingGo(a, b []uint64) (count int) {
	for i, word := range a {
		count += bits.OnesCount64(word ^ b[i])
	}
	return count
}
