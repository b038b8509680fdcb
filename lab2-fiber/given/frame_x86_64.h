/* What the assembly switch keeps on a suspended context's stack, on x86-64: the contract for tasks
 * 2.7 and 2.8. Debuggers read these frames too, which is why the order is fixed. */
#ifndef WEFT__FRAME_X86_64_H
#define WEFT__FRAME_X86_64_H

#include <stdint.h>

/* context->registers points here. Just above it is the frame of whoever called the switch. */
typedef struct weft__frame {
    uint32_t mxcsr;           /*  0: how float and double are rounded, and which errors trap */
    uint16_t x87_control;     /*  4: the same for long double */
    uint64_t r15;             /*  8 */
    uint64_t r14;             /* 16 */
    uint64_t r13;             /* 24 */
    uint64_t r12;             /* 32 */
    uint64_t rbx;             /* 40 */
    uint64_t rbp;             /* 48: the frame pointer */
    uintptr_t return_address; /* 56: pushed by the call of the switch */
} weft__frame;

/* The return address in a first frame, whose frame pointer is 0. Backtraces end there. */
void weft__context_start(void);

static inline uint32_t weft__read_mxcsr(void)
{
    uint32_t value;
    __asm__ volatile("stmxcsr %0" : "=m"(value));
    return value;
}

static inline uint16_t weft__read_x87_control(void)
{
    uint16_t value;
    __asm__ volatile("fnstcw %0" : "=m"(value));
    return value;
}

#endif
