package model

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"unicode/utf8"

	"veind/model/confirm"
	"veind/model/feature"
	"veind/vein"
)

// Limits of one hand.
const (
	// MaxTemplates is the most patterns that a hand keeps.
	MaxTemplates = 4
	// MaxName is the longest person ID or label, in bytes. It equals the limit on a folder's name.
	MaxName = 255
)

// Hand is one enrolled hand. It does not depend on other hands, and can move between
// galleries: one with another dictionary recomputes its row from the templates.
type Hand struct {
	// Person is the ID of the hand's owner.
	Person string
	// Label tells a person's hands apart, such as "left". It may be empty.
	Label string

	templates []confirm.Template
	learned   []confirm.Template // see Gallery.Learn
	row       *feature.Row
	sketch    *feature.Sketch // of row
	spooled   *spooledHand    // if set, templates and row are nil
	basis     uint64          // the ID of the basis that row was made with
}

// NewHand makes a hand from patterns of it, and does not enrol it. Of more than
// MaxTemplates patterns it keeps those least alike.
func (g *Gallery) NewHand(person, label string, patterns ...*vein.Pattern) Hand {
	work := getWorkspace()
	defer work.release()
	templates := make([]confirm.Template, len(patterns))
	for i, pattern := range patterns {
		templates[i] = confirm.NewTemplate(pattern)
	}
	hand := Hand{Person: person, Label: label, templates: work.leastAlike(templates)}
	return work.rebase(hand, g.basis)
}

// Images returns how many patterns the hand keeps.
func (h Hand) Images() int {
	if h.spooled != nil {
		return h.spooled.images
	}
	return len(h.templates)
}

// Equal reports whether both are the same enrolment: the same names and patterns.
func (h Hand) Equal(other Hand) bool {
	if h.key() != other.key() {
		return false
	}
	h, err := h.load()
	other, otherErr := other.load()
	return err == nil && otherErr == nil && slices.Equal(h.templates, other.templates)
}

// handKey names one hand in a gallery.
type handKey struct{ person, label string }

func (h Hand) key() handKey { return handKey{h.Person, h.Label} }

func (h Hand) validate() error {
	if h.Person == "" {
		return errors.New("a hand needs a person's ID")
	}
	for _, name := range []string{h.Person, h.Label} {
		if len(name) > MaxName || !utf8.ValidString(name) {
			return fmt.Errorf("the name %.40q must be UTF-8 text of at most %d bytes", name, MaxName)
		}
	}
	if h.Images() == 0 {
		return fmt.Errorf("the hand of %q has no pattern", h.Person)
	}
	return nil
}

// leastAlike picks templates one by one, each as far as can be from those before it.
func (w *workspace) leastAlike(templates []confirm.Template) []confirm.Template {
	if len(templates) <= MaxTemplates {
		return templates
	}
	kept := make([]confirm.Template, 0, MaxTemplates)
	nearest := make([]float64, len(templates))
	for next := 0; len(kept) < MaxTemplates; next = slices.Index(nearest, slices.Min(nearest)) {
		kept = append(kept, templates[next])
		w.comparer.SetProbe(&templates[next])
		for i := range templates {
			nearest[i] = max(nearest[i], w.comparer.Score(&templates[i]))
		}
		nearest[next] = math.Inf(1)
	}
	return kept
}

// rebase gives the hand its row of W under basis: the normalised mean of its own features.
func (w *workspace) rebase(hand Hand, basis *feature.Basis) Hand {
	var mean feature.Vector
	for i := range hand.templates {
		hand.templates[i].Pattern(&w.pattern)
		basis.Encode(&w.vector, w.pursuit, &w.pattern)
		mean.AddScaled(1, &w.vector)
	}
	mean.Normalise()
	hand.row, hand.basis = new(feature.Row), basis.ID()
	mean.Round(hand.row)
	hand.sketch = new(hand.row.Sketch())
	return hand
}
