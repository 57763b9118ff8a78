package model

import (
	"encoding/binary"
	"encoding/hex"
	"hash/crc32"
)

// Fingerprint tells one enrolment of a hand from another, in any gallery. It
// is stored, so it must stay the same for the same enrolled templates. Two CRCs
// serve because a Pi computes them in hardware, and SHA-256 only in software.
func (h Hand) Fingerprint() string {
	if h.spooled != nil {
		return h.spooled.fingerprint
	}
	castagnoli := crc32.MakeTable(crc32.Castagnoli)
	var high, low uint32
	for i := range h.templates {
		high = crc32.Update(high, castagnoli, h.templates[i][:])
		low = crc32.Update(low, crc32.IEEETable, h.templates[i][:])
	}
	var sums [8]byte
	binary.BigEndian.PutUint64(sums[:], uint64(high)<<32|uint64(low))
	return hex.EncodeToString(sums[:])
}
