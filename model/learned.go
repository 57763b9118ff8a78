package model

import (
	"slices"

	"veind/model/confirm"
	"veind/vein"
)

const (
	// MaxLearned is the most templates that a hand learns, beside its enrolled ones.
	MaxLearned = 3
	// learnMargin is how far above the threshold a pattern must score to be learned.
	// A stranger is some hundred times less likely to get there than to be accepted.
	learnMargin = 1.5
	// maxLearnedLift is the most that a learned template may add to the score of the
	// enrolled ones. Whatever is learned, a probe must nearly pass without it.
	maxLearnedLift = 1.5
)

// Learned is the templates that one hand has learned, oldest first. They are
// biometric data, and are no part of a model file or of a marshalled Hand.
type Learned struct {
	Person, Label string
	// Fingerprint is that of the enrolment which vouched for the templates.
	Fingerprint string
	Templates   []confirm.Template
}

// Learn returns what the matched hand has learned, with the pattern in place of the
// oldest, if the pattern scores far above the threshold against the enrolled
// templates alone. Learned ones have no say, so they cannot drift step by step.
// The gallery changes only by SetLearned.
func (g *Gallery) Learn(pattern *vein.Pattern, match Match) (Learned, bool) {
	least := max(match.Threshold, g.Threshold(DefaultFalseAccept)) + learnMargin
	hand, enrolled := g.hand(handKey{match.Person, match.Hand})
	if !enrolled || !match.Accepted || match.Score < least {
		return Learned{}, false
	}
	work := getWorkspace()
	defer work.release()
	g.mu.RLock()
	work.cohort = g.currentCohort(work)
	g.mu.RUnlock()
	work.encode(pattern, g.basis)
	work.comparer.SetProbe(&work.template)
	if read := hand.loaded(); work.scoreTemplates(read, read.templates, least).score(0) < least {
		return Learned{}, false
	}
	kept := hand.learned[max(0, len(hand.learned)-MaxLearned+1):]
	return Learned{hand.Person, hand.Label, hand.Fingerprint(), append(slices.Clone(kept), work.template)}, true
}

func (g *Gallery) hand(key handKey) (Hand, bool) {
	g.mu.RLock()
	defer g.mu.RUnlock()
	if at, enrolled := g.index[key]; enrolled {
		return g.hands[at], true
	}
	return Hand{}, false
}

// SetLearned replaces a hand's learned templates. It does nothing, and returns false,
// if the hand has been removed or enrolled again. Each template raises the threshold as one more hand would.
func (g *Gallery) SetLearned(l Learned) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	at, enrolled := g.index[handKey{l.Person, l.Label}]
	if !enrolled || g.hands[at].Fingerprint() != l.Fingerprint || len(l.Templates) > MaxLearned {
		return false
	}
	g.learned += len(l.Templates) - len(g.hands[at].learned)
	g.hands[at].learned = slices.Clone(l.Templates)
	return true
}
