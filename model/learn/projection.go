package learn

import (
	"context"
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"veind/internal/sys/task"
	"veind/model/csc"
	"veind/model/feature"
	"veind/vein"
)

const (
	// projectionBatches gives some 30 cells for each signed filter.
	projectionBatches = 8
	// cellStep thins the grid out: neighbouring cells say much the same.
	cellStep = 3
	// cellsPerPattern is how many cells that leaves.
	cellsPerPattern = (feature.Cells + cellStep - 1) / cellStep
)

// fitProjection finds the channels in which a cell of one view of a hand best
// agrees with the same cell of another: the leading eigenvectors of their cross moments.
// Unlike a plain PCA it ignores noise, since the two views do not share theirs.
// With labels, it also avoids what different hands share.
func fitProjection(ctx context.Context, dictionary *csc.Dictionary, source *pairSource, labels bool) (*feature.Basis, error) {
	var ones, others []*vein.Pattern
	for range projectionBatches {
		for _, pair := range source.draw(BatchSize) {
			ones, others = append(ones, pair.one), append(others, pair.other)
		}
	}
	cells, err := poolCells(ctx, dictionary, append(ones, others...))
	if err != nil {
		return nil, err
	}
	count, signs := cells.Dims()
	first, second := cells.Slice(0, count/2, 0, signs), mat.DenseCopyOf(cells.Slice(count/2, count, 0, signs))
	whitening := mat.DenseCopyOf(mat.NewDiagDense(signs, slices.Repeat([]float64{1}, signs)))
	if labels {
		subtractMeanHand(second)
		if whitening, err = whiteningOf(cells); err != nil {
			return nil, err
		}
	}
	var cross mat.Dense
	cross.Mul(first.T(), second)
	cross.Add(&cross, cross.T())
	cross.Product(whitening.T(), mat.DenseCopyOf(&cross), whitening)

	var eigen mat.EigenSym
	if !eigen.Factorize(mat.NewSymDense(signs, cross.RawMatrix().Data), true) {
		return nil, errNoProjection
	}
	var vectors mat.Dense
	eigen.VectorsTo(&vectors)
	vectors.Mul(whitening, mat.DenseCopyOf(&vectors))
	values := eigen.Values(nil) // rising
	projection := make([]float32, signs*feature.Channels)
	for channel := range feature.Channels {
		k := signs - 1 - channel
		// Nearly whitened: the first channel is the mean cell, and would outweigh the others.
		scale := math.Pow(values[signs-feature.Channels]/values[k], 0.4)
		for sign := range signs {
			projection[sign*feature.Channels+channel] = float32(scale * vectors.At(sign, k))
		}
	}
	return feature.NewBasis(dictionary, projection)
}

var errNoProjection = errors.New("the patterns give no projection")

// subtractMeanHand takes from each cell its mean over all patterns. The cross moments
// are then a hand's with itself less those with other hands, which is what the
// label term asks of the projection: 1 for the own row of W, and 0 for the rest.
func subtractMeanHand(cells *mat.Dense) {
	count, signs := cells.Dims()
	for cell := range cellsPerPattern {
		mean := make([]float64, signs)
		for row := cell; row < count; row += cellsPerPattern {
			floats.AddScaled(mean, cellsPerPattern/float64(count), cells.RawRowView(row))
		}
		for row := cell; row < count; row += cellsPerPattern {
			floats.Sub(cells.RawRowView(row), mean)
		}
	}
}

// whiteningOf returns a map that evens out the cells' power in all directions, since t(z)
// is normalised by that power. The mean power is added to each, so that rare filters stay small.
func whiteningOf(cells *mat.Dense) (*mat.Dense, error) {
	var power mat.SymDense
	power.SymOuterK(1, cells.T())
	signs := power.SymmetricDim()
	power.ScaleSym(float64(signs)/(power.Trace()+1), &power)
	for i := range signs {
		power.SetSym(i, i, power.At(i, i)+1)
	}
	var root mat.SymDense
	if root.PowPSD(&power, -0.5) != nil {
		return nil, errNoProjection
	}
	return mat.DenseCopyOf(&root), nil
}

// poolCells returns a row for each sampled cell of each pattern, with a column for each signed filter.
func poolCells(ctx context.Context, dictionary *csc.Dictionary, patterns []*vein.Pattern) (*mat.Dense, error) {
	signs := feature.Signs(dictionary)
	cells := mat.NewDense(len(patterns)*cellsPerPattern, signs, nil)
	return cells, task.Each(ctx, len(patterns), func(i int) error {
		pursuit, grid := feature.NewPursuit(), make([]float32, feature.Cells*signs)
		pursuit.Code(dictionary, patterns[i][:], feature.Lambda, feature.Sweeps)
		feature.PoolSigns(grid, pursuit.Coefficients())
		for cell := range cellsPerPattern {
			row := cells.RawRowView(i*cellsPerPattern + cell)
			for sign, value := range grid[cell*cellStep*signs:][:signs] {
				row[sign] = float64(value)
			}
		}
		return nil
	})
}
