package kernel

import (
	"encoding/binary"
	"math"
)

const (
	// Side is the width and height of a filter, in pixels.
	Side = 8
	// Area is the number of values in a filter.
	Area = Side * Side
	// Lanes is the number of patches that one Screen looks at.
	Lanes = 48
	// ScreenWidth is the number of bytes that Screen reads from each row.
	ScreenWidth = 2*Lanes + Side - 2
	// Zero is the byte that stands for a pixel of zero. Pixels lie in 1..127,
	// so they mean the same to signed and to unsigned instructions.
	Zero = 64

	// weightScale turns a filter of unit length into bytes. With it, rounding
	// of weights and of pixels disturbs a correlation about equally.
	weightScale = 80
)

// Bank is a set of filters rounded to bytes, to find quickly which one fits a
// patch best. A correlation is off by about 0.5% of the patch's length.
type Bank struct {
	// rows is the height of a filter. Its width is Side.
	rows int
	// pairs holds, for each group of filters, each two neighbouring taps of
	// each filter. They stand twice, since 32 bits are the cheapest to broadcast.
	pairs [][4]int8
	// start holds, in the low 16 bits for each filter, the sum that cancels the pixels' Zero.
	start []uint32
	// level is the largest pixel for which no correlation overflows 16 bits.
	level int
}

// NewBank rounds filters of at most unit length. Each has so many rows, from 1 to Side.
func NewBank(filters []float32, rows int) *Bank {
	taps := rows * Side
	n := (len(filters)/taps + group - 1) / group * group
	b := &Bank{rows: rows, pairs: make([][4]int8, n*taps/2), start: make([]uint32, n), level: Zero - 1}
	for k := range len(filters) / taps {
		sum, magnitude := 0, 0
		for tap, v := range filters[k*taps:][:taps] {
			w := int(math.RoundToEven(float64(v * weightScale)))
			pair := &b.pairs[b.pairAt(k, tap/2)]
			pair[tap%2], pair[tap%2+2] = int8(w), int8(w)
			sum += w
			magnitude += max(w, -w)
		}
		b.start[k] = uint32(uint16(-Zero * sum))
		b.level = min(b.level, math.MaxInt16/max(magnitude, 1))
	}
	return b
}

func (b *Bank) pairAt(filter, pair int) int {
	return (filter/group*b.rows*Side/2+pair)*group + filter%group
}

// Quantise rounds x to pixels as fine as Screen can take, and returns the score
// that stands for a correlation of one. x must hold no NaN.
func (b *Bank) Quantise(pixels []uint8, x []float32) (unit float32) {
	const floor = 1e-12 // keeps the scale finite
	scale := float32(b.level) / max(MaxAbs(x), floor)
	pixels = pixels[:len(x)]
	if n := len(x) &^ (block - 1); n > 0 && vector() {
		quantiseVector(&pixels[0], &x[0], n, scale)
		pixels, x = pixels[n:], x[n:]
	}
	quantiseGo(pixels, x, scale)
	return scale * weightScale
}

func quantiseGo(pixels []uint8, x []float32, scale float32) {
	for i, v := range x {
		pixels[i] = uint8(int32(math.RoundToEven(float64(v*scale))) + Zero)
	}
}

// Peaks holds, for each lane, the first filter whose correlation is largest in
// magnitude, and that magnitude.
type Peaks struct {
	Score, Filter [Lanes]int16
}

// Screen correlates every filter with the patches whose top left corners are
// pixels[0], pixels[2] and so on. Rows are stride bytes apart.
func (b *Bank) Screen(peaks *Peaks, pixels []uint8, stride int) {
	_ = pixels[(b.rows-1)*stride+ScreenWidth-1]
	*peaks = Peaks{}
	if vector() {
		screenVector(peaks, &pixels[0], stride, &b.pairs[0], &b.start[0], len(b.start), b.rows)
		return
	}
	b.screenGo(peaks, pixels, stride)
}

// screenGo carries four lanes of 16 bits in one word. Lanes borrow from each
// other on the way, but the sums are exact, and raised by half their range they
// come apart again.
func (b *Bank) screenGo(peaks *Peaks, pixels []uint8, stride int) {
	const ones = 0x0001_0001_0001_0001
	for lane := 0; lane < Lanes; lane += 4 {
		taps := make([][2]uint64, b.rows*Side/2, Area/2)
		for i := range taps {
			word := binary.LittleEndian.Uint64(pixels[i/(Side/2)*stride+i%(Side/2)*2+2*lane:])
			taps[i] = [2]uint64{word&(0xff*ones) - Zero*ones, word>>8&(0xff*ones) - Zero*ones}
		}
		for k := range b.start {
			pairs := b.pairs[b.pairAt(k, 0):][:(len(taps)-1)*group+1]
			sums := uint64(0x8000 * ones)
			for i := range taps {
				sums += taps[i][0]*uint64(pairs[i*group][0]) + taps[i][1]*uint64(pairs[i*group][1])
			}
			for i := lane; i < lane+4; i, sums = i+1, sums>>16 {
				sum := int16(sums ^ 0x8000)
				if score := max(sum, -sum); score > peaks.Score[i] {
					peaks.Score[i], peaks.Filter[i] = score, int16(k)
				}
			}
		}
	}
}
