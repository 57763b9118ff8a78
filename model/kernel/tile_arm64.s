//go:build !noasm

#include "neon_arm64.h"
#include "textflag.h"

// V16 to V31 hold the rows of a tile, two registers each.
#define CLEAR \
	ZERO4(V16, V17, V18, V19); \
	ZERO4(V20, V21, V22, V23); \
	ZERO4(V24, V25, V26, V27); \
	ZERO4(V28, V29, V30, V31)

// STORE writes the tile to R0, with rows R5 bytes apart.
#define STORE \
	VST1.P [V16.S4, V17.S4], (R0)(R5); \
	VST1.P [V18.S4, V19.S4], (R0)(R5); \
	VST1.P [V20.S4, V21.S4], (R0)(R5); \
	VST1.P [V22.S4, V23.S4], (R0)(R5); \
	VST1.P [V24.S4, V25.S4], (R0)(R5); \
	VST1.P [V26.S4, V27.S4], (R0)(R5); \
	VST1.P [V28.S4, V29.S4], (R0)(R5); \
	VST1.P [V30.S4, V31.S4], (R0)(R5)

// NEXT loads eight values from R7, and moves down a row.
#define NEXT(a, b) FLDPQ (R7), (a, b); ADD R5, R7

// ROW adds one lane of the weights times eight values to a row of the tile.
#define ROW(lane, weights, values, row) \
	FMLALANE4(lane, weights, values, 16+2*row); \
	FMLALANE4(lane, weights, values+1, 17+2*row)

#define USE(weight, values, row) ROW(0, weight, values, row)

// WEIGHTS loads a weight from each of four rows into V0 to V3. One load of an
// image row then serves up to four rows of the tile.
#define WEIGHTS \
	MOVD  R8, R7;          \
	FMOVS (R1), F0;        \
	FMOVS (R1)(R3), F1;    \
	FMOVS (R1)(R10), F2;   \
	FMOVS (R1)(R11), F3;   \
	ADD   $4, R1;          \
	ADD   R6<<2, R8;       \
	SUBS  $4, R9

// func correlateVector(out *[Side][Side]float32, weights *float32, rows, cols int, image *float32, stride, step int)
TEXT ·correlateVector(SB), NOSPLIT, $0-56
	MOVD weights+8(FP), R1
	MOVD rows+16(FP), R2
	MOVD cols+24(FP), R3
	MOVD image+32(FP), R4
	MOVD stride+40(FP), R5
	MOVD step+48(FP), R6
	LSL  $2, R3
	LSL  $2, R5
	ADD  R3, R3, R10
	ADD  R3, R10, R11
	MUL  R5, R6, R12
	CLEAR

four:
	MOVD R4, R8
	MOVD R3, R9
	CMP  $2, R6
	BEQ  step2

step1:
	WEIGHTS
	NEXT(F4, F5); NEXT(F6, F7); NEXT(F8, F9); NEXT(F10, F11)
	USE(0, 4, 0)
	USE(1, 6, 0); USE(0, 6, 1)
	NEXT(F4, F5); NEXT(F6, F7)
	USE(2, 8, 0); USE(1, 8, 1); USE(0, 8, 2)
	USE(3, 10, 0); USE(2, 10, 1); USE(1, 10, 2); USE(0, 10, 3)
	NEXT(F8, F9); NEXT(F10, F11)
	USE(3, 4, 1); USE(2, 4, 2); USE(1, 4, 3); USE(0, 4, 4)
	USE(3, 6, 2); USE(2, 6, 3); USE(1, 6, 4); USE(0, 6, 5)
	NEXT(F4, F5); NEXT(F6, F7)
	USE(3, 8, 3); USE(2, 8, 4); USE(1, 8, 5); USE(0, 8, 6)
	USE(3, 10, 4); USE(2, 10, 5); USE(1, 10, 6); USE(0, 10, 7)
	NEXT(F8, F9)
	USE(3, 4, 5); USE(2, 4, 6); USE(1, 4, 7)
	USE(3, 6, 6); USE(2, 6, 7)
	USE(3, 8, 7)
	BNE step1
	B   done

