/* The context switch, on getcontext(3), makecontext(3) and swapcontext(3). See given/context.h. */
#include <stdint.h>
#include <ucontext.h>

#include "context.h"

const char weft__context_backend[] = "ucontext";

/* The first switch to `context` calls entry() on this stack. Allocate nothing: the stack itself has
 * room for a ucontext_t. */
void weft__context_make(weft__context *context, void *stack, size_t size, void (*entry)(void))
{
    size_t reserved = (sizeof(ucontext_t) + 63) / 64 * 64;
    ucontext_t *first = (void *)((char *)stack + size - reserved);
    getcontext(first);
    first->uc_link = NULL;
    first->uc_stack = (stack_t){.ss_sp = stack, .ss_size = size - reserved};
    makecontext(first, entry, 0);
    context->registers = first;
}

/* Saves the caller in `from`, continues `to`, and returns 0 once `from` is continued. */
int weft__context_switch(weft__context *from, const weft__context *to)
{
    ucontext_t here;
    from->registers = &here;
    swapcontext(&here, to->registers);
    return 0;
}
