package feature

import (
	"encoding/binary"

	"veind/model/kernel"
)

// Sketch is the signs of a Row: an eighth of its bytes, and enough to tell that
// two rows are far apart.
type Sketch [Size / 64]uint64

// Sketch returns the row's signs.
func (r *Row) Sketch() (s Sketch) {
	// The product moves the top bit of each of eight bytes into the highest byte.
	const tops, gather = 0x8080808080808080, 0x0002040810204081
	for i, row := 0, r.Bytes(); i < Size; i += 8 {
		s[i/64] |= binary.LittleEndian.Uint64(row[i:]) & tops * gather >> 56 << (i % 64)
	}
	return s
}

// Distance returns how many signs differ, from 0 to Size.
func (s *Sketch) Distance(other *Sketch) int { return kernel.Hamming(s[:], other[:]) }
