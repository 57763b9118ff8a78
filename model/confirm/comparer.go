package confirm

import (
	"math"

	"veind/model/kernel"
)

// tileSide is the number of shifts, along each axis, that one kernel.Correlate tries.
const tileSide = 8

// Comparer compares one probe with many templates. It is meant to be reused, by
// one goroutine at a time, and then allocates nothing.
type Comparer struct {
	whitener     whitener
	aligner      aligner
	probe, other Detail
	// bordered is the probe with a border of half a tile, for CoarseScore.
	bordered [(rows + tileSide) * (cols + tileSide)]float32
}

// NewComparer returns a comparer with an empty probe.
func NewComparer() *Comparer { return new(Comparer) }

// SetProbe sets the template that later ones are compared with.
func (c *Comparer) SetProbe(t *Template) {
	c.whitener.whiten(&c.probe, t)
	c.aligner.setProbe(&c.probe)
	for row := range rows {
		copy(c.bordered[(row+tileSide/2)*(cols+tileSide)+tileSide/2:], c.probe.plain[row*cols:][:cols])
	}
}

// CoarseScore is a rough likeness of the probe and t, at a tenth of the cost of Score.
// It serves to pick, for one probe, the templates worth scoring.
func (c *Comparer) CoarseScore(t *Template) float32 {
	t.unpack(&c.other.value)
	return c.coarseScore(&c.other.value)
}

// CoarseScoreDetail is a like measure for a template that is already whitened.
func (c *Comparer) CoarseScoreDetail(d *Detail) float32 { return c.coarseScore(&d.plain) }

func (c *Comparer) coarseScore(g *grid) float32 {
	var tile [tileSide][tileSide]float32
	kernel.Correlate(&tile, g[:], cols, c.bordered[:], cols+tileSide, 1)
	var most float32
	for row := range tile {
		most = peak(most, tile[row][:])
	}
	return most / sqrt(kernel.Dot(g[:], g[:])+1)
}

// Score returns how far the similarity of the probe and t lies above that of
// strangers, in their standard deviations.
func (c *Comparer) Score(t *Template) float64 {
	c.Whiten(&c.other, t)
	return c.ScoreDetail(&c.other)
}

// Whiten sets d to the detail of t, for a template that is compared often.
func (c *Comparer) Whiten(d *Detail, t *Template) { c.whitener.whiten(d, t) }

// ScoreDetail is Score for a template that is already whitened.
func (c *Comparer) ScoreDetail(d *Detail) float64 {
	clarity := (c.probe.clarity + d.clarity) / 2
	// In faint veins, bending would fit the noise.
	fit := c.aligner.fit(d, 1/chanceSpread(&c.probe.patches, &d.patches), clarity > (faintClarity+fullClarity)/2)
	credit := clarityCredit * min(max(clarity-plainClarity, 0), fullClarity-plainClarity)
	return float64((fit-strangerMean)/strangerDeviation + credit)
}

// Warp returns the alignment that the last score found. It is valid until the next.
func (c *Comparer) Warp() *Warp { return &c.aligner.warp }

// The fit of strangers on the camera with the faintest veins in docs/developer/veinlab.md.
const (
	strangerMean      = 1.15
	strangerDeviation = 0.25
)

// Strangers with faint veins score higher than those with clear ones, since more
// of their patterns is tendons, which all hands share. The threshold is set for
// faint veins, and a pair gets clarityCredit for each unit of clarity above plainClarity.
const (
	clarityCredit = 2.5
	plainClarity  = 0.56
)

// The upper tail of strangers' scores is heavier than a normal one. On the camera
// with the faintest veins, a gallery's score for one template passes this line in
// normal quantiles half as often as stated, as far out as it can be observed.
const (
	tailSlope  = 1.4
	tailOffset = 0.3
)

// Threshold returns the score that a stranger reaches against one hand with at most the given chance.
func Threshold(chance float64) float64 {
	return tailSlope*normalQuantile(min(max(chance, 1e-300), 0.1)) + tailOffset
}

// normalQuantile returns the value that a standard normal variable exceeds with the given chance.
func normalQuantile(chance float64) float64 {
	if chance > 1e-15 {
		return math.Sqrt2 * math.Erfcinv(2*chance)
	}
	// Erfcinv loses its precision here, where the tail's asymptote is good to 0.01.
	square := -2 * math.Log(chance)
	return math.Sqrt(square - math.Log(2*math.Pi*square))
}
