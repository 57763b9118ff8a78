package model

import (
	"testing"

	"veind/model/confirm"
	"veind/model/internal/veintest"
	"veind/vein"
)

func put(t testing.TB, g *Gallery, person string, patterns ...*vein.Pattern) {
	t.Helper()
	if err := g.Put(g.NewHand(person, "", patterns...)); err != nil {
		t.Fatal(err)
	}
}

// forged returns a gallery of one hand, with one person's template and another's row of W.
func forged(t *testing.T, template, row int) *Gallery {
	g := galleryOf(t, 0)
	hand := handOf(g, row)
	hand.templates = []confirm.Template{confirm.NewTemplate(veintest.Pattern(template, 0))}
	if err := g.Put(hand); err != nil {
		t.Fatal(err)
	}
	return g
}

func TestSparseCodeCountsAndConfirmationVetoes(t *testing.T) {
	probe := veintest.Pattern(0, 1)
	both, templateOnly := forged(t, 0, 0).Identify(probe, DefaultFalseAccept), forged(t, 0, 1).Identify(probe, DefaultFalseAccept)
	if both.Score < templateOnly.Score+1 {
		t.Errorf("with the right row it scores %.1f, and with another's %.1f", both.Score, templateOnly.Score)
	}
	if rowOnly := forged(t, 1, 0).Identify(veintest.Pattern(0, 0), 0.01); rowOnly.Accepted {
		t.Errorf("the row alone let a hand in: %+v", rowOnly)
	}
}

func TestOnePoorTemplateCostsLittle(t *testing.T) {
	g := galleryOf(t, 0)
	put(t, g, name(0), veintest.Pattern(0, 0), veintest.Faint(veintest.Pattern(0, 1), 20, 1))
	if got := admitted(g, 0); got != name(0) {
		t.Errorf("taken for %q", got)
	}
}

func TestTemplatesAreSkippedOnlyWhenTheyCannotChangeTheDecision(t *testing.T) {
	g := galleryOf(t, 0)
	put(t, g, name(0), veintest.Pattern(0, 0), veintest.Pattern(0, 1), veintest.Pattern(0, 2))
	probe := veintest.Pattern(0, 0)
	quick, full := g.Identify(probe, DefaultFalseAccept), g.Identify(probe, 1e-300)
	if needed := quick.Threshold + learnMargin; !quick.Accepted || quick.Score < needed || quick.Score >= full.Score {
		t.Errorf("scored %.1f, want from %.1f to below the %.1f of all templates", quick.Score, needed, full.Score)
	}
	for falseAccept := 1e-4; falseAccept > 1e-100; falseAccept /= 100 {
		if match := g.Identify(probe, falseAccept); match.Accepted != (full.Score >= match.Threshold) {
			t.Errorf("all templates score %.1f, yet %+v", full.Score, match)
		}
	}
}

// The stricter the rate, the less work is left out, so the strictest gives the whole score.
func TestShortcutsNeverRaiseAScoreOrChangeADecision(t *testing.T) {
	g := galleryOf(t, 5)
	var shortened int
	for step := range 12 {
		probe := veintest.Faint(veintest.Pattern(step%5, 1), 0.2*float64(step), step)
		quick, full := g.Identify(probe, DefaultFalseAccept), g.Identify(probe, 1e-300)
		if quick.Person != full.Person || quick.Score > full.Score || quick.Accepted != (full.Score >= quick.Threshold) {
			t.Errorf("got %+v, and with no shortcut %+v", quick, full)
		}
		if quick.Score < full.Score {
			shortened++
		}
	}
	if shortened == 0 {
		t.Error("no shortcut was taken, so this shows nothing")
	}
}

// dirty returns a shot in which a pattern that everybody shares is as strong as the share says.
func dirty(person, shot int, share float32) *vein.Pattern {
	return veintest.Overlaid(veintest.Pattern(person, shot), veintest.Pattern(1000, 0), share)
}

