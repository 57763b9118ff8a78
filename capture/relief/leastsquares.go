package relief

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// leastSquares gathers the normal equations of a linear fit, one observation at a time.
type leastSquares struct {
	left  []float64 // the upper triangle of a square matrix
	right []float64
}

func newLeastSquares(unknowns int) *leastSquares {
	return &leastSquares{make([]float64, unknowns*unknowns), make([]float64, unknowns)}
}

func (l *leastSquares) add(terms []float64, value, weight float64) {
	for i, term := range terms {
		if term == 0 {
			continue
		}
		term *= weight
		l.right[i] += term * value
		row := l.left[i*len(terms):][i:len(terms)]
		for j, other := range terms[i:] {
			row[j] += term * other
		}
	}
}

// after returns a copy with so many more unknowns, which come first.
func (l *leastSquares) after(more int) *leastSquares {
	n := len(l.right)
	grown := newLeastSquares(more + n)
	copy(grown.right[more:], l.right)
	for i := range n {
		copy(grown.left[(more+i)*(more+n)+more:], l.left[i*n:][:n])
	}
	return grown
}

// addPair adds two neighbouring unknowns to an observation whose last terms have been added already.
func (l *leastSquares) addPair(first int, pair [2]float64, last []float64, value, weight float64) {
	n := len(l.right)
	for k, term := range pair {
		term *= weight
		row := l.left[(first+k)*n:][:n]
		l.right[first+k] += term * value
		for j := k; j < len(pair); j++ {
			row[first+j] += term * pair[j]
		}
		row = row[n-len(last):]
		for j, other := range last {
			row[j] += term * other
		}
	}
}

// solve leaves near 0 each unknown that the observations say nothing of. It is
// Cholesky's method, written out because gonum's matrices would add 3 MB to veind.
func (l *leastSquares) solve() []float64 {
	const ridge = 1e-3
	n := len(l.right)
	factor, solution := slices.Clone(l.left), slices.Clone(l.right)
	row := func(i int) []float64 { return factor[i*n:][i:n] } // from the diagonal on
	for i := range n {
		own := row(i)
		if own[0] += ridge; !(own[0] > 0) {
			return make([]float64, n)
		}
		floats.Scale(1/math.Sqrt(own[0]), own)
		solution[i] /= own[0]
		floats.AddScaled(solution[i+1:], -solution[i], own[1:])
		for j := 1; j < len(own); j++ {
			floats.AddScaled(row(i+j), -own[j], own[j:])
		}
	}
	for i := n - 1; i >= 0; i-- {
		solution[i] = (solution[i] - floats.Dot(row(i)[1:], solution[i+1:])) / row(i)[0]
	}
	return solution
}
