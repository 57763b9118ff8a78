package model

import (
	"cmp"
	"slices"
	"sync"

	"veind/internal/vein"
	"veind/model/confirm"
	"veind/model/csc"
	"veind/model/feature"
	"veind/model/kernel"
)

// DefaultFalseAccept is the most often that a stranger's attempt may open a door.
const DefaultFalseAccept = 1e-4

// shortlistLength is how many of the best-ranked hands are compared one to one.
const shortlistLength = 16

// Match is the gallery's answer to one pattern.
type Match struct {
	// Accepted says that the pattern is that of Person's Hand.
	Accepted bool
	// Person and Hand name the likeliest enrolled hand, accepted or not.
	// They are empty only if nobody is enrolled.
	Person, Hand string
	// Score is the likeness to that hand, and Threshold the least that is accepted.
	Score, Threshold float64
}

// Identify finds whose pattern this is. A stranger is accepted with a chance
// of at most falseAccept; a caller that tries several frames divides it among them.
func (g *Gallery) Identify(pattern *vein.Pattern, falseAccept float64) Match {
	work := borrowWorkspace()
	defer work.release()
	work.encode(pattern, g.basis)
	g.mu.RLock()
	defer g.mu.RUnlock()
	work.rank(g.hands, &work.row, "")
	return work.decide(g.hands, &work.template, falseAccept)
}

// Candidates returns the hands that Identify compares with the pattern, each as
// if it were the only one on the shortlist, likeliest first. It is for evaluation.
func (g *Gallery) Candidates(pattern *vein.Pattern, falseAccept float64) []Match {
	work := borrowWorkspace()
	defer work.release()
	work.encode(pattern, g.basis)
	g.mu.RLock()
	defer g.mu.RUnlock()
	work.rank(g.hands, &work.row, "")
	return slices.Clone(work.confirm(g.hands, &work.template, falseAccept))
}

// Threshold returns the least score that a gallery of so many hands accepts.
// Each hand is one more chance for a stranger, so they share falseAccept.
func Threshold(falseAccept float64, hands int) float64 {
	return confirm.Threshold(falseAccept / float64(max(hands, 1)))
}

// Agree reports whether two patterns show the same hand.
func Agree(a, b *vein.Pattern) bool {
	work := borrowWorkspace()
	defer work.release()
	first, second := confirm.NewTemplate(a), confirm.NewTemplate(b)
	work.comparer.SetProbe(&first)
	return work.comparer.Score(&second) >= Threshold(DefaultFalseAccept, 1)
}

// workspace is the memory that one identification needs, kept so that the next allocates nothing.
type workspace struct {
	pursuit   *csc.Pursuit
	comparer  confirm.Comparer
	pattern   vein.Pattern
	template  confirm.Template
	vector    feature.Vector
	row       feature.Row
	shortlist []ranked
	matches   []Match
}

// ranked is a hand's place in the gallery and its entry of W·t(z).
type ranked struct {
	hand  int
	score int32
}

var workspaces sync.Pool

func borrowWorkspace() *workspace {
	if work, ok := workspaces.Get().(*workspace); ok {
		return work
	}
	return &workspace{pursuit: feature.NewPursuit()}
}

func (w *workspace) release() { workspaces.Put(w) }

func (w *workspace) encode(pattern *vein.Pattern, basis *feature.Basis) {
	w.template = confirm.NewTemplate(pattern)
	basis.Encode(&w.vector, w.pursuit, pattern)
	w.vector.Round(&w.row)
}

// rank sets the shortlist to the hands with the largest entries of H = W·t(z)
// (equation 7), leaving out one person's.
func (w *workspace) rank(hands []Hand, probe *feature.Row, except string) {
	w.shortlist = w.shortlist[:0]
	for i := range hands {
		var score [1]int32
		kernel.DotsInt8(score[:], hands[i].row[:], probe[:])
		place := len(w.shortlist)
		for place > 0 && w.shortlist[place-1].score < score[0] {
			place--
		}
		if place < shortlistLength && hands[i].Person != except {
			kept := w.shortlist[:min(len(w.shortlist), shortlistLength-1)]
			w.shortlist = slices.Insert(kept, place, ranked{i, score[0]})
		}
	}
}

// confirm compares the probe with the shortlist, and returns it likeliest first.
func (w *workspace) confirm(hands []Hand, probe *confirm.Template, falseAccept float64) []Match {
	threshold := Threshold(falseAccept, len(hands))
	w.comparer.SetProbe(probe)
	w.matches = w.matches[:0]
	for _, candidate := range w.shortlist {
		hand := &hands[candidate.hand]
		var score float64
		for i := range hand.templates {
			score = max(score, w.comparer.Score(&hand.templates[i]))
		}
		w.matches = append(w.matches, Match{score >= threshold, hand.Person, hand.Label, score, threshold})
	}
	slices.SortStableFunc(w.matches, func(a, b Match) int { return cmp.Compare(b.Score, a.Score) })
	return w.matches
}

func (w *workspace) decide(hands []Hand, probe *confirm.Template, falseAccept float64) Match {
	matches := w.confirm(hands, probe, falseAccept)
	if len(matches) == 0 {
		return Match{Threshold: Threshold(falseAccept, 0)}
	}
	return matches[0]
}
