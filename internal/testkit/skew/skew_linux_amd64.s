#include "textflag.h"

TEXT ·divert(SB), NOSPLIT, $0-0
	MOVQ runtime·vdsoClockgettimeSym(SB), AX
	MOVQ AX, ·kernelClock(SB)
	LEAQ movedClock<>(SB), AX
	MOVQ AX, runtime·vdsoClockgettimeSym(SB)
	RET

// movedClock is called as C's clock_gettime is, with the clock in DI and the result's address in SI.
TEXT movedClock<>(SB), NOSPLIT|NOFRAME, $0-0
	ADJSP $24 // This also aligns the stack for C.
	MOVQ DI, 0(SP)
	MOVQ SI, 8(SP)
	MOVQ ·kernelClock(SB), AX
	CALL AX
	MOVQ 0(SP), DI
	MOVQ 8(SP), SI
	ADJSP $-24
	TESTL DI, DI // CLOCK_REALTIME is 0.
	JNE done
	MOVQ ·seconds(SB), CX
	MOVLQSX (CX), CX
	ADDQ CX, (SI)

done:
	RET
