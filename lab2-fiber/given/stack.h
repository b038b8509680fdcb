/* Fiber stacks: the contract for stack.c, which you write.
 *
 *     pages.start        bottom                                  bottom + size
 *     |  guard: faults   |  ... not yet touched  <-- grows down  |
 */
#ifndef WEFT__STACK_H
#define WEFT__STACK_H

#include <stdbool.h>

#include "pages.h"

/* The most stacks that one thread's pool keeps. */
#define WEFT__STACK_POOL_SIZE 64

typedef struct weft__stack {
    weft__pages pages; /* the guard, then the stack */
    char *bottom;      /* the lowest usable address */
    size_t size;
    unsigned valgrind_id; /* private to annotate.c */
} weft__stack;

/* Whole pages. More than one, so that a function with a large frame does not step over it. */
static inline size_t weft__guard_size(void)
{
#if defined(__aarch64__)
    const size_t least = (size_t)64 * 1024; /* the stride of -fstack-clash-protection there */
#else
    const size_t least = (size_t)32 * 1024;
#endif
    return weft__page_size() > least ? weft__page_size() : least;
}

/* The size that a request stands for, as weft_fiber_options describes it, or 0 if it is larger than
 * WEFT_STACK_MAX. */
size_t weft__stack_round(size_t requested);

/* Maps a new stack of `size` bytes, a result of weft__stack_round, above a guard. It touches none
 * of the pages. -ENOMEM, with nothing left mapped: a stack never goes without its guard. */
int weft__stack_map(weft__stack *out, size_t size);

void weft__stack_unmap(const weft__stack *stack);

/* Like map, but takes from the calling thread's pool if that has a stack of exactly this size: the
 * one released last, which is the most likely to be in the cache. */
int weft__stack_acquire(weft__stack *out, size_t size);

/* Puts the stack in the calling thread's pool, or unmaps it if the pool is full or cannot be made.
 * A pool is emptied when its thread ends. */
void weft__stack_release(const weft__stack *stack);

#endif
