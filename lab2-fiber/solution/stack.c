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
    // BEGIN TASK 2.2
    if (requested > WEFT_STACK_MAX)
        return 0;
    size_t size = requested ? requested : WEFT_STACK_DEFAULT;
    if (size < WEFT_STACK_MIN)
        size = WEFT_STACK_MIN;
    size_t page = weft__page_size();
    return (size + page - 1) / page * page;
    // END TASK
}

/* Maps `size` bytes above a guard. On failure nothing stays mapped. */
int weft__stack_map(weft__stack *out, size_t size)
{
    // BEGIN TASK 2.2
    size_t guard = weft__guard_size();
    weft__pages pages;
    int error = weft__pages_map(&pages, guard + size);
    if (error)
        return error;
    error = weft__pages_guard(pages.start, guard);
    if (error) {
        weft__pages_unmap(&pages);
        return error;
    }
    *out = (weft__stack){.pages = pages, .bottom = pages.start + guard, .size = size};
    return 0;
    // END TASK
}

/* Gives back the stack and its guard. */
void weft__stack_unmap(const weft__stack *stack)
{
    // BEGIN TASK 2.2
    weft__pages_unmap(&stack->pages);
    // END TASK
}

// BEGIN TASK 2.3
/* Oldest first. Each thread has its own, so there is no lock. */
static WEFT__THREAD_LOCAL weft__stack *pool;
static WEFT__THREAD_LOCAL size_t pooled;
static WEFT__THREAD_LOCAL weft__exit_hook pool_exit;

static void empty_pool(void)
{
    while (pooled > 0)
        weft__stack_unmap(&pool[--pooled]);
    free(pool);
    pool = NULL;
}

static bool pool_has_room(void)
{
    if (!pool && weft__at_thread_exit(&pool_exit, empty_pool) == 0)
        pool = malloc(WEFT__STACK_POOL_SIZE * sizeof *pool);
    return pool && pooled < WEFT__STACK_POOL_SIZE;
}
// END TASK

/* Takes the stack of this size that this thread released last, or maps a new one. */
int weft__stack_acquire(weft__stack *out, size_t size)
{
    // BEGIN TASK 2.3
    for (size_t i = pooled; i-- > 0;) {
        if (pool[i].size == size) {
            *out = pool[i];
            pooled--;
            memmove(&pool[i], &pool[i + 1], (pooled - i) * sizeof *pool);
            return 0;
        }
    }
    return weft__stack_map(out, size);
    // END TASK
}

/* Keeps the stack for this thread, or unmaps it. Do not write on it: to Valgrind it is freed. */
void weft__stack_release(const weft__stack *stack)
{
    // BEGIN TASK 2.3
    if (pool_has_room())
        pool[pooled++] = *stack;
    else
        weft__stack_unmap(stack);
    // END TASK
}
