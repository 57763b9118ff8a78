// Package model identifies people by their vein patterns. A Gallery takes a pattern
// and gives a Match: sparse codes rank the enrolled hands, a one-to-one
// comparison confirms the best few, and the two scores together must reach a
// threshold that keeps strangers out.
// The package also reads and writes galleries as model files.
package model

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"veind/model/confirm"
	"veind/model/csc"
	"veind/model/feature"
	"veind/vein"
)

// MaxHands is the size of the largest gallery.
const MaxHands = 50_000

// Gallery is a dictionary and the hands enrolled with it. It is safe for
// concurrent use, and a change applies to every identification that starts after it.
type Gallery struct {
	settings vein.Settings
	basis    *feature.Basis

	mu      sync.RWMutex
	hands   []Hand
	index   map[handKey]int
	learned int // the number of learned templates, of all hands together
	dirt    []byte
	// spoolDir is what SpoolIn was given.
	spoolDir string
	// cohort is nil after a change of hands, until the next decision needs it.
	cohort atomic.Pointer[cohort]
}

// NewGallery returns a gallery with the built-in dictionary and nobody enrolled,
// for patterns made with the given settings.
func NewGallery(settings vein.Settings) *Gallery {
	return NewGalleryWith(settings, builtinBasis())
}

// NewGalleryWith is NewGallery with another dictionary, such as package learn makes.
func NewGalleryWith(settings vein.Settings, basis *feature.Basis) *Gallery {
	return &Gallery{settings: settings, basis: basis, index: map[handKey]int{}}
}

// Settings returns the pipeline settings that the gallery's patterns need.
func (g *Gallery) Settings() vein.Settings { return g.settings }

// Dictionary returns the gallery's filters.
func (g *Gallery) Dictionary() *csc.Dictionary { return g.basis.Dictionary() }

// Dirt returns what SetDirt stored. Do not change it.
func (g *Gallery) Dirt() []byte {
	g.mu.RLock()
	defer g.mu.RUnlock()
	return g.dirt
}

// SetDirt stores an encoded estimate of the dirt on the window that the hands
// were enrolled through. The gallery saves and loads it, and does not read it.
func (g *Gallery) SetDirt(dirt []byte) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.dirt = dirt
}

// Len returns the number of hands enrolled.
func (g *Gallery) Len() int {
	g.mu.RLock()
	defer g.mu.RUnlock()
	return len(g.hands)
}

// Hands returns the enrolled hands, by person and label.
func (g *Gallery) Hands() []Hand {
	g.mu.RLock()
	hands := slices.Clone(g.hands)
	g.mu.RUnlock()
	slices.SortFunc(hands, func(a, b Hand) int {
		return cmp.Or(cmp.Compare(a.Person, b.Person), cmp.Compare(a.Label, b.Label))
	})
	return hands
}

// Clone returns a gallery that can be changed without affecting g. It is cheap: the templates are shared.
func (g *Gallery) Clone() *Gallery {
	g.mu.RLock()
	defer g.mu.RUnlock()
	clone := &Gallery{settings: g.settings, basis: g.basis, hands: slices.Clone(g.hands), index: maps.Clone(g.index), learned: g.learned, dirt: g.dirt}
	clone.cohort.Store(g.cohort.Load())
	return clone
}

// DuplicateError says that a hand is already enrolled under another name.
type DuplicateError struct {
	Person, Label           string // as offered
	OtherPerson, OtherLabel string // as enrolled
}

func (e *DuplicateError) Error() string {
	return fmt.Sprintf("the hand of %s is already enrolled as that of %s",
		describeHand(e.Person, e.Label), describeHand(e.OtherPerson, e.OtherLabel))
}

func describeHand(person, label string) string {
	if label == "" {
		return fmt.Sprintf("%q", person)
	}
	return fmt.Sprintf("%q (%q)", person, label)
}

