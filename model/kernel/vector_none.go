//go:build (!amd64 && !arm64) || noasm

package kernel

const group = 1

func vector() bool { return false }

// Nothing reaches these. They stand in for the assembly so that one caller serves every build.

func vectorName() string                                 { panic(noVector) }
func dotVector(_, _ *float32, _ int) float32             { panic(noVector) }
func dotsVector(_ *float32, _ int, _, _ *float32, _ int) { panic(noVector) }
func addScaledVector(_, _ *float32, _ int, _ float32)    { panic(noVector) }
func maxAbsVector(*float32, int) float32                 { panic(noVector) }
func dotInt8Vector(_, _ *int8, _ int) int32              { panic(noVector) }
func hammingVector(_, _ *uint64, _ int) int              { panic(noVector) }
func quantiseVector(*uint8, *float32, int, float32)      { panic(noVector) }
func matMulVector(_, _, _ *float32, _, _ int)            { panic(noVector) }

func screenVector(*Peaks, *uint8, int, *[4]int8, *uint32, int, int) { panic(noVector) }

func descendVector(*Atom, int, *float32, int, *float32, *float32, float32) { panic(noVector) }

func correlateVector(*[Side][Side]float32, *float32, int, int, *float32, int, int) { panic(noVector) }

const noVector = "kernel: this build has no vector form"
