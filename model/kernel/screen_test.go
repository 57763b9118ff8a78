package kernel

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func unitFilters(random *rand.Rand, n, rows int) []float32 {
	filters := floats(random, n*rows*Side)
	for filter := range slices.Chunk(filters, rows*Side) {
		length := float32(math.Sqrt(float64(dotGo(filter, filter))))
		for i := range filter {
			filter[i] /= length
		}
	}
	return filters
}

func TestQuantiseEqualsItsTwin(t *testing.T) {
	random := seeded()
	bank := NewBank(unitFilters(random, 3, Side), Side)
	for n := 1; n < 100; n++ {
		x, got, want := floats(random, n), make([]uint8, n+1), make([]uint8, n+1)
		bank.Quantise(got, x)
		quantiseGo(want, x, float32(bank.level)/maxAbsGo(x))
		if !slices.Equal(got, want) {
			t.Errorf("%d values: got %v, want %v", n, got, want)
		}
	}
}

// screen checks Screen against its twin, and against exact correlations.
func screen(t *testing.T, filters, image []float32, rows int) {
	t.Helper()
	const tolerance = 0.15 // for pixels up to about 4, and patches of length 8
	bank, stride, pixels := NewBank(filters, rows), len(image)/rows, make([]uint8, len(image))
	taps := rows * Side
	unit := bank.Quantise(pixels, image)
	var got, want Peaks
	got.Score[0], got.Filter[0] = math.MaxInt16, 1 // left from an earlier call
	bank.Screen(&got, pixels, stride)
	bank.screenGo(&want, pixels, stride)
	if got != want {
		t.Fatalf("got %v, the twin %v", got, want)
	}
	for lane := range Lanes {
		exact := make([]float32, len(filters)/taps)
		for i, w := range filters {
			exact[i/taps] += w * image[i%taps/Side*stride+i%Side+2*lane]
		}
		best, score, chosen := maxAbsGo(exact), float32(got.Score[lane])/unit, exact[got.Filter[lane]]
		if max(score-best, best-score) > tolerance || max(chosen, -chosen) < best-2*tolerance {
			t.Errorf("lane %d: scored %v for a filter worth %v, but the best is %v", lane, score, chosen, best)
		}
	}
}

func TestScreenFindsTheBestFilter(t *testing.T) {
	random := seeded()
	for _, n := range []int{1, 2, 3, 4, 5, 81, 256} {
		for _, rows := range []int{1, Side / 2, Side} {
			screen(t, unitFilters(random, n, rows), floats(random, rows*(ScreenWidth+n%3)), rows)
		}
	}
}

func TestScreenAtItsLimits(t *testing.T) {
	flat, spike := slices.Repeat([]float32{1.0 / Side}, Area), make([]float32, Area)
	spike[5] = -1
	for _, level := range []float32{1, -1, 0} {
		image := slices.Repeat([]float32{level}, Side*ScreenWidth)
		screen(t, spike, image, Side)
		screen(t, slices.Concat(spike, flat, flat, flat, flat), image, Side) // the first of equals wins
	}
}

func BenchmarkScreen(b *testing.B) {
	const filters = 81
	random := seeded()
	bank, pixels := NewBank(unitFilters(random, filters, Side), Side), make([]uint8, Side*ScreenWidth)
	bank.Quantise(pixels, floats(random, len(pixels)))
	var peaks Peaks
	for b.Loop() {
		bank.Screen(&peaks, pixels, ScreenWidth)
	}
	reportRate(b, Lanes*filters*Area)
}
