//go:build !noasm

#include "go_asm.h"
#include "neon_arm64.h"
#include "textflag.h"

// V16 to V31 hold the patch. V8 to V15 keep the weights of its last four rows;
// the others are loaded again, for want of registers.

#define LOAD(a, b, c, d) \
	VLD1.P (R7)(R3), [a.S4, b.S4]; \
	VLD1.P (R7)(R3), [c.S4, d.S4]

#define STORE(a, b, c, d) \
	VST1.P [a.S4, b.S4], (R10)(R3); \
	VST1.P [c.S4, d.S4], (R10)(R3)

// CORRELATE adds two rows of the patch times their weights to V0 to V3.
#define CORRELATE(w, x, y, z, a, b, c, d) \
	VFMLA w.S4, a.S4, V0.S4; \
	VFMLA x.S4, b.S4, V1.S4; \
	VFMLA y.S4, c.S4, V2.S4; \
	VFMLA z.S4, d.S4, V3.S4

// TAKE takes the masked change (V2, V3) times the weights out of two rows of the patch.
#define TAKE(w, x, y, z, a, b, c, d) \
	VFMLS w.S4, V2.S4, a.S4; \
	VFMLS x.S4, V3.S4, b.S4; \
	VFMLS y.S4, V2.S4, c.S4; \
	VFMLS z.S4, V3.S4, d.S4

// Unlike the AVX2 form this skips an atom that has not changed: on these cores
// the stores cost more than a mispredicted branch.
//
// func descendVector(atoms *Atom, n int, residual *float32, stride int, weights, mask *float32, lambda float32)
TEXT ·descendVector(SB), NOSPLIT, $0-52
	MOVD atoms+0(FP), R0
	MOVD n+8(FP), R1
	MOVD residual+16(FP), R2
	MOVD stride+24(FP), R3
	MOVD weights+32(FP), R4
	MOVD mask+40(FP), R5
	LSL  $2, R3

atom:
	MOVWU Atom_Patch(R0), R7
	MOVWU Atom_Weights(R0), R8
	MOVWU Atom_Mask(R0), R9
	ADD   R7<<2, R2, R7
	ADD   R8<<2, R4, R8
	ADD   R9<<2, R5, R9
	MOVD  R7, R10
	MOVD  R8, R11

	VLD1.P 64(R8), [V0.S4, V1.S4, V2.S4, V3.S4]
	LOAD(V16, V17, V18, V19)
	VLD1.P 64(R8), [V4.S4, V5.S4, V6.S4, V7.S4]
	FMUL4(16, 0, 0)
	FMUL4(17, 1, 1)
	FMUL4(18, 2, 2)
	FMUL4(19, 3, 3)
	LOAD(V20, V21, V22, V23)
	VLD1.P 64(R8), [V8.S4, V9.S4, V10.S4, V11.S4]
	CORRELATE(V4, V5, V6, V7, V20, V21, V22, V23)
	LOAD(V24, V25, V26, V27)
	VLD1   (R8), [V12.S4, V13.S4, V14.S4, V15.S4]
	CORRELATE(V8, V9, V10, V11, V24, V25, V26, V27)
	LOAD(V28, V29, V30, V31)
	FMOVS  lambda+48(FP), F7
	FMOVS  Atom_Lower(R0), F5
	FMOVS  Atom_Upper(R0), F6
	CORRELATE(V12, V13, V14, V15, V28, V29, V30, V31)
	FMULS  F7, F5
	FMULS  F7, F6
	FADD4(1, 0, 0)
	FADD4(3, 2, 2)
	FMOVS  Atom_Value(R0), F4
	FADD4(2, 0, 0)
	FMOVS  Atom_Step(R0), F7
	FADDP4(0, 0, 0)
	VLD1   (R9), [V2.S4, V3.S4]
	FADDP1(0, 0)

	FMADDS F7, F4, F0, F0
	FMAXS  F5, F0, F1
	FMINS  F6, F1
	FSUBS  F1, F0
	FCMPS  F4, F0
	FSUBS  F4, F0, F1
	BEQ    next

	FMOVS  F0, Atom_Value(R0)
	FMULLANE4(1, 2, 2)
	FMULLANE4(1, 3, 3)
	VLD1.P 64(R11), [V4.S4, V5.S4, V6.S4, V7.S4]
	TAKE(V8, V9, V10, V11, V24, V25, V26, V27)
	VLD1   (R11), [V8.S4, V9.S4, V10.S4, V11.S4]
	TAKE(V4, V5, V6, V7, V16, V17, V18, V19)
	TAKE(V12, V13, V14, V15, V28, V29, V30, V31)
	TAKE(V8, V9, V10, V11, V20, V21, V22, V23)
	STORE(V16, V17, V18, V19)
	STORE(V20, V21, V22, V23)
	STORE(V24, V25, V26, V27)
	STORE(V28, V29, V30, V31)

next:
	ADD  $Atom__size, R0
	SUBS $1, R1
	BNE  atom
	RET
