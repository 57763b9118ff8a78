//go:build !noasm

#include "go_asm.h"
#include "textflag.h"

// TAKE takes the masked change (Y8) times one row of weights out of a row of the patch.
#define TAKE(weights, pixels, to) \
	VFNMADD231PS weights(BX), Y8, pixels; \
	VMOVUPS      pixels, to

// There is no branch on whether an atom changed: it could not be predicted, and
// without it the processor works on several atoms at once.
//
// func descendVector(atoms *Atom, n int, residual *float32, stride int, weights, mask *float32, lambda float32)
TEXT ·descendVector(SB), NOSPLIT, $0-52
	MOVQ   atoms+0(FP), DI
	MOVQ   n+8(FP), CX
	MOVQ   residual+16(FP), R8
	MOVQ   stride+24(FP), DX
	MOVQ   weights+32(FP), R9
	MOVQ   mask+40(FP), R10
	VMOVSS lambda+48(FP), X14
	SHLQ   $2, DX
	LEAQ   (DX)(DX*2), R11

atom:
	MOVL Atom_Patch(DI), AX
	MOVL Atom_Weights(DI), BX
	MOVL Atom_Mask(DI), R12
	LEAQ (R8)(AX*4), AX
	LEAQ (R9)(BX*4), BX
	LEAQ (AX)(DX*4), SI

	VMOVUPS     (AX), Y0
	VMOVUPS     (AX)(DX*1), Y1
	VMOVUPS     (AX)(DX*2), Y2
	VMOVUPS     (AX)(R11*1), Y3
	VMOVUPS     (SI), Y4
	VMOVUPS     (SI)(DX*1), Y5
	VMOVUPS     (SI)(DX*2), Y6
	VMOVUPS     (SI)(R11*1), Y7
	VMULPS      (BX), Y0, Y8
	VMULPS      32(BX), Y1, Y9
	VMULPS      64(BX), Y2, Y10
	VMULPS      96(BX), Y3, Y11
	VFMADD231PS 128(BX), Y4, Y8
	VFMADD231PS 160(BX), Y5, Y9
	VFMADD231PS 192(BX), Y6, Y10
	VFMADD231PS 224(BX), Y7, Y11

	VADDPS       Y9, Y8, Y8
	VADDPS       Y11, Y10, Y10
	VADDPS       Y10, Y8, Y8
	VEXTRACTF128 $1, Y8, X9
	VADDPS       X9, X8, X8
	VPERMILPS    $0x4e, X8, X9
	VADDPS       X9, X8, X8
	VMOVSHDUP    X8, X9
	VADDSS       X9, X8, X8

	VMOVSS      Atom_Value(DI), X10
	VMULSS      Atom_Lower(DI), X14, X11
	VMULSS      Atom_Upper(DI), X14, X12
	VFMADD132SS Atom_Step(DI), X10, X8
	VMAXSS      X11, X8, X9
	VMINSS      X12, X9, X9
	VSUBSS      X9, X8, X8
	VMOVSS      X8, Atom_Value(DI)
	VSUBSS      X10, X8, X8

	VBROADCASTSS X8, Y8
	VMULPS       (R10)(R12*4), Y8, Y8
	TAKE(0, Y0, (AX))
	TAKE(32, Y1, (AX)(DX*1))
	TAKE(64, Y2, (AX)(DX*2))
	TAKE(96, Y3, (AX)(R11*1))
	TAKE(128, Y4, (SI))
	TAKE(160, Y5, (SI)(DX*1))
	TAKE(192, Y6, (SI)(DX*2))
	TAKE(224, Y7, (SI)(R11*1))

	ADDQ $Atom__size, DI
	DECQ CX
	JNZ  atom
	VZEROUPPER
	RET
