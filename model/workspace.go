package model

import (
	"slices"
	"sync"
	"sync/atomic"

	"veind/model/confirm"
	"veind/model/csc"
	"veind/model/feature"
	"veind/model/kernel"
	"veind/vein"
)

// A search narrows three times, so that its cost hardly depends on the gallery's size.
const (
	// longlistLength is the most hands, the nearest by their sketches, that are ranked.
	// Reading every row of 10,000 hands would double the time of an identification.
	longlistLength = 1024
	// longlistPart is the part of a smaller gallery that is ranked: one in four, and at least 256 hands.
	longlistPart = 4
	// shortlistLength is how many of the best-ranked hands have their templates scored coarsely.
	shortlistLength = 80
	// finalists is the most hands that are then compared in full.
	finalists = 3
)

// rankingBlur is the share of its local contrast that a probe loses for ranking.
const rankingBlur = 0.8

// workspace is the memory that one identification needs, kept so that the next allocates nothing.
type workspace struct {
	pursuit   *csc.Pursuit
	comparer  *confirm.Comparer
	cohort    *cohort // of the gallery being searched
	pattern   vein.Pattern
	template  confirm.Template
	vector    feature.Vector
	sharpened feature.Vector
	row       feature.Row
	distances []uint16
	longlist  []int
	shortlist []candidate
	matches   []Match
}

// candidate is a hand on the shortlist.
type candidate struct {
	hand   int     // its place in the gallery
	score  int32   // its entry of W·t(z)
	coarse float32 // the best coarse score of its templates
}

var (
	workspaces sync.Pool
	// keptWorkspace outlasts collections, which empty the pool between one visitor and the next.
	keptWorkspace atomic.Pointer[workspace]
)

func getWorkspace() *workspace {
	if work := keptWorkspace.Swap(nil); work != nil {
		return work
	}
	if work, ok := workspaces.Get().(*workspace); ok {
		return work
	}
	return &workspace{pursuit: feature.NewPursuit(), comparer: confirm.NewComparer()}
}

func (w *workspace) release() {
	w.cohort = nil
	if !keptWorkspace.CompareAndSwap(nil, w) {
		workspaces.Put(w)
	}
}

func (w *workspace) encode(pattern *vein.Pattern, basis *feature.Basis) {
	w.template = confirm.NewTemplate(pattern)
	basis.Encode(&w.vector, w.pursuit, pattern)
	w.sharpened.Sharpen(&w.vector)
	// Ranking comes before alignment. A blurred probe still finds a hand that has shifted.
	w.vector.AddScaled(-rankingBlur, &w.sharpened)
	w.vector.Normalise()
	w.vector.Round(&w.row)
}

// nearest returns the longlist, with every hand that ties for its last place.
func (w *workspace) nearest(hands []Hand, probe *feature.Row) []int {
	var counts [feature.Size + 1]int32
	sketch := probe.Sketch()
	w.distances, w.longlist = w.distances[:0], w.longlist[:0]
	for i := range hands {
		distance := sketch.Distance(hands[i].sketch)
		w.distances = append(w.distances, uint16(distance))
		counts[distance]++
	}
	farthest, wanted := 0, min(max(len(hands), longlistLength)/longlistPart, longlistLength, len(hands))
	for within := counts[0]; int(within) < wanted; within += counts[farthest] {
		farthest++
	}
	for i, distance := range w.distances {
		if int(distance) <= farthest {
			w.longlist = append(w.longlist, i)
		}
	}
	return w.longlist
}

// rank sets the shortlist to the hands with the largest entries of H = W·t(z)
// (equation 7), leaving out one person's.
func (w *workspace) rank(hands []Hand, probe *feature.Row, except string) {
	w.shortlist = w.shortlist[:0]
	for _, i := range w.nearest(hands, probe) {
		var score [1]int32
		kernel.DotsInt8(score[:], hands[i].loaded().row[:], probe[:])
		place := len(w.shortlist)
		for place > 0 && w.shortlist[place-1].score < score[0] {
			place--
		}
		if place < shortlistLength && hands[i].Person != except {
			kept := w.shortlist[:min(len(w.shortlist), shortlistLength-1)]
			w.shortlist = slices.Insert(kept, place, candidate{hand: i, score: score[0]})
		}
	}
}
