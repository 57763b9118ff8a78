package pipeline

import "math"

// outline is the edge of a bright shape: a closed ring of evenly spaced points,
// running anticlockwise as seen on the screen.
type outline []Point

// at is point i, counting round the ring in either direction.
func (o outline) at(i int) Point {
	if uint(i) < uint(len(o)) { // division is slow
		return o[i]
	}
	if i %= len(o); i < 0 {
		i += len(o)
	}
	return o[i]
}

func (o outline) perimeter() float64 {
	sum, last := 0.0, o[len(o)-1]
	for _, p := range o {
		sum, last = sum+last.to(p), p
	}
	return sum
}

// spacing is the distance from one point to the next.
func (o outline) spacing() float64 { return o.perimeter() / float64(len(o)) }

// mass returns the centre and area of what the outline encloses.
func (o outline) mass() (centre Point, area float64) {
	last := o[len(o)-1]
	for _, p := range o {
		slice := p.cross(last) / 2
		centre, area, last = centre.add(p.add(last).times(slice)), area+slice, p
	}
	return centre.times(1 / (3 * area)), area
}

func (o outline) area() float64 {
	_, area := o.mass()
	return area
}

// resample appends to into n points evenly spaced round the outline.
func (o outline) resample(into outline, n int) outline {
	step := o.perimeter() / float64(n)
	ahead, last := step/2, o[len(o)-1]
	for _, p := range o {
		length := last.to(p)
		for ; ahead < length; ahead += step {
			into = append(into, last.towards(p, ahead/length))
		}
		ahead, last = ahead-length, p
	}
	return into
}

// edges measures the least and greatest X of the outline, in the given axes,
// for Y between from and to. Notches in the outline do not show in them.
func (o outline) edges(in axes, from, to float64) (least, greatest profile) {
	least = profile{from: from, to: to}
	greatest = least
	for i := range samples {
		least.x[i], greatest.x[i] = math.Inf(1), math.Inf(-1)
	}
	// In these axes, Y counts the samples.
	grid := axes{in.at(0, from), in.across, in.along.times((to - from) / (samples - 1))}.inverse()
	last := grid.at(o[len(o)-1].X, o[len(o)-1].Y)
	next := samplesBefore(last.Y)
	for _, p := range o {
		a, b := last, grid.at(p.X, p.Y)
		i, end := next, samplesBefore(b.Y)
		last, next = b, end
		if i == end {
			continue
		}
		slope := (b.X - a.X) / (b.Y - a.Y)
		for i, end = min(i, end), max(i, end); i < end; i++ {
			x := a.X + slope*(float64(i)-a.Y)
			if x < least.x[i] { // quicker than min and max, which handle NaN
				least.x[i] = x
			}
			if x > greatest.x[i] {
				greatest.x[i] = x
			}
		}
	}
	return least, greatest
}

// samplesBefore counts the samples of a profile that lie before y. For NaN there are none.
func samplesBefore(y float64) int {
	if y > samples-1 {
		return samples
	}
	if y > 0 {
		return samples - int(samples-y)
	}
	return 0
}
