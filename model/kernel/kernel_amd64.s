//go:build !noasm

#include "textflag.h"

// func dotVector(a, b *float32, n int) float32
TEXT ·dotVector(SB), NOSPLIT, $0-28
	MOVQ   a+0(FP), SI
	MOVQ   b+8(FP), DI
	MOVQ   n+16(FP), CX
	VXORPS Y0, Y0, Y0
	VXORPS Y1, Y1, Y1
	VXORPS Y2, Y2, Y2
	VXORPS Y3, Y3, Y3

loop:
	VMOVUPS     (SI), Y4
	VMOVUPS     32(SI), Y5
	VMOVUPS     64(SI), Y6
	VMOVUPS     96(SI), Y7
	VFMADD231PS (DI), Y4, Y0
	VFMADD231PS 32(DI), Y5, Y1
	VFMADD231PS 64(DI), Y6, Y2
	VFMADD231PS 96(DI), Y7, Y3
	ADDQ        $128, SI
	ADDQ        $128, DI
	SUBQ        $32, CX
	JNZ         loop

	VADDPS       Y1, Y0, Y0
	VADDPS       Y3, Y2, Y2
	VADDPS       Y2, Y0, Y0
	VEXTRACTF128 $1, Y0, X1
	VADDPS       X1, X0, X0
	VPERMILPS    $0x4e, X0, X1
	VADDPS       X1, X0, X0
	VMOVSHDUP    X0, X1
	VADDSS       X1, X0, X0
	VMOVSS       X0, ret+24(FP)
	VZEROUPPER
	RET

// func dotsVector(scores *float32, fours int, rows, probe *float32, n int)
TEXT ·dotsVector(SB), NOSPLIT, $0-40
	MOVQ scores+0(FP), AX
	MOVQ fours+8(FP), R8
	MOVQ rows+16(FP), SI
	MOVQ probe+24(FP), DI
	MOVQ n+32(FP), DX
	SHLQ $2, DX
	LEAQ (DX)(DX*2), BX

four:
	VXORPS Y0, Y0, Y0
	VXORPS Y1, Y1, Y1
	VXORPS Y2, Y2, Y2
	VXORPS Y3, Y3, Y3
	XORQ   CX, CX

loop:
	VMOVUPS     (DI)(CX*1), Y4
	VFMADD231PS (SI), Y4, Y0
	VFMADD231PS (SI)(DX*1), Y4, Y1
	VFMADD231PS (SI)(DX*2), Y4, Y2
	VFMADD231PS (SI)(BX*1), Y4, Y3
	ADDQ        $32, SI
	ADDQ        $32, CX
	CMPQ        CX, DX
	JNE         loop

	VHADDPS      Y1, Y0, Y0
	VHADDPS      Y3, Y2, Y2
	VHADDPS      Y2, Y0, Y0
	VEXTRACTF128 $1, Y0, X1
	VADDPS       X1, X0, X0
	VMOVUPS      X0, (AX)
	ADDQ         $16, AX
	ADDQ         BX, SI
	DECQ         R8
	JNZ          four
	VZEROUPPER
	RET

// func addScaledVector(sum, x *float32, n int, scale float32)
TEXT ·addScaledVector(SB), NOSPLIT, $0-28
	MOVQ         sum+0(FP), DI
	MOVQ         x+8(FP), SI
	MOVQ         n+16(FP), CX
	VBROADCASTSS scale+24(FP), Y4

loop:
	VMOVUPS     (DI), Y0
	VMOVUPS     32(DI), Y1
	VMOVUPS     64(DI), Y2
	VMOVUPS     96(DI), Y3
	VFMADD231PS (SI), Y4, Y0
	VFMADD231PS 32(SI), Y4, Y1
	VFMADD231PS 64(SI), Y4, Y2
	VFMADD231PS 96(SI), Y4, Y3
	VMOVUPS     Y0, (DI)
	VMOVUPS     Y1, 32(DI)
	VMOVUPS     Y2, 64(DI)
	VMOVUPS     Y3, 96(DI)
	ADDQ        $128, SI
	ADDQ        $128, DI
	SUBQ        $32, CX
	JNZ         loop
	VZEROUPPER
	RET

// func maxAbsVector(x *float32, n int) float32
TEXT ·maxAbsVector(SB), NOSPLIT, $0-20
	MOVQ     x+0(FP), SI
	MOVQ     n+8(FP), CX
	VPCMPEQD Y5, Y5, Y5
	VPSRLD   $1, Y5, Y5 // every bit but the sign
	VXORPS   Y0, Y0, Y0

loop:
	VANDPS (SI), Y5, Y1
	VANDPS 32(SI), Y5, Y2
	VANDPS 64(SI), Y5, Y3
	VANDPS 96(SI), Y5, Y4
	VMAXPS Y2, Y1, Y1
	VMAXPS Y4, Y3, Y3
	VMAXPS Y3, Y1, Y1
	VMAXPS Y1, Y0, Y0
	ADDQ   $128, SI
	SUBQ   $32, CX
	JNZ    loop

	VEXTRACTF128 $1, Y0, X1
	VMAXPS       X1, X0, X0
	VPERMILPS    $0x4e, X0, X1
	VMAXPS       X1, X0, X0
	VMOVSHDUP    X0, X1
	VMAXSS       X1, X0, X0
	VMOVSS       X0, ret+16(FP)
	VZEROUPPER
	RET

// VPMADDUBSW wants one side unsigned, so the probe gives its magnitude and hands
// its sign to the row.
//
// func dotInt8Vector(row, probe *int8, n int) int32
TEXT ·dotInt8Vector(SB), NOSPLIT, $0-28
	MOVQ     row+0(FP), SI
	MOVQ     probe+8(FP), DI
	MOVQ     n+16(FP), CX
	VPCMPEQW Y7, Y7, Y7
	VPSRLW   $15, Y7, Y7 // ones
	VPXOR    Y0, Y0, Y0
	XORQ     AX, AX

loop:
	VMOVDQU    (DI)(AX*1), Y4
	VMOVDQU    (SI)(AX*1), Y6
	VPABSB     Y4, Y5
	VPSIGNB    Y4, Y6, Y6
	VPMADDUBSW Y6, Y5, Y6
	VPMADDWD   Y7, Y6, Y6
	VPADDD     Y6, Y0, Y0
	ADDQ       $32, AX
	CMPQ       AX, CX
	JNE        loop

	VEXTRACTI128 $1, Y0, X1
	VPADDD       X1, X0, X0
	VPHADDD      X0, X0, X0
	VPHADDD      X0, X0, X0
	VMOVD        X0, AX
	MOVL         AX, ret+24(FP)
	VZEROUPPER
	RET

// func hammingVector(a, b *uint64, n int) int
TEXT ·hammingVector(SB), NOSPLIT, $0-32
	MOVQ a+0(FP), SI
	MOVQ b+8(FP), DI
	MOVQ n+16(FP), CX
	XORQ AX, AX

loop:
	MOVQ    (SI), BX
	MOVQ    8(SI), DX
	XORQ    (DI), BX
	XORQ    8(DI), DX
	POPCNTQ BX, BX
	POPCNTQ DX, DX
	ADDQ    DX, BX
	ADDQ    BX, AX
	ADDQ    $16, SI
	ADDQ    $16, DI
	SUBQ    $2, CX
	JNZ     loop

	MOVQ AX, ret+24(FP)
	RET
