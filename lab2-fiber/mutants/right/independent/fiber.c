/* The birth and death of fibers. <weft/fiber.h> has each call's full contract, and
 * given/fiber_internal.h has the struct and the functions to build on. */
#include <errno.h>
#include <inttypes.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "fiber_internal.h"

static atomic_size_t alive;

/* Sets up the thread's main fiber on first use, without allocating. It is its own owner. */
weft_fiber *weft_fiber_main(void)
{
    static WEFT__THREAD_LOCAL weft_fiber first;
    if (!first.id) {
        first.owner = first.id = weft__fiber_next_id();
        first.state = WEFT_FIBER_RUNNING;
        strcpy(first.name, "main");
        weft__fiber_adopt_thread(&first);
    }
    return &first;
}

/* Never NULL, even on a thread that has not used fibers before. */
weft_fiber *weft_fiber_current(void)
{
    weft_fiber_main();
    return weft__fibers.current;
}

/* Makes *fiber, which holds rubbish, a READY fiber of the calling thread, and counts it. */
int weft__fiber_init(weft_fiber *fiber, weft_fn fn, void *arg, const weft_fiber_options *options)
{
    size_t size = weft__stack_round(options ? options->stack_size : 0);
    if (!fiber || !fn || !size)
        return -EINVAL;
    *fiber = (weft_fiber){.state = WEFT_FIBER_TERM, .owner = weft_fiber_main()->id};
    weft__copy_name(fiber->name, sizeof fiber->name,
                    options && options->name ? options->name : "fiber");
    int error = weft__fiber_attach_stack(fiber, size);
    if (error)
        return error;
    alive++;
    return weft_fiber_reset(fiber, fn, arg);
}

/* Undoes weft__fiber_init. A RUNNING fiber is a weft__panic that names it and says "running". */
void weft__fiber_fini(weft_fiber *fiber)
{
    if (fiber->state == WEFT_FIBER_RUNNING)
        weft__panic("cannot destroy running fiber \"%s\"", fiber->name);
    weft__fiber_detach_stack(fiber);
    alive--;
}

/* On failure, *out is untouched and nothing is left allocated. */
int weft_fiber_create(weft_fiber **out, weft_fn fn, void *arg, const weft_fiber_options *options)
{
    if (!out)
        return -EINVAL;
    weft_fiber *fiber = malloc(sizeof *fiber);
    if (!fiber)
        return -ENOMEM;
    int error = weft__fiber_init(fiber, fn, arg, options);
    if (error)
        free(fiber);
    else
        *out = fiber;
    return error;
}

/* NULL is allowed. */
void weft_fiber_destroy(weft_fiber *fiber)
{
    if (fiber)
        weft__fiber_fini(fiber);
    free(fiber);
}

/* Fibers that have been initialised and not finalised, on all threads. */
size_t weft_fiber_count(void)
{
    return alive;
}

/* Makes a finished fiber of this thread like new, on the stack that it has. */
int weft_fiber_reset(weft_fiber *fiber, weft_fn fn, void *arg)
{
    if (!fiber || !fn)
        return -EINVAL;
    if (fiber->owner != weft_fiber_main()->id)
        return -EPERM;
    if (fiber->state != WEFT_FIBER_TERM)
        return -EBUSY;
    fiber->fn = fn;
    fiber->arg = arg;
    fiber->id = weft__fiber_next_id();
    fiber->state = WEFT_FIBER_READY;
    weft__fiber_rewind(fiber);
    return 0;
}
