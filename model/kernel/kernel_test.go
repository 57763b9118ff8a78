package kernel

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

// nearly allows for sums of floats taken in another order.
var nearly = cmpopts.EquateApprox(1e-5, 1e-4)

func seeded() *rand.Rand { return rand.New(rand.NewPCG(1, 2)) }

// floats returns n values at a random alignment.
func floats(random *rand.Rand, n int) []float32 {
	x := make([]float32, n+7)
	for i := range x {
		x[i] = float32(random.NormFloat64())
	}
	return x[random.IntN(8):][:n]
}

func bytes(random *rand.Rand, n int) []int8 {
	x := make([]int8, n+31)
	for i := range x {
		x[i] = int8(random.IntN(255) - 127)
	}
	return x[random.IntN(32):][:n]
}

func TestDotEqualsItsTwin(t *testing.T) {
	t.Log("form:", Name())
	random := seeded()
	for n := range 200 {
		a, b := floats(random, n), floats(random, n)
		if got, want := Dot(a, b), dotGo(a, b); !cmp.Equal(got, want, nearly) {
			t.Errorf("%d values: got %v, want %v", n, got, want)
		}
	}
}

func TestDotsEqualsItsTwin(t *testing.T) {
	random := seeded()
	for _, n := range []int{0, 1, 8, 30, 64, 72, 320} {
		for count := range 10 {
			rows, probe, got := floats(random, count*n), floats(random, n), floats(random, count+1)
			want := slices.Clone(got) // the last is a guard
			for i := range count {
				want[i] = dotGo(probe, rows[i*n:])
			}
			Dots(got[:count], rows, probe)
			if diff := cmp.Diff(want, got, nearly); diff != "" {
				t.Errorf("%d rows of %d: %s", count, n, diff)
			}
		}
	}
}

func TestAddScaledEqualsItsTwin(t *testing.T) {
	random := seeded()
	for n := range 100 {
		x, got := floats(random, n), floats(random, n+1)
		want := slices.Clone(got)
		AddScaled(got[:n], -0.3, x)
		addScaledGo(want[:n], -0.3, x)
		if diff := cmp.Diff(want, got, nearly); diff != "" {
			t.Errorf("%d values: %s", n, diff)
		}
	}
}

func TestMaxAbsFindsThePeakAnywhere(t *testing.T) {
	random := seeded()
	for at := range 70 {
		for _, peak := range []float32{-9, 9} {
			x := floats(random, 71)
			x[at], x[70] = peak, 100
			if got := MaxAbs(x[:70]); got != 9 {
				t.Errorf("peak %v at %d: got %v", peak, at, got)
			}
		}
	}
}

func TestDotsInt8EqualsItsTwin(t *testing.T) {
	random := seeded()
	for _, n := range []int{0, 31, 128, 161, 256, 1920} {
		for count := range 10 {
			rows, probe := bytes(random, count*n), bytes(random, n)
			got := slices.Repeat([]int32{7}, count+1)
			want := slices.Clone(got)
			DotsInt8(got[:count], rows, probe)
			for i := range count {
				want[i] = dotInt8Go(rows[i*n:][:n], probe)
			}
			if !slices.Equal(got, want) {
				t.Errorf("%d rows of %d: got %v, want %v", count, n, got, want)
			}
		}
	}
}

func TestDotsInt8DoesNotSaturate(t *testing.T) {
	const n = 4096
	high, low := slices.Repeat([]int8{math.MaxInt8}, n), slices.Repeat([]int8{-math.MaxInt8}, n)
	got := make([]int32, 2)
	DotsInt8(got, slices.Concat(high, low), low)
	if want := []int32{-127 * 127 * n, 127 * 127 * n}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestDotsInt8RefusesTooFewRows(t *testing.T) {
	defer func() {
		if recover() == nil {
			t.Error("it read past the rows")
		}
	}()
	DotsInt8(make([]int32, 4), make([]int8, 4*32-1), make([]int8, 32))
}

func TestHammingEqualsItsTwin(t *testing.T) {
	random := seeded()
	var a, b, opposite []uint64
	for n := range 70 {
		if got, want := Hamming(a, b), hammingGo(a, b); got != want {
			t.Errorf("%d words: got %d, want %d", n, got, want)
		}
		if got := Hamming(a, opposite); got != 64*n {
			t.Errorf("%d opposite words differ in %d bits", n, got)
		}
		word := random.Uint64()
		a, b, opposite = append(a, word), append(b, random.Uint64()), append(opposite, ^word)
	}
}

func TestDescendEqualsItsTwin(t *testing.T) {
	const rows, stride, filters = 20, 29, 5
	random := seeded()
	got := Field{Residual: floats(random, rows*stride), Weights: unitFilters(random, filters, Side), Mask: make([]float32, stride), Stride: stride}
	for col := 3; col < stride-3; col++ {
		got.Mask[col] = 1
	}
	atoms := make([]Atom, 200)
	for i := range atoms {
		row, col := random.IntN(rows-Side+1), random.IntN(stride-Side+1)
		atoms[i] = Atom{
			Patch: int32(row*stride + col), Weights: int32(random.IntN(filters) * Area), Mask: int32(col),
			Value: float32(random.IntN(3) - 1), Step: random.Float32(), Upper: random.Float32(), Lower: -random.Float32(), Tag: int32(i),
		}
	}
	want, wantAtoms := got, slices.Clone(atoms)
	want.Residual = slices.Clone(got.Residual)
	got.Descend(atoms[:199], 1.3)
	want.descendGo(wantAtoms[:199], 1.3)
	if diff := cmp.Diff(wantAtoms, atoms, nearly) + cmp.Diff(want, got, nearly); diff != "" {
		t.Error(diff)
	}
}

func BenchmarkDotsInt8(b *testing.B) {
	const hands, n = 1024, 1920
	random := seeded()
	scores, rows, probe := make([]int32, hands), bytes(random, hands*n), bytes(random, n)
	b.SetBytes(hands * n)
	for b.Loop() {
		DotsInt8(scores, rows, probe)
	}
}
