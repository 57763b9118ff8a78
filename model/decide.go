package model

import (
	"cmp"
	"math"
	"slices"

	"veind/model/confirm"
)

// All scores here are in the confirmation's units: standard deviations of strangers.
const (
	// codeWeight is the weight of the standardised W·t(z), beside the confirmation's 1.
	codeWeight = 0.3
	// poolSoftness is the temperature of the soft maximum over a hand's templates.
	// Close scores are about averaged, and a poor template costs little.
	poolSoftness = 3
	// maxLift is the most that W·t(z), the cohort and learned templates together may add to the
	// confirmation's score. A hand that the confirmation rejects stays out.
	maxLift = 2.5
	// certain is the score that ends a search. No stranger has come near it.
	certain = 12
	// certainEarly is the same for a hand's first templates, since the rest may bring their score down.
	certainEarly = certain + 0.75
	// hopeless is the score below which the cohort could not bring a match to any threshold.
	hopeless = 2.5
)

// evidence is how well the probe fits a hand.
type evidence struct {
	// confirmed is the confirmation's score alone, and fused has W·t(z) added.
	confirmed, fused float64
	// template is the enrolled one that fitted best.
	template *confirm.Template
	certain  bool // the hand reached certain, or its first templates certainEarly
	suspect  bool // see Match
}

// score returns the final score, given what the cohort says is usual for the probe and the hand.
func (e evidence) score(usual float64) float64 {
	return max(0, min(e.fused-usual, e.confirmed+maxLift))
}

// decide returns a match for each hand on the shortlist, likeliest first.
func (w *workspace) decide(hands []Hand, threshold float64) []Match {
	if len(w.shortlist) == 0 {
		return nil
	}
	var found [finalists]evidence
	needed := threshold + learnMargin // work that could only raise a score beyond this is left out
	compared := w.compareFinalists(found[:0], hands, &w.template, needed)
	best := slices.MaxFunc(compared, func(a, b evidence) int { return cmp.Compare(a.score(0), b.score(0)) })
	first := slices.Index(compared, best)

	// The cohort costs as much as the rest of a decision, so it is consulted
	// only in a close case, and only for the best hand. No other can be accepted.
	var usual float64
	if best.fused >= hopeless && (!best.certain || w.cohort.alike) {
		usual = w.cohort.usualScore(w.comparer, hands[w.shortlist[first].hand].Person, best.template, best.fused-needed)
	}
	w.matches = w.matches[:0]
	for _, c := range w.shortlist {
		w.matches = append(w.matches, Match{Person: hands[c.hand].Person, Hand: hands[c.hand].Label, Threshold: threshold})
	}
	for i, e := range compared {
		w.matches[i].Score = e.score(usual)
	}
	w.matches[0], w.matches[first] = w.matches[first], w.matches[0]
	w.matches[0].Accepted = w.matches[0].Score >= threshold
	w.matches[0].Suspect = slices.ContainsFunc(compared, func(e evidence) bool { return e.suspect })
	slices.SortStableFunc(w.matches[1:], func(a, b Match) int { return cmp.Compare(b.Score, a.Score) })
	return w.matches
}

// compareFinalists appends the evidence for the first hands of the shortlist, until one has the needed score
// or is certain. The best-ranked hand usually has. Only if it has not are the others put in order of coarse score.
func (w *workspace) compareFinalists(compared []evidence, hands []Hand, probe *confirm.Template, needed float64) []evidence {
	w.comparer.SetProbe(probe)
	for i := range min(finalists, len(w.shortlist)) {
		if i == 1 {
			w.orderByCoarseScore(w.shortlist[1:], hands)
		}
		compared = append(compared, w.scoreHand(hands[w.shortlist[i].hand].loaded(), needed))
		if fused := compared[i].fused; fused >= certain || fused >= needed && !w.cohort.alike {
			break
		}
	}
	return compared
}

func (w *workspace) orderByCoarseScore(candidates []candidate, hands []Hand) {
	for i := range candidates {
		c, hand := &candidates[i], hands[candidates[i].hand].loaded()
		c.coarse = 0
		for _, templates := range [...][]confirm.Template{hand.templates, hand.learned} {
			for t := range templates {
				c.coarse = max(c.coarse, w.comparer.CoarseScore(&templates[t]))
			}
		}
	}
	slices.SortStableFunc(candidates, func(a, b candidate) int { return cmp.Compare(b.coarse, a.coarse) })
}

// scoreHand scores the enrolled templates together, and lets a learned one add up to maxLearnedLift.
func (w *workspace) scoreHand(hand *Hand, needed float64) evidence {
	e := w.scoreTemplates(hand, hand.templates, needed)
	enrolled := e.fused
	if enrolled >= certain || w.settled(e, needed) {
		return e
	}
	for i := range hand.learned {
		learned := w.scoreTemplates(hand, hand.learned[i:i+1], needed)
		e.fused = max(e.fused, min(learned.fused, enrolled+maxLearnedLift))
		e.suspect = e.suspect || learned.confirmed >= sameHand+1 && enrolled < hopeless
	}
	e.certain = e.certain || e.fused >= certain
	return e
}

// settled reports whether a higher score would change nothing, for a caller that needs the given one.
// Among hands that are alike, the cohort may take any amount away.
func (w *workspace) settled(e evidence, needed float64) bool {
	return e.certain && e.score(0) >= needed && !w.cohort.alike
}

// scoreTemplates pools the confirmation's scores, and adds the hand's entry of W·t(z) under the best alignment.
// It stops once the match is settled even if the templates that are left add nothing.
func (w *workspace) scoreTemplates(hand *Hand, templates []confirm.Template, needed float64) (e evidence) {
	var sum, code float64
	best := math.Inf(-1)
	pooled := func(count int) float64 { return poolSoftness * math.Log(sum/float64(count)) }
	for i := 0; i < len(templates) && !w.settled(e, needed); i++ {
		score := w.comparer.Score(&templates[i])
		sum += math.Exp(score / poolSoftness)
		if score > best {
			best, e.template = score, &templates[i]
			code = codeWeight * (hand.row.Similarity(&w.sharpened, w.comparer.Warp()) - w.cohort.code.mean) / w.cohort.code.deviation
		}
		e.confirmed = pooled(len(templates))
		e.fused = e.confirmed + code
		e.certain = e.certain || e.fused >= certain || pooled(i+1)+code >= certainEarly
	}
	return e
}
