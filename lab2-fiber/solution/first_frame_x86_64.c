/* A new context's first frame, for x86-64. On aarch64, leave this file as it is.
 * given/context.h has the contract, and given/frame_x86_64.h the frame. */
#include "context.h"
#include "frame_x86_64.h"
#include "todo.h"

const char weft__context_backend[] = "x86_64";

/* Forges the frame that a switch would have left, so that the first switch to `context` goes on in
 * weft__context_start, and that calls entry(). The stack may hold rubbish. */
void weft__context_make(weft__context *context, void *stack, size_t size, void (*entry)(void))
{
    // BEGIN TASK 2.8
    /* The switch takes the whole frame off, which leaves the stack pointer at the top of the stack:
     * a multiple of 16, as a call needs. */
    weft__frame *frame = (weft__frame *)((char *)stack + size) - 1;
    *frame = (weft__frame){
        .mxcsr = weft__read_mxcsr(),
        .x87_control = weft__read_x87_control(),
        .rbx = (uintptr_t)entry, /* where weft__context_start looks for it */
        .rbp = 0,
        .return_address = (uintptr_t)weft__context_start,
    };
    context->registers = frame;
    // END TASK
}
