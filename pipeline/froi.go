package pipeline

import "math"

// An open hand is measured in axes whose origin is the middle of P1P2, the
// line from the little finger's valley to the index finger's. Its length is
// their unit, and X runs towards the thumb. The region reaches
// from the valleys to the wrist, and from side to side.
const (
	openLeft, openRight = -0.82, 1.0
	openTop, openBottom = 0.0, 2.0
	// The middle of a resting hand, where it narrows to the wrist.
	wristAcross, wristAlong = 0.1, 1.8
)

// restingAlpha is the angle α, in degrees, between P1P2 and a line straight
// across a hand that is not spun.
const restingAlpha = 10

// upright takes axes whose X is P1P2, and returns square ones whose X is the
// upper side of the region, at the resting angle to it.
func upright(a axes) axes {
	normal := a.across.clockwise()
	if normal.dot(a.along) < 0 {
		normal = normal.times(-1)
	}
	sin, cos := math.Sincos(restingAlpha * degree)
	return axes{a.origin, a.across.times(cos).add(normal.times(sin)), normal.times(cos).sub(a.across.times(sin))}
}

// spinOf is α − 10 in degrees, with α measured against the hand's own length
// and not the horizon, so that it is the same from any side of the frame.
func spinOf(square axes, wrist Point) float64 {
	at := square.inverse().at(wrist.X, wrist.Y)
	return math.Atan2(at.X-wristAcross, at.Y) / degree
}

// floating returns the floating region of interest: its sides lean after the
// wrist, and the side that a large spin compresses is shorter.
func floating(square axes, spin float64) quad {
	// Equation 20, with β a right angle: the thumb's valley, which gives β in
	// the paper, moves with the thumb.
	lean := leanFor(spin)
	sin, cos := math.Sincos(lean * degree)
	leaning := axes{square.origin, square.across, square.along.times(cos).add(square.across.times(sin))}
	q := leaning.box(openLeft, openTop, openRight, openBottom)

	// Equation 19, clamped so that d2 is d1 from α = 0 to 20.
	d2 := 1 - max(0, math.Abs(lean)-restingAlpha)/100
	if lean > 0 {
		q[2] = q[1].towards(q[2], d2)
	} else {
		q[3] = q[0].towards(q[3], d2)
	}
	return q
}

// leanFor is the term 10·log|α − 10| of equations 19 and 20, with the sign of
// the spin. From α = 0 to 20, where the one equation diverges and the other
// jumps, it is the straight line that joins the two branches.
func leanFor(spin float64) float64 {
	if math.Abs(spin) <= restingAlpha {
		return spin
	}
	return math.Copysign(10*math.Log10(math.Abs(spin)), spin)
}
