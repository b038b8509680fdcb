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
    WEFT_TODO("2.8", context, stack, size, entry);
}
