// Package enrol enrols and tests hands at the camera, while hands open nothing.
// Presentations come in and prompts go out. The result is a hand in the store,
// or what the door would have done with one.
package enrol

import (
	"context"
	"fmt"
	"time"

	"veind/capture"
	"veind/internal/access"
	"veind/internal/protocol/control"
	"veind/internal/protocol/wire"
	"veind/internal/recognise"
	"veind/internal/recognise/dirt"
	"veind/internal/terminal/store"
	"veind/model"
	"veind/vein"
)

const (
	// presentations is how many times a hand is shown to be enrolled. One more tests it.
	presentations = 3
	// maxFailures is how many disagreeing presentations, or failed tests, end an enrolment.
	maxFailures = 3
)

// Enroller enrols and tests hands for one door.
type Enroller struct {
	Camera *capture.Camera
	Store  *store.Store
	// Window knows the dirt before the camera, and learns from each enrolment.
	Window *dirt.Window
	// Identify judges a presentation exactly as the door does.
	Identify func(*capture.Presentation, *model.Gallery) (recognise.Result, error)
	// Now returns the time, and whether it is trusted.
	Now   func() (time.Time, bool)
	Raise func(wire.Event)
}

// Enrol takes a person through an enrolment on behalf of by, and puts the hand
// in service. After an error, ctx's included, nothing is saved.
func (e Enroller) Enrol(ctx context.Context, request control.EnrolRequest, by string, prompt func(control.Note)) (control.Enrolment, error) {
	id := request.Person
	label, change, err := e.plan(request)
	if err != nil {
		return control.Enrolment{}, err
	}
	var hand model.Hand
	var match model.Match
	err = e.reserve(ctx, prompt, func(s *session) error {
		s.steps = presentations + 1
		patterns, err := e.gather(ctx, s, id, label)
		if err != nil {
			return err
		}
		hand = e.Store.Gallery().NewHand(id, label, patterns...)
		match, err = e.finalTest(ctx, s, hand)
		return err
	})
	if err != nil {
		return control.Enrolment{}, err
	}

	if err := ctx.Err(); err != nil {
		return control.Enrolment{}, err
	}
	before, known := e.Store.Person(id)
	if err := e.Store.Enrol(hand, change); err != nil {
		return control.Enrolment{}, fmt.Errorf("the hand was not saved: %w", err)
	}
	entry, _ := e.Store.Person(id)
	details := entry.Details
	event := wire.Event{Type: wire.EventEnrolled, Person: id, Name: details.Name, Hand: label, Detail: details.Limits(), By: by}
	if known {
		event.Before, event.OldName = before.Details.Limits(), before.Details.NameUnless(details.Name)
	}
	e.Raise(event)
	return control.Enrolment{Person: id, Hand: label, Score: match.Score, Threshold: match.Threshold, Denied: e.decide(match).Reason}, nil
}

// gather takes presentations until it has enough of one hand.
func (e Enroller) gather(ctx context.Context, s *session, id, label string) ([]*vein.Pattern, error) {
	recogniser, err := recognise.New(e.Store.Gallery().Settings())
	if err != nil {
		return nil, err
	}
	defer recogniser.Close()

	var kept sample
	s.begin("Hold the back of the hand in front of the camera.")
	for failures := 0; len(kept.patterns) < presentations; {
		shown, err := s.goodPresentation(ctx, recogniser, e.Window.Map())
		if err != nil {
			return nil, err
		}
		next, good := kept.with(shown, dirt.HandName(id, label), e.Window.Settled(), recogniser)
		if good && next.found.Err == nil { // under too much dirt, any hand looks like any other
			if err := e.refuseEnrolled(next.newest(), id, label); err != nil {
				return nil, err
			}
		}
		if good && next.agrees() {
			kept = next
			s.askAgain(len(kept.patterns))
			continue
		}
		if next.found.Err != nil {
			return nil, refuseDirt(next.found.Err)
		}
		failures++
		if failures == maxFailures {
			return nil, control.Errorf(control.Refused, "the presentations do not agree, so nothing was saved: start again with one hand, held the same way each time")
		}
		s.say("That does not look like the hand before. Show the same hand, held the same way.")
	}
	if kept.found.Err != nil {
		return nil, refuseDirt(kept.found.Err)
	}
	e.Window.Enrolled(kept.views, kept.found)
	return kept.patterns, nil
}

func refuseDirt(cause error) error {
	return control.Errorf(control.Refused, "nothing was saved, since %v, and start again", cause)
}

// refuseEnrolled refuses a hand that the door already knows as any other.
func (e Enroller) refuseEnrolled(pattern *vein.Pattern, id, label string) error {
	for _, match := range e.Store.Gallery().Candidates(pattern, model.DefaultFalseAccept) {
		switch {
		case !match.Accepted:
		case match.Person != id:
			return control.Errorf(control.Refused, "this hand is already enrolled for %q: use the other hand, or remove it from that person first", match.Person)
		case match.Hand != label:
			return control.Errorf(control.Refused, "this hand is already enrolled as %q's %q: use the other hand, or refresh that one with --replace --hand", id, match.Hand)
		}
	}
	return nil
}

// finalTest has the hand recognised among everyone else, as it will be in service.
func (e Enroller) finalTest(ctx context.Context, s *session, hand model.Hand) (model.Match, error) {
	candidate := e.Store.Gallery().Clone()
	if err := candidate.Add(hand); err != nil {
		return model.Match{}, control.Errorf(control.Refused, "%v", err)
	}
	s.begin("Good. Take the hand away, and show it once more as a test.")
	for failures := 0; ; {
		var result recognise.Result
		err := s.untilGood(ctx, func(p *capture.Presentation) (verdict vein.Verdict, err error) {
			result, err = e.Identify(p, candidate)
			return result.Quality.Verdict, err
		})
		if match := result.Match; err != nil || match.Accepted && match.Person == hand.Person && match.Hand == hand.Label {
			return match, err
		}
		failures++
		if failures == maxFailures {
			return model.Match{}, control.Errorf(control.Refused, "the hand failed its final test, so nothing was saved: check the picture with 'veinctl preview', and start again")
		}
		s.say("Not recognised. Take the hand away, and show it again.")
	}
}

func (e Enroller) decide(match model.Match) access.Decision {
	now, trusted := e.Now()
	return e.Store.Decide(access.Request{Person: match.Person, Credentials: access.ByHand(match.Hand), Time: now, ClockTrusted: trusted})
}