step2:
	WEIGHTS
	NEXT(F4, F5); NEXT(F6, F7); NEXT(F8, F9); NEXT(F10, F11)
	USE(0, 4, 0)
	USE(0, 6, 1)
	NEXT(F4, F5); NEXT(F6, F7)
	USE(1, 8, 0); USE(0, 8, 2)
	USE(1, 10, 1); USE(0, 10, 3)
	NEXT(F8, F9); NEXT(F10, F11)
	USE(2, 4, 0); USE(1, 4, 2); USE(0, 4, 4)
	USE(2, 6, 1); USE(1, 6, 3); USE(0, 6, 5)
	NEXT(F4, F5); NEXT(F6, F7)
	USE(3, 8, 0); USE(2, 8, 2); USE(1, 8, 4); USE(0, 8, 6)
	USE(3, 10, 1); USE(2, 10, 3); USE(1, 10, 5); USE(0, 10, 7)
	NEXT(F8, F9); NEXT(F10, F11)
	USE(3, 4, 2); USE(2, 4, 4); USE(1, 4, 6)
	USE(3, 6, 3); USE(2, 6, 5); USE(1, 6, 7)
	NEXT(F4, F5); NEXT(F6, F7)
	USE(3, 8, 4); USE(2, 8, 6)
	USE(3, 10, 5); USE(2, 10, 7)
	USE(3, 4, 6)
	USE(3, 6, 7)
	BNE step2

done:
	ADD  R11, R1
	ADD  R12<<2, R4
	SUBS $4, R2
	BNE  four

	MOVD out+0(FP), R0
	MOVD $32, R5
	STORE
	RET

// COLUMN adds one of the four columns of a, in V0 to V7, times a row of b.
#define COLUMN(lane, b) \
	ROW(lane, 0, b, 0); \
	ROW(lane, 1, b, 1); \
	ROW(lane, 2, b, 2); \
	ROW(lane, 3, b, 3); \
	ROW(lane, 4, b, 4); \
	ROW(lane, 5, b, 5); \
	ROW(lane, 6, b, 6); \
	ROW(lane, 7, b, 7)

// Each row has a pointer of its own, so that no load waits for an address.
//
// func matMulVector(c, a, b *float32, k, n int)
TEXT ·matMulVector(SB), NOSPLIT, $0-40
	MOVD a+8(FP), R8
	MOVD b+16(FP), R1
	MOVD k+24(FP), R6
	MOVD n+32(FP), R5
	LSL  $2, R5
	LSL  $2, R6
	ADD  R6, R8, R9
	ADD  R6, R9, R10
	ADD  R6, R10, R11
	ADD  R6, R11, R12
	ADD  R6, R12, R13
	ADD  R6, R13, R14
	ADD  R6, R14, R15
	ADD  R5, R1, R2
	ADD  R5, R2, R3
	ADD  R5, R3, R4
	LSL  $2, R5, R0
	MOVD $0, R7
	CLEAR

loop:
	FLDPQ (R1), (F8, F9)
	LDRQ(7, 8, 0)
	LDRQ(7, 9, 1)
	LDRQ(7, 10, 2)
	LDRQ(7, 11, 3)
	LDRQ(7, 12, 4)
	LDRQ(7, 13, 5)
	LDRQ(7, 14, 6)
	LDRQ(7, 15, 7)
	FLDPQ (R2), (F10, F11)
	FLDPQ (R3), (F12, F13)
	FLDPQ (R4), (F14, F15)
	ADD   $16, R7
	ADD   R0, R1
	ADD   R0, R2
	ADD   R0, R3
	ADD   R0, R4
	CMP   R6, R7
	COLUMN(0, 8)
	COLUMN(1, 10)
	COLUMN(2, 12)
	COLUMN(3, 14)
	BNE  loop

	MOVD c+0(FP), R0
	STORE
	RET
