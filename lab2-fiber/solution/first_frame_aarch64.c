/* A new context's first frame, for aarch64. On x86-64, leave this file as it is.
 * given/context.h has the contract, and given/frame_aarch64.h the frame. */
#include "context.h"
#include "frame_aarch64.h"
#include "todo.h"

const char weft__context_backend[] = "aarch64";

/* Forges the frame that a switch would have left, so that the first switch to `context` goes on in
 * weft__context_start, and that calls entry(). The stack may hold rubbish. */
void weft__context_make(weft__context *context, void *stack, size_t size, void (*entry)(void))
{
    // BEGIN TASK 2.8
    /* The switch takes the whole frame off, which leaves the stack pointer at the top of the stack:
     * a multiple of 16, as a call needs. */
    weft__frame *frame = (weft__frame *)((char *)stack + size) - 1;
    *frame = (weft__frame){
        .x29 = 0,
        .x30 = (uintptr_t)weft__context_start,
        .x19 = (uintptr_t)entry, /* where weft__context_start looks for it */
        .fpcr = weft__read_fpcr(),
    };
    context->registers = frame;
    // END TASK
}
