/* The context switch for aarch64. On x86-64, leave this file as it is.
 * given/context.h has the contract, and given/frame_aarch64.h the frame. */
#include "assembly.inc"

/* int weft__context_switch(weft__context *from, const weft__context *to)
 *
 * `from` is in x0 and `to` in x1, and the result goes in w0. Leaves a weft__frame on this stack and
 * its address in from->registers, and goes on from the frame at to->registers. */
switching_function weft__context_switch
    // BEGIN TASK 2.7
    sub sp, sp, #176
    stp x29, x30, [sp, #0]          /* the call has put the return address in x30 */
    stp x19, x20, [sp, #16]
    stp x21, x22, [sp, #32]
    stp x23, x24, [sp, #48]
    stp x25, x26, [sp, #64]
    stp x27, x28, [sp, #80]
    stp d8, d9, [sp, #96]
    stp d10, d11, [sp, #112]
    stp d12, d13, [sp, #128]
    stp d14, d15, [sp, #144]
    mrs x10, fpcr
    str x10, [sp, #160]

    mov x9, sp
    str x9, [x0]                    /* from->registers = sp */
    ldr x9, [x1]
    mov sp, x9                      /* sp = to->registers: from here on, we are the other context */

    ldr x11, [sp, #160]
    cmp x10, x11
    b.eq 1f                         /* writing fpcr is slow, and it seldom differs */
    msr fpcr, x11
1:
    ldp d14, d15, [sp, #144]
    ldp d12, d13, [sp, #128]
    ldp d10, d11, [sp, #112]
    ldp d8, d9, [sp, #96]
    ldp x27, x28, [sp, #80]
    ldp x25, x26, [sp, #64]
    ldp x23, x24, [sp, #48]
    ldp x21, x22, [sp, #32]
    ldp x19, x20, [sp, #16]
    ldp x29, x30, [sp, #0]
    add sp, sp, #176

    mov w0, #0                      /* the result */
    ret                             /* to x30 */
    // END TASK
end weft__context_switch

/* Where the first switch to a context goes on, with the registers of its first frame. Calls the
 * context's entry function, which never returns. */
outermost_function weft__context_start
    // BEGIN TASK 2.8
    blr x19
    // END TASK
end weft__context_start
