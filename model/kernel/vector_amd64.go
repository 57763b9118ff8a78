//go:build !noasm

package kernel

import "golang.org/x/sys/cpu"

const (
	vectorName = "avx2"
	// group is the number of filters that Screen takes together: with three
	// vectors of patches, as many as 16 registers hold.
	group = 3
)

func vector() bool { return cpu.X86.HasAVX2 && cpu.X86.HasFMA && cpu.X86.HasPOPCNT }
