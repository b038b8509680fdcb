/* Guarded stacks, and each thread's pool of them. given/stack.h has the full contracts. */
#include <errno.h>
#include <stdlib.h>

#include <weft/fiber.h>

#include "stack.h"
#include "thread_exit.h"
#include "todo.h"
#include "util.h"

/* 0 means the default. Raise to the minimum and to whole pages; give 0 if it is too large. */
size_t weft__stack_round(size_t requested)
{
    WEFT_TODO("2.2", requested);
}

/* Maps `size` bytes above a guard. On failure nothing stays mapped. */
int weft__stack_map(weft__stack *out, size_t size)
{
    WEFT_TODO("2.2", out, size);
}

/* Gives back the stack and its guard. */
void weft__stack_unmap(const weft__stack *stack)
{
    WEFT_TODO("2.2", stack);
}

/* Takes the stack of this size that this thread released last, or maps a new one. */
int weft__stack_acquire(weft__stack *out, size_t size)
{
    WEFT_TODO("2.3", out, size);
}

/* Keeps the stack for this thread, or unmaps it. Do not write on it: to Valgrind it is freed. */
void weft__stack_release(const weft__stack *stack)
{
    WEFT_TODO("2.3", stack);
}
