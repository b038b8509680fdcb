/* The floating-point control state (rounding, trapping, flush to zero), without linking libm. */
#ifndef WEFT__FP_CONTROL_H
#define WEFT__FP_CONTROL_H

#include <fpu_control.h>

typedef struct weft__fp_control {
    fpu_control_t word;
    unsigned sse; /* x86-64 has a second unit */
} weft__fp_control;

static inline void weft__fp_save(weft__fp_control *control)
{
    _FPU_GETCW(control->word);
#ifdef __x86_64__
    control->sse = __builtin_ia32_stmxcsr();
#endif
}

static inline void weft__fp_load(const weft__fp_control *control)
{
    _FPU_SETCW(control->word);
#ifdef __x86_64__
    __builtin_ia32_ldmxcsr(control->sse);
#endif
}

#endif
