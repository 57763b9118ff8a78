// Package kernel holds the few loops in which recognition spends its time.
// Slices of numbers go in and come out; the loops allocate and keep nothing.
//
// Each has three forms: AVX2 with FMA, NEON for Cortex-A53 upward, and a twin
// in Go that defines it. The twin runs on other processors and under the build
// tag noasm. Integer results are the same in every form; sums of floats differ
// by rounding.
//
// The NEON forms have run only under qemu-aarch64. These shares of the peak, one
// SMLAL or FMLA a cycle, are llvm-mca 14's estimates for the inner loops alone,
// with all data in the first cache. It models the A72 as an A57.
//
//	           Cortex-A53  Cortex-A72
//	Screen     75%         100%
//	MatMul     70%         100%
//	Correlate  67%         96%
//	DotsInt8   52%         100%
//
// Where the processor has SDOT, as a Pi 5's does, Screen and DotsInt8 use it.
// Screen then takes 25 cycles for the work that takes the A72 96.
//
// To repeat an estimate, cut the inner loop out of the listing into loop.s, with
// "." as its branch's target:
//
//	GOARCH=arm64 go test -c -o kernel.test ./model/kernel
//	llvm-objdump -d --no-show-raw-insn --no-leading-addr \
//		--disassemble-symbols=veind/model/kernel.screenVector.abi0 kernel.test
//	llvm-mca -mtriple=aarch64 -mcpu=cortex-a53 -iterations=200 loop.s
package kernel