// Add enrols a hand, in place of any with the same person and label. It returns
// a *DuplicateError if the gallery would take the hand for another person's.
func (g *Gallery) Add(hand Hand) error { return g.insert(hand, g.refuseDuplicate) }

// Put is Add without the search for duplicates, for hands that have passed it before.
func (g *Gallery) Put(hand Hand) error { return g.insert(hand, func(Hand) error { return nil }) }

// Check returns the error that Add would give, and enrols nothing.
func (g *Gallery) Check(hand Hand) error {
	hand, err := g.prepare(hand)
	if err != nil {
		return err
	}
	g.mu.RLock()
	defer g.mu.RUnlock()
	return g.refuseDuplicate(hand)
}

func (g *Gallery) insert(hand Hand, check func(Hand) error) error {
	hand, err := g.prepare(hand)
	if err != nil {
		return err
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if err := check(hand); err != nil {
		return err
	}
	g.cohort.Store(nil)
	if at, enrolled := g.index[hand.key()]; enrolled {
		g.learned -= len(g.hands[at].learned)
		g.hands[at] = hand
		return nil
	}
	if len(g.hands) >= MaxHands {
		return fmt.Errorf("a model holds at most %d hands", MaxHands)
	}
	g.index[hand.key()] = len(g.hands)
	g.hands = append(g.hands, hand)
	return nil
}

// prepare validates a hand, and recomputes its row if it was made with another dictionary.
func (g *Gallery) prepare(hand Hand) (Hand, error) {
	if err := hand.validate(); err != nil {
		return Hand{}, err
	}
	hand.learned = nil // they stay with the gallery that learned them
	if hand.basis == g.basis.ID() {
		return hand, nil
	}
	hand, err := hand.load()
	if err != nil {
		return Hand{}, err
	}
	work := getWorkspace()
	defer work.release()
	return work.rebase(hand, g.basis), nil
}

func (g *Gallery) refuseDuplicate(hand Hand) error {
	hand, err := hand.load()
	if err != nil {
		return err
	}
	work := getWorkspace()
	defer work.release()
	work.cohort = &cohort{code: typicalCode} // a real one would be made anew for each hand added
	work.rank(g.hands, hand.row, hand.Person)
	hand.row.Vector(&work.vector)
	work.sharpened.Sharpen(&work.vector)
	// Above a hundred hands the rate falls with the size, so that enrolling thousands refuses nobody by chance.
	chance := DefaultFalseAccept / max(1, float64(len(g.hands))/100)
	least := confirm.Threshold(chance / float64(max(len(g.hands), 1)*len(hand.templates)))
	for i := range hand.templates {
		for place, e := range work.compareFinalists(nil, g.hands, &hand.templates[i], least) {
			if other := &g.hands[work.shortlist[place].hand]; e.fused >= least {
				return &DuplicateError{hand.Person, hand.Label, other.Person, other.Label}
			}
		}
	}
	return nil
}

// Remove takes all of a person's hands out, and returns how many there were.
func (g *Gallery) Remove(person string) int {
	g.mu.Lock()
	defer g.mu.Unlock()
	before := len(g.hands)
	for at := before - 1; at >= 0; at-- {
		if g.hands[at].Person == person {
			g.removeAt(at)
		}
	}
	return before - len(g.hands)
}

// RemoveHand takes one hand out, and reports whether it was enrolled.
func (g *Gallery) RemoveHand(person, label string) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	at, enrolled := g.index[handKey{person, label}]
	if enrolled {
		g.removeAt(at)
	}
	return enrolled
}

// removeAt moves the last hand into a hand's place.
func (g *Gallery) removeAt(at int) {
	hand, last := g.hands[at], len(g.hands)-1
	g.hands[at] = g.hands[last]
	g.index[g.hands[at].key()] = at
	g.hands = slices.Delete(g.hands, last, last+1)
	delete(g.index, hand.key())
	g.learned -= len(hand.learned)
	g.cohort.Store(nil)
}
