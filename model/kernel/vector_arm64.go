//go:build !noasm

package kernel

const (
	vectorName = "neon"
	// group is the number of filters that Screen takes together: with three
	// vectors of patches, as many as 32 registers hold.
	group = 4
)

// Go itself needs NEON on arm64, and nothing newer than ARMv8.0 is used.
func vector() bool { return true }
