package csc

import (
	"cmp"
	"slices"

	"veind/model/kernel"
)

// Penalty changes the price of the coefficients of the needle at (row, col).
// It is given λ for each filter twice, as the price of one unit of a positive
// and of a negative coefficient, and may change any. A linear term g·z adds g
// to positive and takes g from negative. Prices below zero count as zero.
type Penalty func(row, col int, positive, negative []float32)

// refinePasses is the descent that follows a Refine's screening of all 64
// layers: about as much as in a sweep of Code.
const refinePasses = 8

// Refine runs one more sweep from the present code, on one thread, at the
// prices that penalty sets, or at λ if it is nil.
func (p *Pursuit) Refine(penalty Penalty) {
	n := p.dict.Len()
	plain, set := p.prices[0][:2*n], p.prices[1][:2*n]
	for i := range plain {
		plain[i] = p.lambda
	}
	for i := range p.bands {
		b := &p.bands[i]
		slices.SortFunc(b.atoms, func(x, y kernel.Atom) int { return cmp.Compare(x.Tag, y.Tag) })
		next, old := 0, len(b.atoms)
		for row := range b.rows {
			for col := range p.cols + margin {
				copy(set, plain)
				if penalty != nil {
					penalty(b.top+row-margin, col-margin, set[:n], set[n:])
				}
				first := next
				for next < old && b.atoms[next].Tag < tag(row, col+1, 0) {
					next++
				}
				p.reprice(b, row, col, b.atoms[first:next], set[:n], set[n:])
			}
		}
		p.descend(b, p.lambda, refinePasses)
	}
}

// reprice sets the prices of a needle's atoms, and nominates the filter whose
// correlation most exceeds its price.
func (p *Pursuit) reprice(b *band, row, col int, atoms []kernel.Atom, positive, negative []float32) {
	patch := p.patch(b.top+row, col)
	var taken [MaxFilters]bool
	price := func(a *kernel.Atom) {
		_, _, k := untag(a.Tag)
		a.Upper, a.Lower = a.Step*max(positive[k], 0)/p.lambda, -a.Step*max(negative[k], 0)/p.lambda
		taken[k] = true
	}
	for i := range atoms {
		price(&atoms[i])
	}
	var correlations [MaxFilters]float32
	kernel.Dots(correlations[:len(positive)], p.dict.filters, patch[:])
	best, most := -1, float32(0)
	for k, c := range correlations[:len(positive)] {
		if (c-positive[k] > most || -c-negative[k] > most) && !taken[k] {
			if excess := max(c-max(positive[k], 0), -c-max(negative[k], 0)); excess > most {
				best, most = k, excess
			}
		}
	}
	if best >= 0 {
		price(p.add(b, row, col, best))
	}
}
