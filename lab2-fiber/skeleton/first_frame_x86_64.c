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
    WEFT_TODO("2.8", context, stack, size, entry);
}
