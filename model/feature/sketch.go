package feature

import "veind/model/kernel"

// Sketch is the signs of a Row: an eighth of its bytes, and enough to tell that
// two rows are far apart.
type Sketch [Size / 64]uint64

// Sketch returns the row's signs.
func (r *Row) Sketch() (s Sketch) {
	for i, value := range r {
		s[i/64] |= uint64(uint8(value)>>7) << (i % 64)
	}
	return s
}

// Distance returns how many signs differ, from 0 to Size.
func (s *Sketch) Distance(other *Sketch) int { return kernel.Hamming(s[:], other[:]) }
