/* The birth and death of fibers. <weft/fiber.h> has each call's full contract, and
 * given/fiber_internal.h has the struct and the functions to build on. */
#include <errno.h>
#include <inttypes.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "fiber_internal.h"
#include "todo.h"

// BEGIN TASK 2.4
static WEFT__THREAD_LOCAL weft_fiber main_fiber;
static atomic_size_t live_count;

static void make_ready(weft_fiber *fiber, weft_fn fn, void *arg)
{
    fiber->state = WEFT_FIBER_READY;
    fiber->id = weft__fiber_next_id();
    fiber->fn = fn;
    fiber->arg = arg;
    weft__fiber_rewind(fiber);
}
// END TASK

/* Sets up the thread's main fiber on first use, without allocating. It is its own owner. */
weft_fiber *weft_fiber_main(void)
{
    // BEGIN TASK 2.4
    if (!weft__fibers.current) {
        uint64_t id = weft__fiber_next_id();
        main_fiber =
            (weft_fiber){.state = WEFT_FIBER_RUNNING, .owner = id, .id = id, .name = "main"};
        weft__fiber_adopt_thread(&main_fiber);
    }
    return &main_fiber;
    // END TASK
}

/* Never NULL, even on a thread that has not used fibers before. */
weft_fiber *weft_fiber_current(void)
{
    // BEGIN TASK 2.4
    return weft__fibers.current ? weft__fibers.current : weft_fiber_main();
    // END TASK
}

/* Makes *fiber, which holds rubbish, a READY fiber of the calling thread, and counts it. */
int weft__fiber_init(weft_fiber *fiber, weft_fn fn, void *arg, const weft_fiber_options *options)
{
    // BEGIN TASK 2.4
    size_t stack_size = weft__stack_round(options ? options->stack_size : 0);
    if (!fn || !stack_size)
        return -EINVAL;
    *fiber = (weft_fiber){.owner = weft_fiber_main()->id};
    const char *name = options && options->name ? options->name : "fiber";
    weft__copy_name(fiber->name, sizeof fiber->name, name);
    int error = weft__fiber_attach_stack(fiber, stack_size);
    if (error)
        return error;
    make_ready(fiber, fn, arg);
    live_count++;
    return 0;
    // END TASK
}

/* Undoes weft__fiber_init. A RUNNING fiber is a weft__panic that names it and says "running". */
void weft__fiber_fini(weft_fiber *fiber)
{
    // BEGIN TASK 2.4
    if (fiber->state == WEFT_FIBER_RUNNING)
        weft__panic("cannot destroy fiber \"%s\" (id %" PRIu64 "): it is running", fiber->name,
                    fiber->id);
    weft__fiber_detach_stack(fiber);
    live_count--;
    // END TASK
}

/* On failure, *out is untouched and nothing is left allocated. */
int weft_fiber_create(weft_fiber **out, weft_fn fn, void *arg, const weft_fiber_options *options)
{
    // BEGIN TASK 2.4
    if (!out)
        return -EINVAL;
    weft_fiber *fiber = malloc(sizeof *fiber);
    if (!fiber)
        return -ENOMEM;
    int error = weft__fiber_init(fiber, fn, arg, options);
    if (error) {
        free(fiber);
        return error;
    }
    *out = fiber;
    return 0;
    // END TASK
}

/* NULL is allowed. */
void weft_fiber_destroy(weft_fiber *fiber)
{
    // BEGIN TASK 2.4
    if (!fiber)
        return;
    weft__fiber_fini(fiber);
    free(fiber);
    // END TASK
}

/* Fibers that have been initialised and not finalised, on all threads. */
size_t weft_fiber_count(void)
{
    // BEGIN TASK 2.4
    return live_count;
    // END TASK
}

/* Makes a finished fiber of this thread like new, on the stack that it has. */
int weft_fiber_reset(weft_fiber *fiber, weft_fn fn, void *arg)
{
    // BEGIN TASK 2.6
    if (!fiber || !fn)
        return -EINVAL;
    if (fiber->owner != weft_fiber_main()->id)
        return -EPERM;
    if (fiber->state != WEFT_FIBER_TERM)
        return -EBUSY;
    make_ready(fiber, fn, arg);
    return 0;
    // END TASK
}