func TestCohortKeepsOutStrangersWhoResembleEverybody(t *testing.T) {
	const people, share = 16, 0.52
	lone, g := galleryOf(t, 0), galleryOf(t, 0)
	put(t, lone, name(0), dirty(0, 0, share))
	for person := range people {
		put(t, g, name(person), dirty(person, 0, share))
	}
	var wouldPass int
	for stranger := people; stranger < people+8; stranger++ {
		probe := dirty(stranger, 1, share)
		match := g.Identify(probe, DefaultFalseAccept)
		if match.Accepted {
			t.Errorf("stranger %d got in: %+v", stranger, match)
		}
		if lone.Identify(probe, DefaultFalseAccept).Score >= match.Threshold {
			wouldPass++
		}
	}
	if got := admitted(g, 3); got != name(3) {
		t.Errorf("through a clean window a resident is taken for %q", got)
	}
	if wouldPass == 0 {
		t.Error("no stranger would pass without a cohort, so this shows nothing")
	}
}

func TestCohortBeginsWithTheFewWhoResembleTheProbe(t *testing.T) {
	const share = 0.45
	g, comparer := galleryOf(t, 0), confirm.NewComparer()
	put(t, g, name(0), dirty(0, 0, share))
	put(t, g, name(1), dirty(1, 0, share))
	for person := 2; person < cohortSize; person++ {
		put(t, g, name(person), veintest.Pattern(person, 0))
	}
	c := newCohort(comparer, sample(g.hands))
	for stranger := cohortSize; stranger < cohortSize+4; stranger++ {
		comparer.SetProbe(new(confirm.NewTemplate(dirty(stranger, 1, share))))
		quick := c.meanScore(comparer, "", func(float64) bool { return true })
		if full := c.meanScore(comparer, "", func(float64) bool { return false }); quick < full+1 {
			t.Errorf("stranger %d: the first members give a mean of %.1f, and all give %.1f", stranger, quick, full)
		}
	}
}

func TestGalleryRaisesItsThresholdWhenSomeOfItsPeopleAreAlike(t *testing.T) {
	const people = 12
	plain, alike := galleryOf(t, people), galleryOf(t, 0)
	for person := range people {
		put(t, alike, name(person), dirty(person, 0, 0.4*float32(person%2)))
	}
	usual := confirm.Threshold(DefaultFalseAccept / (people + spareChances))
	if got := plain.Threshold(DefaultFalseAccept); got != usual {
		t.Errorf("unrelated people have a threshold of %.2f, want %.2f", got, usual)
	}
	if got := alike.Threshold(DefaultFalseAccept); got < usual+1 {
		t.Errorf("alike people have a threshold of %.2f, against the usual %.2f", got, usual)
	}
	for person := 1; person < people; person += 2 {
		alike.Remove(name(person))
	}
	if got := alike.Threshold(DefaultFalseAccept); got > usual {
		t.Errorf("without them it is still %.2f", got)
	}
}

func TestHandsEnrolledThroughDirtAreKnownOnceItIsGone(t *testing.T) {
	const people = 12
	g := galleryOf(t, 0)
	for person := range people {
		put(t, g, name(person), dirty(person, 0, 0.25+0.025*float32(person)))
	}
	for person := range people {
		if got := admitted(g, person); got != name(person) {
			t.Errorf("person %d is taken for %q", person, got)
		}
		if match := g.Identify(dirty(people+person, 1, 0.5), DefaultFalseAccept); match.Accepted {
			t.Errorf("a stranger got in through the same dirt: %+v", match)
		}
	}
}

func TestAverageAlignsFramesAndLeavesOutOtherHands(t *testing.T) {
	g := galleryOf(t, 1)
	frame := func(shot int) *vein.Pattern {
		return veintest.Faint(veintest.Posed(0, shot, veintest.Pose{Right: 3 * float64(shot-2), Shear: 0.02 * float64(shot)}), 1.5, shot)
	}
	one, three := g.Identify(frame(1), DefaultFalseAccept), g.Identify(Average(frame(1), frame(2), frame(3)), DefaultFalseAccept)
	if three.Score < one.Score+2 {
		t.Errorf("three frames score %.1f, and one %.1f", three.Score, one.Score)
	}
	if *Average(frame(1), veintest.Pattern(1, 0)) != *frame(1) {
		t.Error("another hand was mixed in")
	}
}
