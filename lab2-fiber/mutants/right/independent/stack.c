/* Guarded stacks, and each thread's pool of them. given/stack.h has the full contracts. */
#include <errno.h>
#include <stdlib.h>

#include <weft/fiber.h>

#include "stack.h"
#include "thread_exit.h"
#include "util.h"

/* The pool is a list, latest first. */
typedef struct spare {
    struct spare *next;
    weft__stack stack;
} spare;

static WEFT__THREAD_LOCAL spare *spares;
static WEFT__THREAD_LOCAL unsigned spare_count;
static WEFT__THREAD_LOCAL weft__exit_hook hook;

static void empty_pool(void)
{
    for (; spares; spare_count--) {
        spare *first = spares;
        spares = first->next;
        weft__stack_unmap(&first->stack);
        free(first);
    }
}

/* 0 means the default. Raise to the minimum and to whole pages; give 0 if it is too large. */
size_t weft__stack_round(size_t requested)
{
    if (requested > WEFT_STACK_MAX)
        return 0;
    size_t size = !requested                   ? WEFT_STACK_DEFAULT
                  : requested < WEFT_STACK_MIN ? WEFT_STACK_MIN
                                               : requested;
    return size + (-size & (weft__page_size() - 1));
}

/* Maps `size` bytes above a guard. On failure nothing stays mapped. */
int weft__stack_map(weft__stack *out, size_t size)
{
    weft__pages pages;
    if (weft__pages_map(&pages, weft__guard_size() + size))
        return -ENOMEM;
    if (weft__pages_guard(pages.start, weft__guard_size())) {
        weft__pages_unmap(&pages);
        return -ENOMEM;
    }
    *out = (weft__stack){.pages = pages, .bottom = pages.start + weft__guard_size(), .size = size};
    return 0;
}

/* Gives back the stack and its guard. */
void weft__stack_unmap(const weft__stack *stack)
{
    weft__pages_unmap(&stack->pages);
}

/* Takes the stack of this size that this thread released last, or maps a new one. */
int weft__stack_acquire(weft__stack *out, size_t size)
{
    for (spare **link = &spares; *link; link = &(*link)->next) {
        spare *found = *link;
        if (found->stack.size != size)
            continue;
        *out = found->stack;
        *link = found->next;
        spare_count--;
        free(found);
        return 0;
    }
    return weft__stack_map(out, size);
}

/* Keeps the stack for this thread, or unmaps it. Do not write on it: to Valgrind it is freed. */
void weft__stack_release(const weft__stack *stack)
{
    spare *kept = NULL;
    if (spare_count < WEFT__STACK_POOL_SIZE && !weft__at_thread_exit(&hook, empty_pool))
        kept = malloc(sizeof *kept);
    if (!kept) {
        weft__stack_unmap(stack);
        return;
    }
    *kept = (spare){spares, *stack};
    spares = kept;
    spare_count++;
}
