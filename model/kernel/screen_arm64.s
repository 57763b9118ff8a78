//go:build !noasm

#include "go_asm.h"
#include "neon_arm64.h"
#include "textflag.h"

// ROUND scales four registers by V0 and rounds them.
#define ROUND(a, b, c, d) \
	FMUL4(0, a, a); \
	FMUL4(0, b, b); \
	FMUL4(0, c, c); \
	FMUL4(0, d, d); \
	FCVTNS4(a, a);  \
	FCVTNS4(b, b);  \
	FCVTNS4(c, c);  \
	FCVTNS4(d, d)

// func quantiseVector(pixels *uint8, x *float32, n int, scale float32)
TEXT ·quantiseVector(SB), NOSPLIT, $0-28
	MOVD  pixels+0(FP), R0
	MOVD  x+8(FP), R1
	MOVD  n+16(FP), R2
	FMOVS scale+24(FP), F0
	VDUP  V0.S[0], V0.S4
	VMOVI $const_Zero, V1.B16

loop:
	VLD1.P 64(R1), [V16.S4, V17.S4, V18.S4, V19.S4]
	VLD1.P 64(R1), [V20.S4, V21.S4, V22.S4, V23.S4]
	SUBS   $32, R2
	ROUND(16, 17, 18, 19)
	ROUND(20, 21, 22, 23)
	VUZP1  V17.H8, V16.H8, V16.H8
	VUZP1  V19.H8, V18.H8, V18.H8
	VUZP1  V21.H8, V20.H8, V20.H8
	VUZP1  V23.H8, V22.H8, V22.H8
	VUZP1  V18.B16, V16.B16, V16.B16
	VUZP1  V22.B16, V20.B16, V17.B16
	VADD   V1.B16, V16.B16, V16.B16
	VADD   V1.B16, V17.B16, V17.B16
	VST1.P [V16.B16, V17.B16], 32(R0)
	BNE    loop
	RET

// V8 to V31 hold the sums of four filters at 24 patches, the even and the odd
// columns apart. V0 to V2 hold pixels, and V4 to V7 weights.

#define START(a, b, c, d, e, f) \
	VLD1R.P 4(R4), [a.S4]; \
	VMOV    a.B16, b.B16;  \
	VMOV    a.B16, c.B16;  \
	VMOV    a.B16, d.B16;  \
	VMOV    a.B16, e.B16;  \
	VMOV    a.B16, f.B16

// PATCHES adds one pair of taps of the four filters at eight patches.
#define PATCHES(pixels, sums) \
	SMLAL8(4, pixels, sums);      \
	SMLAL8_2(4, pixels, sums+1);  \
	SMLAL8(5, pixels, sums+6);    \
	SMLAL8_2(5, pixels, sums+7);  \
	SMLAL8(6, pixels, sums+12);   \
	SMLAL8_2(6, pixels, sums+13); \
	SMLAL8(7, pixels, sums+18);   \
	SMLAL8_2(7, pixels, sums+19)

// TAPS adds columns col and col+1 of one row. Cortex-A53 loses cycles whenever a
// load follows a multiplication, so the loads stand together, in the order in
// which they are needed.
#define TAPS(col) \
	FMOVQ (col)(R7), F0;                      \
	VLD4R (R3), [V4.S4, V5.S4, V6.S4, V7.S4]; \
	ADD   $16, R3;                            \
	FMOVQ (col+16)(R7), F1;                   \
	FMOVQ (col+32)(R7), F2;                   \
	PATCHES(0, 8);                            \
	PATCHES(1, 10);                           \
	PATCHES(2, 12)

#define JOIN(a, b, c, d, e, f) \
	VADDP b.H8, a.H8, a.H8; \
	VADDP d.H8, c.H8, c.H8; \
	VADDP f.H8, e.H8, e.H8

// With SDOT the sums have 32 bits, and the even and the odd patches stand apart.
// V4 and V5 hold the left and the right four taps of a row, a filter in each lane.

#define FILTERS(taps, pixels, sums) \
	SDOTLANE4(0, taps, pixels, sums);    \
	SDOTLANE4(1, taps, pixels, sums+6);  \
	SDOTLANE4(2, taps, pixels, sums+12); \
	SDOTLANE4(3, taps, pixels, sums+18)

