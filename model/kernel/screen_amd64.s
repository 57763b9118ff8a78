//go:build !noasm

#include "go_asm.h"
#include "textflag.h"

// ROUND leaves eight scaled and rounded values in y.
#define ROUND(x, y) \
	VMULPS    x, Y4, y; \
	VCVTPS2DQ y, y

// func quantiseVector(pixels *uint8, x *float32, n int, scale float32)
TEXT ·quantiseVector(SB), NOSPLIT, $0-28
	MOVQ         pixels+0(FP), DI
	MOVQ         x+8(FP), SI
	MOVQ         n+16(FP), CX
	VBROADCASTSS scale+24(FP), Y4
	MOVQ         $const_Zero, AX
	VMOVQ        AX, X5
	VPBROADCASTB X5, Y5
	MOVQ         $0x0703060205010400, AX // undoes the shuffle of the packs
	VMOVQ        AX, X6
	VPMOVZXBD    X6, Y6

loop:
	ROUND((SI), Y0)
	ROUND(32(SI), Y1)
	ROUND(64(SI), Y2)
	ROUND(96(SI), Y3)
	VPACKSSDW Y1, Y0, Y0
	VPACKSSDW Y3, Y2, Y2
	VPACKSSWB Y2, Y0, Y0
	VPERMD    Y0, Y6, Y0
	VPADDB    Y5, Y0, Y0
	VMOVDQU   Y0, (DI)
	ADDQ      $128, SI
	ADDQ      $32, DI
	SUBQ      $32, CX
	JNZ       loop
	VZEROUPPER
	RET

// Y0 to Y8 hold the sums of three filters at 48 patches, Y9 to Y11 pixels, and
// Y15 the number of the filter that is to be judged next.

#define START(at, a, b, c) \
	VPBROADCASTW at(R8), a; \
	VMOVDQA      a, b;      \
	VMOVDQA      a, c

// FILTER adds one pair of taps of one filter.
#define FILTER(at, a, b, c) \
	VPBROADCASTD (at)(BX), Y12; \
	VPMADDUBSW   Y12, Y9, Y13;  \
	VPMADDUBSW   Y12, Y10, Y14; \
	VPMADDUBSW   Y12, Y11, Y12; \
	VPADDW       Y13, a, a;     \
	VPADDW       Y14, b, b;     \
	VPADDW       Y12, c, c

// TAPS adds columns col and col+1 of one row of the three filters.
#define TAPS(col) \
	VMOVDQU (col)(AX), Y9;       \
	VMOVDQU (col+32)(AX), Y10;   \
	VMOVDQU (col+64)(AX), Y11;   \
	FILTER(col*6, Y0, Y1, Y2);   \
	FILTER(col*6+4, Y3, Y4, Y5); \
	FILTER(col*6+8, Y6, Y7, Y8)

// BETTER keeps in Y9 and Y10 the score and number of a filter that beats them.
// Numbers only rise, so the larger is the later.
#define BETTER(sum, number) \
	VPABSW   sum, sum;         \
	VPCMPGTW Y9, sum, Y11;     \
	VPMAXSW  sum, Y9, Y9;      \
	VPAND    number, Y11, Y11; \
	VPMAXSW  Y11, Y10, Y10

// JUDGE updates 16 lanes of the peaks from the three filters.
#define JUDGE(at, a, b, c) \
	VMOVDQU (Peaks_Score+at)(DI), Y9;   \
	VMOVDQU (Peaks_Filter+at)(DI), Y10; \
	BETTER(a, Y15);                     \
	BETTER(b, Y12);                     \
	BETTER(c, Y13);                     \
	VMOVDQU Y9, (Peaks_Score+at)(DI);   \
	VMOVDQU Y10, (Peaks_Filter+at)(DI)

// func screenVector(peaks *Peaks, pixels *uint8, stride int, pairs *[4]int8, start *uint32, n, rows int)
TEXT ·screenVector(SB), NOSPLIT, $0-56
	MOVQ  peaks+0(FP), DI
	MOVQ  pixels+8(FP), SI
	MOVQ  stride+16(FP), DX
	MOVQ  pairs+24(FP), BX
	MOVQ  start+32(FP), R8
	MOVQ  n+40(FP), R9
	VPXOR Y15, Y15, Y15

group:
	START(0, Y0, Y1, Y2)
	START(4, Y3, Y4, Y5)
	START(8, Y6, Y7, Y8)
	MOVQ SI, AX
	MOVQ rows+48(FP), CX

row:
	TAPS(0)
	TAPS(2)
	TAPS(4)
	TAPS(6)
	ADDQ DX, AX
	ADDQ $48, BX
	DECQ CX
	JNZ  row

	VPCMPEQW Y14, Y14, Y14 // minus one
	VPSUBW   Y14, Y15, Y12
	VPSUBW   Y14, Y12, Y13
	JUDGE(0, Y0, Y3, Y6)
	JUDGE(32, Y1, Y4, Y7)
	JUDGE(64, Y2, Y5, Y8)
	VPSUBW   Y14, Y13, Y15
	ADDQ     $12, R8
	SUBQ     $const_group, R9
	JNZ      group
	VZEROUPPER
	RET
