package confirm

const (
	// directionBlur, in cells, is the neighbourhood that gives a vein's direction.
	directionBlur = 1.5
	// lineReach is how far along a vein, in cells, the values that predict a cell lie.
	lineReach = 2
	// lineShare is the most of that prediction that is taken away.
	lineShare = 0.6
	// A template's clarity is the share of its gradients that agree with their
	// neighbours in direction: about 0.5 for faint veins in noise, and 0.75 for
	// clear ones. Below faintClarity the directions are too unsure to be used.
	faintClarity, fullClarity = 0.6, 0.72
)

// lineDamper weakens the straight stretches of clear veins. One such stretch fits
// a stranger's along its whole length, whereas forks, bends and ends do not.
type lineDamper struct {
	// cos and sin hold the gradient's direction as a double angle, so that the two sides of a vein agree.
	cos, sin grid
	padded   [(rows + 2*linePad) * (cols + 2*linePad)]float32
}

const linePad = lineReach + 1

var pooling = newBlur(directionBlur)

// measure finds the directions in an image, and returns its clarity.
func (l *lineDamper) measure(g *grid) float32 {
	var energy, agreeing float32 = 1e-4, 0
	clear(l.cos[:])
	clear(l.sin[:])
	for row := 1; row < rows-1; row++ {
		for i := row*cols + 1; i < (row+1)*cols-1; i++ {
			y, x := g[i+cols]-g[i-cols], g[i+1]-g[i-1]
			l.cos[i], l.sin[i] = x*x-y*y, 2*x*y
			energy += x*x + y*y
		}
	}
	pooling.apply(l.cos[:], l.cos[:])
	pooling.apply(l.sin[:], l.sin[:])
	for i := range cells {
		length := sqrt(l.cos[i]*l.cos[i]+l.sin[i]*l.sin[i]) + 1e-6
		l.cos[i] /= length
		agreeing += length
	}
	return agreeing / energy
}

// damp takes from each cell a share of what its neighbours along the vein predict.
func (l *lineDamper) damp(g *grid, clarity float32) {
	const stride = cols + 2*linePad
	share := lineShare * min((clarity-faintClarity)/(fullClarity-faintClarity), 1)
	if share <= 0 {
		return
	}
	for row := range rows {
		copy(l.padded[(row+linePad)*stride+linePad:], g[row*cols:][:cols])
	}
	for i := range g {
		down, across := lineReach*sqrt(0.5+l.cos[i]/2), lineReach*sqrt(0.5-l.cos[i]/2)
		if l.sin[i] > 0 {
			across = -across
		}
		y, x := float32(i/cols+linePad), float32(i%cols+linePad)
		g[i] -= share / 2 * (sample(l.padded[:], stride, y+down, x+across) + sample(l.padded[:], stride, y-down, x-across))
	}
}
