package csc_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"veind/model/csc"
	"veind/model/kernel"
)

func TestNewDictionaryNamesWhatIsWrong(t *testing.T) {
	good := sampled(t, 1).Filters()
	for name, c := range map[string]struct {
		filters []float32
		want    string
	}{
		"empty":    {nil, "0 values"},
		"cut off":  {slices.Concat(good, good[1:]), "127 values"},
		"too many": {slices.Repeat(good, csc.MaxFilters+1), "1 to 256 filters"},
		"zero":     {slices.Concat(good, make([]float32, csc.Area)), "filter 1"},
		"NaN":      {slices.Concat(good[1:], []float32{float32(math.NaN())}), "filter 0"},
		"infinite": {slices.Concat(good[1:], []float32{float32(math.Inf(1))}), "filter 0"},
	} {
		if _, err := csc.NewDictionary(c.filters); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want an error with %q", name, err, c.want)
		}
	}
}

func TestStoredFiltersComeBackBitForBit(t *testing.T) {
	d := sampled(t, csc.DefaultFilters)
	again, err := csc.NewDictionary(d.Filters())
	if err != nil || !slices.Equal(again.Filters(), d.Filters()) {
		t.Errorf("the filters changed (error: %v)", err)
	}
}

func TestGradientMatchesFiniteDifferences(t *testing.T) {
	const rows, cols, h = 16, 24, 1e-2
	d, pursuit := sampled(t, 4), csc.NewPursuit(rows, cols)
	p := problem{slices.Clone(d.Filters()), curves(rows, cols, 6), rows, cols}
	pursuit.Code(d, p.signal, lambda, 2)
	gradient := make(csc.Gradient, len(p.filters))
	pursuit.AddGradient(gradient)
	if kernel.MaxAbs(gradient) < 1 {
		t.Fatal("the gradient is too small to tell")
	}
	for i, v := range d.Filters() {
		p.filters[i] = v + h
		above := p.objective(pursuit.Coefficients())
		p.filters[i] = v - h
		below := p.objective(pursuit.Coefficients())
		p.filters[i] = v
		if want := (above - below) / (2 * h); math.Abs(float64(gradient[i])-want) > 1e-3 {
			t.Errorf("weight %d: gradient %v, want %v", i, gradient[i], want)
		}
	}
}

func TestLearningHelpsOnUnseenSignals(t *testing.T) {
	const rows, cols = 32, 40
	pursuit, learner := csc.NewPursuit(rows, cols), csc.NewLearner(sampled(t, 8))
	unseen := func() float64 {
		pursuit.Code(learner.Dictionary(), curves(rows, cols, 999), lambda, 3)
		return pursuit.Objective()
	}
	before, gradient := unseen(), make(csc.Gradient, 8*csc.Area)
	for seed := range uint64(40) {
		pursuit.Code(learner.Dictionary(), curves(rows, cols, seed), lambda, 2)
		pursuit.AddGradient(gradient)
		if err := learner.Step(0.1, gradient); err != nil {
			t.Fatal(err)
		}
	}
	if after := unseen(); after > 0.95*before {
		t.Errorf("the objective went from %v to %v", before, after)
	}
	if kernel.MaxAbs(gradient) != 0 {
		t.Error("Step left the gradient uncleared")
	}
}

func TestLassoMeetsTheConditionsOfTheOptimum(t *testing.T) {
	const n, size, lambda, tolerance = 50, 30, 0.2, 0.01
	random, values := rand.New(rand.NewPCG(3, 3)), make([]float32, (n+1)*size)
	for i := range values {
		values[i] = float32(random.NormFloat64())
	}
	atoms, signal := values[:n*size], values[n*size:]
	for atom := range slices.Chunk(atoms, size) {
		csc.Normalise(atom)
	}
	lasso, residual := csc.Lasso{Atoms: atoms, Lambda: lambda, Rounds: 200}, slices.Clone(signal)
	z := make([]float64, n)
	for _, term := range lasso.Solve(nil, residual) {
		z[term.Atom] = float64(term.Value)
		kernel.AddScaled(signal, -term.Value, atoms[term.Atom*size:])
	}
	for k, value := range z {
		pull := float64(kernel.Dot(signal, atoms[k*size:]))
		if math.Abs(pull) > lambda+tolerance || value != 0 && math.Abs(pull-math.Copysign(lambda, value)) > tolerance {
			t.Errorf("atom %d at %v is pulled by %v", k, value, pull)
		}
	}
	if kernel.AddScaled(signal, -1, residual); kernel.MaxAbs(signal) > 1e-4 {
		t.Error("the residual is not that of the terms")
	}
}
