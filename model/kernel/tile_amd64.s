//go:build !noasm

#include "textflag.h"

// Y0 to Y7 hold the rows of a tile.
#define CLEAR \
	VXORPS Y0, Y0, Y0; \
	VXORPS Y1, Y1, Y1; \
	VXORPS Y2, Y2, Y2; \
	VXORPS Y3, Y3, Y3; \
	VXORPS Y4, Y4, Y4; \
	VXORPS Y5, Y5, Y5; \
	VXORPS Y6, Y6, Y6; \
	VXORPS Y7, Y7, Y7

// STORE writes the tile to DI, with rows DX bytes apart.
#define STORE \
	VMOVUPS Y0, (DI); ADDQ DX, DI; \
	VMOVUPS Y1, (DI); ADDQ DX, DI; \
	VMOVUPS Y2, (DI); ADDQ DX, DI; \
	VMOVUPS Y3, (DI); ADDQ DX, DI; \
	VMOVUPS Y4, (DI); ADDQ DX, DI; \
	VMOVUPS Y5, (DI); ADDQ DX, DI; \
	VMOVUPS Y6, (DI); ADDQ DX, DI; \
	VMOVUPS Y7, (DI); ADDQ DX, DI

// WEIGHTS loads a weight from each of four rows into Y8 to Y11. One load of an
// image row then serves up to four rows of the tile.
#define WEIGHTS \
	VBROADCASTSS (BX), Y8;          \
	VBROADCASTSS (BX)(R9*4), Y9;    \
	VBROADCASTSS (BX)(R9*8), Y10;   \
	VBROADCASTSS (BX)(R11*4), Y11;  \
	ADDQ         $4, BX;            \
	MOVQ         R12, AX;           \
	LEAQ         (R12)(R10*4), R12

#define NEXT             VMOVUPS (AX), Y12; ADDQ DX, AX
#define USE(weight, sum) VFMADD231PS weight, Y12, sum

// func correlateVector(out *[Side][Side]float32, weights *float32, rows, cols int, image *float32, stride, step int)
TEXT ·correlateVector(SB), NOSPLIT, $0-56
	MOVQ  weights+8(FP), BX
	MOVQ  rows+16(FP), R8
	MOVQ  cols+24(FP), R9
	MOVQ  image+32(FP), SI
	MOVQ  stride+40(FP), DX
	MOVQ  step+48(FP), R10
	SHLQ  $2, DX
	LEAQ  (R9)(R9*2), R11
	MOVQ  DX, R13
	IMULQ R10, R13
	CLEAR

four:
	MOVQ SI, R12
	MOVQ R9, CX
	CMPQ R10, $2
	JEQ  step2

step1:
	WEIGHTS
	NEXT; USE(Y8, Y0)
	NEXT; USE(Y9, Y0); USE(Y8, Y1)
	NEXT; USE(Y10, Y0); USE(Y9, Y1); USE(Y8, Y2)
	NEXT; USE(Y11, Y0); USE(Y10, Y1); USE(Y9, Y2); USE(Y8, Y3)
	NEXT; USE(Y11, Y1); USE(Y10, Y2); USE(Y9, Y3); USE(Y8, Y4)
	NEXT; USE(Y11, Y2); USE(Y10, Y3); USE(Y9, Y4); USE(Y8, Y5)
	NEXT; USE(Y11, Y3); USE(Y10, Y4); USE(Y9, Y5); USE(Y8, Y6)
	NEXT; USE(Y11, Y4); USE(Y10, Y5); USE(Y9, Y6); USE(Y8, Y7)
	NEXT; USE(Y11, Y5); USE(Y10, Y6); USE(Y9, Y7)
	NEXT; USE(Y11, Y6); USE(Y10, Y7)
	NEXT; USE(Y11, Y7)
	DECQ CX
	JNZ  step1
	JMP  done

step2:
	WEIGHTS
	NEXT; USE(Y8, Y0)
	NEXT; USE(Y8, Y1)
	NEXT; USE(Y9, Y0); USE(Y8, Y2)
	NEXT; USE(Y9, Y1); USE(Y8, Y3)
	NEXT; USE(Y10, Y0); USE(Y9, Y2); USE(Y8, Y4)
	NEXT; USE(Y10, Y1); USE(Y9, Y3); USE(Y8, Y5)
	NEXT; USE(Y11, Y0); USE(Y10, Y2); USE(Y9, Y4); USE(Y8, Y6)
	NEXT; USE(Y11, Y1); USE(Y10, Y3); USE(Y9, Y5); USE(Y8, Y7)
	NEXT; USE(Y11, Y2); USE(Y10, Y4); USE(Y9, Y6)
	NEXT; USE(Y11, Y3); USE(Y10, Y5); USE(Y9, Y7)
	NEXT; USE(Y11, Y4); USE(Y10, Y6)
	NEXT; USE(Y11, Y5); USE(Y10, Y7)
	NEXT; USE(Y11, Y6)
	NEXT; USE(Y11, Y7)
	DECQ CX
	JNZ  step2

done:
	LEAQ (BX)(R11*4), BX
	LEAQ (SI)(R13*4), SI
	SUBQ $4, R8
	JNZ  four

	MOVQ out+0(FP), DI
	MOVQ $32, DX
	STORE
	VZEROUPPER
	RET

// TIMES adds one value of a times the row of b in Y8.
#define TIMES(a, sum) \
	VBROADCASTSS a, Y9; \
	VFMADD231PS  Y9, Y8, sum

// func matMulVector(c, a, b *float32, k, n int)
TEXT ·matMulVector(SB), NOSPLIT, $0-40
	MOVQ a+8(FP), AX
	MOVQ b+16(FP), BX
	MOVQ k+24(FP), CX
	MOVQ n+32(FP), DX
	SHLQ $2, DX
	LEAQ (CX*4), R8
	LEAQ (R8)(R8*2), R9
	LEAQ (AX)(R8*4), SI
	CLEAR

loop:
	VMOVUPS (BX), Y8
	TIMES((AX), Y0)
	TIMES((AX)(R8*1), Y1)
	TIMES((AX)(R8*2), Y2)
	TIMES((AX)(R9*1), Y3)
	TIMES((SI), Y4)
	TIMES((SI)(R8*1), Y5)
	TIMES((SI)(R8*2), Y6)
	TIMES((SI)(R9*1), Y7)
	ADDQ    $4, AX
	ADDQ    $4, SI
	ADDQ    DX, BX
	DECQ    CX
	JNZ     loop

	MOVQ c+0(FP), DI
	STORE
	VZEROUPPER
	RET
