/* The context switch. You write two back ends, and a program is linked with one: ucontext
 * (task 2.1), or the assembly for its CPU (tasks 2.7 and 2.8).
 *
 * A suspended context keeps its registers on its own stack, so all that must be remembered about it
 * is where they are. */
#ifndef WEFT__CONTEXT_H
#define WEFT__CONTEXT_H

#include <stddef.h>

typedef struct weft__context {
    void *registers;
} weft__context;

/* Prepares `context` so that the first switch to it calls entry() on the given stack, with the
 * floating-point control state that the caller has now. entry never returns. The stack is
 * page-aligned, its size is a multiple of 16 and at least WEFT_STACK_MIN, and all but a few KiB of
 * it are left untouched for entry to use. Nothing is allocated, so nothing needs freeing. */
void weft__context_make(weft__context *context, void *stack, size_t size, void (*entry)(void));

/* Saves the caller in `from` and continues `to`. Returns when something switches back to `from`,
 * always with 0, so that a caller can end in `return weft__context_switch(...)`. */
int weft__context_switch(weft__context *from, const weft__context *to);

extern const char weft__context_backend[];

/* Only the assembly back ends have this. It returns fn(frames, capacity), which runs on the
 * caller's stack, but to an unwinder seems to have been called by the suspended context: pass
 * backtrace(3). */
__attribute__((weak)) int weft__context_unwind(const weft__context *context, void **frames,
                                               int capacity, int (*fn)(void **, int));

#endif
