package model

import (
	"cmp"
	"hash/crc32"
	"math"
	"slices"

	"veind/model/confirm"
	"veind/model/feature"
)

const (
	// cohortSize is the most hands in a cohort.
	cohortSize = 16
	// leastCompared is how many members, those most like a probe, must show that it is not like everybody.
	leastCompared = 3
	// cohortPrior is how many typical scores are mixed with a cohort's, so that a small one counts for less.
	cohortPrior = 4
	// cohortWeight scales the mean of the probe's and the hand's usual scores. At 1 it would
	// remove only a camera's offset; the two also vary apart, and each adds to a stranger's score.
	cohortWeight = 1.6
	// maxCohortCredit limits what low usual scores may add. They are also low when
	// most of a gallery is of another pose or camera, which says little about the rest.
	maxCohortCredit = 1
	// maxSpread limits the rise of the threshold. A wider spread comes from dirt in the templates,
	// and would lock out the residents. A probe with the same dirt is caught by its usual score.
	maxSpread = 1.25
	// leastPairs is the fewest scores from which a spread is estimated: those of five people.
	leastPairs = 10
)

// distribution is the mean and standard deviation of some scores.
type distribution struct{ mean, deviation float64 }

// typicalCode is the aligned W·t(z) of strangers with faint veins, under the built-in basis.
var typicalCode = distribution{0.09, 0.06}

// cohort is a sample of a gallery's hands. They are strangers to each other and
// to any other person, so they show how strangers score at this camera.
type cohort struct {
	members []cohortMember
	// spread, at least 1, is how much more widely the members' scores against
	// each other vary than the threshold assumes.
	spread float64
	// code is the aligned W·t(z) between strangers. It depends on the camera and the basis.
	code distribution
	// alike says that most members resemble each other, so that no score is certain.
	alike bool
}

type cohortMember struct {
	person string
	detail confirm.Detail
}

// currentCohort returns the cohort of the present hands. The caller holds g.mu.
func (g *Gallery) currentCohort(work *workspace) *cohort {
	c := g.cohort.Load()
	if c == nil {
		c = newCohort(work.comparer, sample(g.hands))
		g.cohort.Store(c)
	}
	return c
}

// sample picks hands by a hash of their names, so that the choice does not depend on their order.
func sample(hands []Hand) []*Hand {
	type lot struct {
		hand *Hand
		hash uint32
	}
	lots := make([]lot, len(hands))
	for i := range hands {
		lots[i] = lot{&hands[i], crc32.ChecksumIEEE([]byte(hands[i].Person + "\x00" + hands[i].Label))}
	}
	slices.SortFunc(lots, func(a, b lot) int { return cmp.Compare(a.hash, b.hash) })
	picked := make([]*Hand, min(cohortSize, len(hands)))
	for i := range picked {
		picked[i] = lots[i].hand.loaded()
	}
	return picked
}

func newCohort(comparer *confirm.Comparer, hands []*Hand) *cohort {
	c := &cohort{members: make([]cohortMember, len(hands))}
	var scores []float64
	var own, sharpened feature.Vector
	low, high := typicalCode.mean-typicalCode.deviation, typicalCode.mean+typicalCode.deviation
	codes := slices.Repeat([]float64{low, high}, cohortPrior)
	for i, hand := range hands {
		c.members[i].person = hand.Person
		comparer.Whiten(&c.members[i].detail, &hand.templates[0])
		comparer.SetProbe(&hand.templates[0])
		hand.row.Vector(&own)
		sharpened.Sharpen(&own)
		for j := range i {
			if hands[j].Person == hand.Person {
				continue
			}
			score := comparer.ScoreDetail(&c.members[j].detail)
			scores = append(scores, score)
			if score < certain {
				codes = append(codes, hands[j].row.Similarity(&sharpened, comparer.Warp()))
			}
		}
	}
	c.code = distributionOf(codes)
	slices.Sort(scores)
	c.alike = len(scores) > 0 && scores[len(scores)/2] > hopeless
	// A certain score is one hand under two names, which is no measure of strangers.
	strangers, _ := slices.BinarySearch(scores, certain)
	c.spread = min(max(1, provenSpread(scores[:strangers])), maxSpread)
	return c
}

// provenSpread returns the scores' standard deviation, less two standard errors of it.
func provenSpread(scores []float64) float64 {
	if len(scores) < leastPairs {
		return 0
	}
	return distributionOf(scores).deviation * (1 - 2/math.Sqrt(2*float64(len(scores))))
}

func distributionOf(scores []float64) distribution {
	var sum, squares float64
	for _, score := range scores {
		sum += score
		squares += score * score
	}
	n := float64(len(scores))
	return distribution{sum / n, math.Sqrt(max(0, squares-sum*sum/n) / (n - 1))}
}

// usualScore returns the mean score of the comparer's probe, and of one of a person's templates,
// against other people; or a high estimate of it, if that is within spare. It may change the probe.
func (c *cohort) usualScore(comparer *confirm.Comparer, person string, enrolled *confirm.Template, spare float64) float64 {
	usual := func(ofProbe, ofHand float64) float64 {
		// What the hands share, such as dirt at enrolment, helps only a probe that has it too.
		ofHand = min(ofHand, max(ofProbe, 0)+1)
		return max(cohortWeight*(ofProbe+ofHand)/2, -maxCohortCredit)
	}
	most := func(ofProbe float64) float64 { return usual(ofProbe, math.Inf(1)) }
	ofProbe := c.meanScore(comparer, person, func(mean float64) bool { return most(mean) <= spare })
	if most(ofProbe) <= spare {
		return most(ofProbe)
	}
	comparer.SetProbe(enrolled)
	return usual(ofProbe, c.meanScore(comparer, person, func(mean float64) bool { return usual(ofProbe, mean) <= spare }))
}

// meanScore returns the probe's mean score against the members, but for one person. It begins with
// those most like the probe, and stops at a high estimate of the mean if even that is harmless.
func (c *cohort) meanScore(comparer *confirm.Comparer, except string, harmless func(mean float64) bool) float64 {
	type other struct {
		detail *confirm.Detail
		coarse float32
	}
	others := make([]other, 0, cohortSize)
	for i := range c.members {
		if member := &c.members[i]; member.person != except {
			others = append(others, other{&member.detail, comparer.CoarseScoreDetail(&member.detail)})
		}
	}
	slices.SortFunc(others, func(a, b other) int { return cmp.Compare(b.coarse, a.coarse) })
	var sum float64
	weight := float64(len(others) + cohortPrior)
	for i, o := range others {
		if done := float64(i); i >= leastCompared {
			each := sum/done + 1/math.Sqrt(done) // a standard error above those so far
			if high := (sum + float64(len(others)-i)*each) / weight; harmless(high) {
				return high
			}
		}
		sum += min(comparer.ScoreDetail(o.detail), certain)
	}
	return sum / weight
}
