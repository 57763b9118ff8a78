package csc_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"veind/model/csc"
)

const (
	rows, cols = 64, 80
	lambda     = 0.8
)

// curves draws a signal like a vein pattern: bright curves in dark borders, on noise.
func curves(rows, cols int, seed uint64) []float32 {
	random := rand.New(rand.NewPCG(seed, 7))
	sum := make([]float64, rows*cols)
	for range 8 {
		sin, cos := math.Sincos(math.Pi * random.Float64())
		x0, y0, bend := random.Float64()*float64(cols), random.Float64()*float64(rows), random.NormFloat64()/100
		for i := range sum {
			x, y := float64(i%cols)-x0, float64(i/cols)-y0
			along := x*cos + y*sin
			off := (y*cos - x*sin + bend*along*along) / 2.5
			sum[i] += 1.5 * (1 - off*off) * math.Exp(-off*off/2)
		}
	}
	signal := make([]float32, len(sum))
	for i, v := range sum {
		signal[i] = float32(math.Tanh(v + 0.1*random.NormFloat64()))
	}
	return signal
}

func sampled(t testing.TB, filters int) *csc.Dictionary {
	t.Helper()
	d, err := csc.SampleDictionary(filters, [][]float32{curves(rows, cols, 100), curves(rows, cols, 101)}, cols, 1)
	if err != nil {
		t.Fatal(err)
	}
	return d
}

// problem is equation 3 written out in float64, to judge the pursuit by.
type problem struct {
	filters    []float32
	signal     []float32
	rows, cols int
}

// under calls each with every pixel that an atom covers, and the atom's weight there.
func (p problem) under(row, col, filter int, each func(pixel int, weight float64)) {
	for r := max(row, 0); r < min(row+csc.Side, p.rows); r++ {
		for c := max(col, 0); c < min(col+csc.Side, p.cols); c++ {
			each(r*p.cols+c, float64(p.filters[filter*csc.Area+(r-row)*csc.Side+c-col]))
		}
	}
}

func (p problem) residual(code []csc.Coefficient) []float64 {
	residual := make([]float64, len(p.signal))
	for i, v := range p.signal {
		residual[i] = float64(v)
	}
	for _, z := range code {
		p.under(int(z.Row), int(z.Col), int(z.Filter), func(pixel int, weight float64) { residual[pixel] -= float64(z.Value) * weight })
	}
	return residual
}

func (p problem) objective(code []csc.Coefficient) (sum float64) {
	for _, v := range p.residual(code) {
		sum += v * v / 2
	}
	for _, z := range code {
		sum += lambda * math.Abs(float64(z.Value))
	}
	return sum
}

// correlate calls each with every atom, and its correlation with the residual.
func (p problem) correlate(residual []float64, each func(atom csc.Coefficient, correlation float64)) {
	for row := 1 - csc.Side; row < p.rows; row++ {
		for col := 1 - csc.Side; col < p.cols; col++ {
			for filter := range len(p.filters) / csc.Area {
				var sum float64
				p.under(row, col, filter, func(pixel int, weight float64) { sum += weight * residual[pixel] })
				each(csc.Coefficient{Row: int16(row), Col: int16(col), Filter: int32(filter)}, sum)
			}
		}
	}
}

// lowerBound is the dual objective at the code's residual. No code does better.
func (p problem) lowerBound(code []csc.Coefficient) (bound float64) {
	residual, most := p.residual(code), lambda
	p.correlate(residual, func(_ csc.Coefficient, correlation float64) { most = max(most, math.Abs(correlation)) })
	for i, v := range residual {
		v *= lambda / most
		bound += v*float64(p.signal[i]) - v*v/2
	}
	return bound
}

func TestTwoSweepsComeNearTheOptimum(t *testing.T) {
	const rows, cols = 32, 40
	d, pursuit := sampled(t, csc.DefaultFilters), csc.NewPursuit(rows, cols)
	p := problem{d.Filters(), curves(rows, cols, 1), rows, cols}
	pursuit.Code(d, p.signal, lambda, 30)
	best, bound := p.objective(pursuit.Coefficients()), p.lowerBound(pursuit.Coefficients())
	if best > 1.02*bound {
		t.Fatalf("30 sweeps reach %v, but the optimum may be as low as %v", best, bound)
	}
	for sweeps, gap := range map[int]float64{1: 0.08, 2: 0.02, 3: 0.01} {
		pursuit.Code(d, p.signal, lambda, sweeps)
		if got := p.objective(pursuit.Coefficients()); got > (1+gap)*best {
			t.Errorf("%d sweeps reach %v, more than %v above %v", sweeps, got, gap, best)
		}
	}
}

