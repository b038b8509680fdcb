/* What the assembly switch keeps on a suspended context's stack, on aarch64: the contract for tasks
 * 2.7 and 2.8. Debuggers read these frames too, which is why the order is fixed. */
#ifndef WEFT__FRAME_AARCH64_H
#define WEFT__FRAME_AARCH64_H

#include <stdint.h>

/* context->registers points here. Just above it is the frame of whoever called the switch. */
typedef struct weft__frame {
    uint64_t x29;      /*   0: the frame pointer */
    uint64_t x30;      /*   8: the return address */
    uint64_t x19, x20; /*  16 */
    uint64_t x21, x22; /*  32 */
    uint64_t x23, x24; /*  48 */
    uint64_t x25, x26; /*  64 */
    uint64_t x27, x28; /*  80 */
    uint64_t d8, d9;   /*  96 */
    uint64_t d10, d11; /* 112 */
    uint64_t d12, d13; /* 128 */
    uint64_t d14, d15; /* 144 */
    uint64_t fpcr;     /* 160: how floating-point numbers are rounded, and which errors trap */
    uint64_t padding;  /* 168: the size, 176, has to be a multiple of 16 */
} weft__frame;

/* The return address in a first frame, whose frame pointer is 0. Backtraces end there. */
void weft__context_start(void);

static inline uint64_t weft__read_fpcr(void)
{
    uint64_t value;
    __asm__ volatile("mrs %0, fpcr" : "=r"(value));
    return value;
}

#endif
