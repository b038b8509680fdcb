/* The context switch for aarch64. On x86-64, leave this file as it is.
 * given/context.h has the contract, and given/frame_aarch64.h the frame. */
#include "assembly.inc"

/* int weft__context_switch(weft__context *from, const weft__context *to)
 *
 * `from` is in x0 and `to` in x1, and the result goes in w0. Leaves a weft__frame on this stack and
 * its address in from->registers, and goes on from the frame at to->registers. */
switching_function weft__context_switch
    WEFT_TODO("2.7")
end weft__context_switch

/* Where the first switch to a context goes on, with the registers of its first frame. Calls the
 * context's entry function, which never returns. */
outermost_function weft__context_start
    WEFT_TODO("2.8")
end weft__context_start
