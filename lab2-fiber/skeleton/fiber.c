/* The birth and death of fibers. <weft/fiber.h> has each call's full contract, and
 * given/fiber_internal.h has the struct and the functions to build on. */
#include <errno.h>
#include <inttypes.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "fiber_internal.h"
#include "todo.h"

/* Sets up the thread's main fiber on first use, without allocating. It is its own owner. */
weft_fiber *weft_fiber_main(void)
{
    WEFT_TODO("2.4");
}

/* Never NULL, even on a thread that has not used fibers before. */
weft_fiber *weft_fiber_current(void)
{
    WEFT_TODO("2.4");
}

/* Makes *fiber, which holds rubbish, a READY fiber of the calling thread, and counts it. */
int weft__fiber_init(weft_fiber *fiber, weft_fn fn, void *arg, const weft_fiber_options *options)
{
    WEFT_TODO("2.4", fiber, fn, arg, options);
}

/* Undoes weft__fiber_init. A RUNNING fiber is a weft__panic that names it and says "running". */
void weft__fiber_fini(weft_fiber *fiber)
{
    WEFT_TODO("2.4", fiber);
}

/* On failure, *out is untouched and nothing is left allocated. */
int weft_fiber_create(weft_fiber **out, weft_fn fn, void *arg, const weft_fiber_options *options)
{
    WEFT_TODO("2.4", out, fn, arg, options);
}

/* NULL is allowed. */
void weft_fiber_destroy(weft_fiber *fiber)
{
    WEFT_TODO("2.4", fiber);
}

/* Fibers that have been initialised and not finalised, on all threads. */
size_t weft_fiber_count(void)
{
    WEFT_TODO("2.4");
}

/* Makes a finished fiber of this thread like new, on the stack that it has. */
int weft_fiber_reset(weft_fiber *fiber, weft_fn fn, void *arg)
{
    WEFT_TODO("2.6", fiber, fn, arg);
}