func TestResidualAndObjectiveAreThoseOfTheCode(t *testing.T) {
	dictionaries := []*csc.Dictionary{sampled(t, 1), sampled(t, 5), sampled(t, 14)}
	rapid.Check(t, func(t *rapid.T) {
		rows, cols := rapid.IntRange(csc.Side, 20).Draw(t, "rows"), rapid.IntRange(csc.Side, 110).Draw(t, "cols")
		d := rapid.SampledFrom(dictionaries).Draw(t, "dictionary")
		p := problem{d.Filters(), curves(rows, cols, rapid.Uint64().Draw(t, "seed")), rows, cols}
		pursuit := csc.NewPursuit(rows, cols)
		pursuit.Code(d, p.signal, lambda, rapid.IntRange(0, 2).Draw(t, "sweeps"))
		code, residual := pursuit.Coefficients(), make([]float32, rows*cols)
		pursuit.Residual(residual)
		for i, want := range p.residual(code) {
			if math.Abs(float64(residual[i])-want) > 1e-4 {
				t.Fatalf("pixel %d has residual %v, want %v", i, residual[i], want)
			}
		}
		if got, want := pursuit.Objective(), p.objective(code); math.Abs(got-want) > 1e-4*want {
			t.Fatalf("objective %v, want %v", got, want)
		}
		seen := map[csc.Coefficient]bool{}
		for _, z := range code {
			atom := csc.Coefficient{Row: z.Row, Col: z.Col, Filter: z.Filter}
			if z.Value == 0 || seen[atom] {
				t.Fatalf("%+v is zero or listed twice", z)
			}
			seen[atom] = true
		}
	})
}

func TestFindsPlantedFilters(t *testing.T) {
	const rows, cols = 24, 200 // wider than one screening
	random, filters := rand.New(rand.NewPCG(1, 1)), make([]float32, csc.MaxFilters*csc.Area)
	for i := range filters {
		filters[i] = float32(random.NormFloat64())
	}
	d, err := csc.NewDictionary(filters)
	if err != nil {
		t.Fatal(err)
	}
	want := []csc.Coefficient{{Row: 0, Col: 0, Filter: 0, Value: 3}, {Row: 5, Col: 89, Filter: 128, Value: -4}, {Row: 16, Col: 192, Filter: 255, Value: 5}}
	p := problem{d.Filters(), make([]float32, rows*cols), rows, cols}
	for i, v := range p.residual(want) {
		p.signal[i] = float32(-v)
	}
	pursuit := csc.NewPursuit(rows, cols)
	pursuit.Code(d, p.signal, lambda, 3)
	if got := pursuit.Coefficients(); !slices.EqualFunc(got, want, func(got, want csc.Coefficient) bool {
		shrunk := float64(want.Value) - math.Copysign(lambda, float64(want.Value))
		return got.Row == want.Row && got.Col == want.Col && got.Filter == want.Filter && math.Abs(float64(got.Value)-shrunk) < 0.01
	}) {
		t.Errorf("got %v, want %v each shrunk by λ", got, want)
	}
}

// Coarse screening cannot see a filter whose rows cancel in pairs.
func TestFindsARoughFilterAmongSmoothOnes(t *testing.T) {
	const smooth = 20
	rough := make([]float32, csc.Area)
	for i := range rough {
		rough[i] = float32(1 - i/csc.Side%2*2)
	}
	d, err := csc.NewDictionary(slices.Concat(sampled(t, smooth).Filters(), rough))
	if err != nil {
		t.Fatal(err)
	}
	p := problem{d.Filters(), make([]float32, rows*cols), rows, cols}
	planted := []csc.Coefficient{{Row: 20, Col: 31, Filter: smooth, Value: 5}}
	for i, v := range p.residual(planted) {
		p.signal[i] = float32(-v)
	}
	pursuit := csc.NewPursuit(rows, cols)
	pursuit.Code(d, p.signal, lambda, 8)
	if got, want := pursuit.Objective(), 5*lambda-lambda*lambda/2; got > 1.01*want {
		t.Errorf("objective %v, want %v", got, want)
	}
}

