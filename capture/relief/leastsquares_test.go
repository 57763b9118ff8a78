package relief

import (
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/floats"
)

func TestSolveFindsTheWeights(t *testing.T) {
	random, want := rand.New(rand.NewPCG(1, 2)), []float64{3, -2, 0, 0.5, 7}
	fit := newLeastSquares(len(want))
	for range 200 {
		shared := random.NormFloat64()
		terms := []float64{1, shared, 0, shared + random.NormFloat64(), random.Float64()} // the third is never seen
		fit.add(terms, floats.Dot(terms, want), 1)
	}
	if got := fit.solve(); !floats.EqualApprox(got, want, 1e-3) {
		t.Errorf("got %v, want %v", got, want)
	}
}
