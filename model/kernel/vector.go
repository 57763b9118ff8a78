//go:build (amd64 || arm64) && !noasm

package kernel

// The vector forms. Each n is above zero, and a multiple of block where it
// counts values.

//go:noescape
func dotVector(a, b *float32, n int) float32

// dotsVector takes fours×4 rows. Its n need only be a multiple of Side.
//
//go:noescape
func dotsVector(scores *float32, fours int, rows, probe *float32, n int)

//go:noescape
func addScaledVector(sum, x *float32, n int, scale float32)

//go:noescape
func maxAbsVector(x *float32, n int) float32

// dotInt8Vector takes a multiple of four blocks.
//
//go:noescape
func dotInt8Vector(row, probe *int8, n int) int32

//go:noescape
func quantiseVector(pixels *uint8, x *float32, n int, scale float32)

//go:noescape
func screenVector(peaks *Peaks, pixels *uint8, stride int, pairs *[4]int8, start *uint32, n, rows int)

//go:noescape
func descendVector(atoms *Atom, n int, residual *float32, stride int, weights, mask *float32, lambda float32)

//go:noescape
func correlateVector(out *[Side][Side]float32, weights *float32, rows, cols int, image *float32, stride, step int)

// matMulVector sets one tile of Side×Side.
//
//go:noescape
func matMulVector(c, a, b *float32, k, n int)

//go:noescape
func hammingVector(a, b *uint64, n int) int
