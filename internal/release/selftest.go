package release

import (
	"math"
	"math/rand/v2"

	"veind/internal/vein"
	"veind/internal/wire"
	"veind/model"
)

// testPerson is no ID that a person can have, as those hold no control character.
const testPerson = "\x00self-test"

// SelfTest shows that the contents work on this machine before they go into
// service. In a copy of the gallery it enrols a drawn hand, which must then be
// found among all the others, and a second drawn hand must be turned away.
func (c Contents) SelfTest() error {
	if c.Rules != nil {
		if err := c.Rules.Validate(); err != nil {
			return wire.Refuse(wire.SelfTestFailed, "the rules: %v", err)
		}
	}
	trial := c.Gallery.Clone()
	if hands := trial.Len(); hands == model.MaxHands {
		trial.Remove(trial.Hands()[hands-1].Person)
	}
	resident, stranger := DrawPattern(1), DrawPattern(2)
	if err := trial.Put(trial.NewHand(testPerson, "", resident)); err != nil {
		return wire.Refuse(wire.SelfTestFailed, "the model takes no further hand: %v", err)
	}
	if match := trial.Identify(resident, model.DefaultFalseAccept); !match.Accepted || match.Person != testPerson {
		return wire.Refuse(wire.SelfTestFailed, "the model does not know a hand that was just enrolled in it")
	}
	// Far stricter than a door, so that chance alone never fails a sound model.
	const falseAccept = model.DefaultFalseAccept / 1000
	if trial.Identify(stranger, falseAccept).Accepted {
		return wire.Refuse(wire.SelfTestFailed, "the model accepts a hand that was never enrolled")
	}
	return nil
}

// DrawPattern returns winding stripes about as wide as veins, the same for the same seed.
func DrawPattern(seed uint64) *vein.Pattern {
	const (
		waves     = 12
		frequency = 0.7 // radians a pixel: a stripe every nine pixels
	)
	random := rand.New(rand.NewPCG(seed, 0))
	pattern := new(vein.Pattern)
	for range waves {
		down, across := math.Sincos(random.Float64() * math.Pi)
		phase := random.Float64() * 2 * math.Pi
		for i := range pattern {
			row, col := float64(i/vein.PatternCols), float64(i%vein.PatternCols)
			pattern[i] += float32(math.Sin(frequency*(row*down+col*across)+phase)) / 4
		}
	}
	for i, value := range pattern {
		pattern[i] = min(max(value, -1), 1)
	}
	return pattern
}