// DOTS adds one row of the four filters at eight patches.
#define DOTS(col, sums) \
	FMOVQ (col)(R7), F0;   \
	FMOVQ (col+2)(R7), F1; \
	FMOVQ (col+4)(R7), F2; \
	FMOVQ (col+6)(R7), F3; \
	FILTERS(4, 0, sums);   \
	FILTERS(4, 1, sums+1); \
	FILTERS(5, 2, sums);   \
	FILTERS(5, 3, sums+1)

// NARROW interleaves the low 16 bits of the even and the odd patches' sums.
#define NARROW(a, b, c, d, e, f) \
	VTRN1 b.H8, a.H8, a.H8; \
	VTRN1 d.H8, c.H8, c.H8; \
	VTRN1 f.H8, e.H8, e.H8

// BETTER keeps in V0 to V2 the scores, and in V3 to V5 the number, of a filter
// that beats them.
#define BETTER(sums) \
	VDUP R9, V7.H8;                \
	ADD  $1, R9;                   \
	ABS8(sums, sums);              \
	ABS8(sums+2, sums+2);          \
	ABS8(sums+4, sums+4);          \
	CMGT8(0, sums, 9);             \
	CMGT8(1, sums+2, 11);          \
	CMGT8(2, sums+4, 13);          \
	SMAX8(sums, 0, 0);             \
	SMAX8(sums+2, 1, 1);           \
	SMAX8(sums+4, 2, 2);           \
	VBIT V9.B16, V7.B16, V3.B16;   \
	VBIT V11.B16, V7.B16, V4.B16;  \
	VBIT V13.B16, V7.B16, V5.B16

// func screenVector(peaks *Peaks, pixels *uint8, stride int, pairs *[4]int8, start *uint32, n, rows int)
TEXT ·screenVector(SB), NOSPLIT, $0-56
	MOVD peaks+0(FP), R0
	MOVD pixels+8(FP), R1
	MOVD stride+16(FP), R2
	MOVD n+40(FP), R5
	MOVD $2, R10 // halves of the lanes

	MOVBU ·hasSDOT(SB), R11

half:
	MOVD pairs+24(FP), R3
	MOVD start+32(FP), R4
	ADD  $Peaks_Filter, R0, R6
	MOVD $0, R9

group:
	START(V8, V9, V10, V11, V12, V13)
	START(V14, V15, V16, V17, V18, V19)
	START(V20, V21, V22, V23, V24, V25)
	START(V26, V27, V28, V29, V30, V31)
	MOVD R1, R7
	MOVD rows+48(FP), R8
	CBNZ R11, sdot

row:
	SUBS $1, R8
	TAPS(0)
	TAPS(2)
	TAPS(4)
	TAPS(6)
	ADD  R2, R7
	BNE  row

	JOIN(V8, V9, V10, V11, V12, V13)
	JOIN(V14, V15, V16, V17, V18, V19)
	JOIN(V20, V21, V22, V23, V24, V25)
	JOIN(V26, V27, V28, V29, V30, V31)
	B best

sdot:
	VLD1.P 64(R3), [V4.H8, V5.H8, V6.H8, V7.H8]
	SUBS   $1, R8
	VTRN1  V5.H8, V4.H8, V4.H8
	VTRN1  V7.H8, V6.H8, V5.H8
	DOTS(0, 8)
	DOTS(16, 10)
	DOTS(32, 12)
	ADD    R2, R7
	BNE    sdot

	NARROW(V8, V9, V10, V11, V12, V13)
	NARROW(V14, V15, V16, V17, V18, V19)
	NARROW(V20, V21, V22, V23, V24, V25)
	NARROW(V26, V27, V28, V29, V30, V31)

best:
	VLD1 (R0), [V0.H8, V1.H8, V2.H8]
	VLD1 (R6), [V3.H8, V4.H8, V5.H8]
	BETTER(8)
	BETTER(14)
	BETTER(20)
	BETTER(26)
	VST1 [V0.H8, V1.H8, V2.H8], (R0)
	VST1 [V3.H8, V4.H8, V5.H8], (R6)
	CMP  R5, R9
	BNE  group

	ADD  $const_Lanes, R0 // half the lanes, at two bytes each
	ADD  $const_Lanes, R1
	SUBS $1, R10
	BNE  half
	RET