func TestBlankSignalHasNoCode(t *testing.T) {
	pursuit := csc.NewPursuit(rows, cols)
	pursuit.Code(sampled(t, 9), make([]float32, rows*cols), lambda, 2)
	if code := pursuit.Coefficients(); len(code) > 0 || pursuit.Objective() != 0 {
		t.Errorf("got %v with objective %v", code, pursuit.Objective())
	}
}

func TestSignalThatIsNotFiniteDoesNoLastingHarm(t *testing.T) {
	d, pursuit, signal := sampled(t, 5), csc.NewPursuit(rows, cols), curves(rows, cols, 2)
	pursuit.Code(d, signal, lambda, 1)
	want := slices.Clone(pursuit.Coefficients())
	for _, bad := range []float64{math.NaN(), math.Inf(-1), math.MaxFloat32} {
		pursuit.Code(d, slices.Repeat([]float32{float32(bad), 1}, rows*cols/2), lambda, 1)
		pursuit.Code(d, signal, lambda, 1)
		if !slices.Equal(pursuit.Coefficients(), want) {
			t.Errorf("after a signal of %v, the next has another code", bad)
		}
	}
}

func TestCodeDependsOnNeitherThreadsNorEarlierUse(t *testing.T) {
	d, other := sampled(t, 12), sampled(t, 7)
	for _, rows := range []int{csc.Side, 33, rows} {
		signal, pursuit := curves(rows, cols, 2), csc.NewPursuit(rows, cols)
		pursuit.Code(d, signal, lambda, 2)
		want := slices.Clone(pursuit.Coefficients())
		for _, threads := range []int{1, 2, 3, 100} {
			pursuit.SetThreads(threads)
			pursuit.Code(other, curves(rows, cols, 3), lambda/2, 1)
			pursuit.Code(d, signal, lambda, 2)
			if !slices.Equal(pursuit.Coefficients(), want) {
				t.Errorf("%d rows on %d threads give another code", rows, threads)
			}
		}
	}
}

func TestReuseAllocatesNothing(t *testing.T) {
	d, signal, pursuit := sampled(t, 12), curves(rows, cols, 4), csc.NewPursuit(rows, cols)
	if n := testing.AllocsPerRun(3, func() {
		pursuit.Code(d, signal, lambda, 2)
		pursuit.Refine(nil)
		pursuit.Coefficients()
	}); n > 0 {
		t.Errorf("%v allocations a run", n)
	}
}

func TestRefineMinimisesAtThePenaltysPrices(t *testing.T) {
	const rows, cols, tolerance = 16, 24, 0.01
	d, pursuit := sampled(t, 6), csc.NewPursuit(rows, cols)
	p := problem{d.Filters(), curves(rows, cols, 5), rows, cols}
	slope := func(row, col, filter int) float64 { return 0.4 * math.Sin(float64(row+3*col+5*filter)) }
	pursuit.Code(d, p.signal, lambda, 2)
	for range 30 {
		pursuit.Refine(func(row, col int, positive, negative []float32) {
			for k := range positive {
				positive[k] += float32(slope(row, col, k))
				negative[k] -= float32(slope(row, col, k))
			}
		})
	}
	values := map[csc.Coefficient]float32{}
	for _, z := range pursuit.Coefficients() {
		values[csc.Coefficient{Row: z.Row, Col: z.Col, Filter: z.Filter}] = z.Value
	}
	p.correlate(p.residual(pursuit.Coefficients()), func(atom csc.Coefficient, correlation float64) {
		pull := correlation - slope(int(atom.Row), int(atom.Col), int(atom.Filter))
		value := float64(values[atom])
		if math.Abs(pull) > lambda+tolerance || value != 0 && math.Abs(pull-math.Copysign(lambda, value)) > tolerance {
			t.Errorf("%+v at %v is pulled by %v", atom, value, pull)
		}
	})
}

func BenchmarkCode(b *testing.B) {
	d, signal, pursuit := sampled(b, csc.DefaultFilters), curves(rows, cols, 1), csc.NewPursuit(rows, cols)
	for threads := 1; threads <= 2; threads++ {
		b.Run(fmt.Sprint("threads=", threads), func(b *testing.B) {
			b.ReportAllocs()
			pursuit.SetThreads(threads)
			for b.Loop() {
				pursuit.Code(d, signal, lambda, 2)
			}
		})
	}
}

func BenchmarkRefine(b *testing.B) {
	pursuit := csc.NewPursuit(rows, cols)
	pursuit.Code(sampled(b, csc.DefaultFilters), curves(rows, cols, 1), lambda, 2)
	for b.Loop() {
		pursuit.Refine(nil)
	}
}
