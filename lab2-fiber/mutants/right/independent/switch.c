/* Passing control between fibers. <weft/fiber.h> has each call's full contract. Switch only with
 * weft__fiber_switch and weft__fiber_exit, from given/fiber_internal.h. */
#include <errno.h>

#include "fiber_internal.h"

static int refusal(const weft_fiber *fiber)
{
    if (!fiber)
        return -EINVAL;
    if (fiber->owner != weft_fiber_main()->id)
        return -EPERM;
    if (fiber->state == WEFT_FIBER_READY)
        return 0;
    return fiber->state == WEFT_FIBER_TERM ? -ESRCH : -EBUSY;
}

/* Takes the fiber off the chain, and returns its resumer. */
static weft_fiber *step_down(weft_fiber *fiber, weft_fiber_state state)
{
    weft_fiber *resumer = fiber->resumer;
    fiber->resumer = NULL;
    fiber->state = state;
    return resumer;
}

/* The first thing that runs on a fiber's stack. There is nothing to return to. */
void weft__fiber_run(weft_fiber *fiber)
{
    fiber->fn(fiber->arg);
    weft__fiber_exit(fiber, step_down(fiber, WEFT_FIBER_TERM));
}

/* Runs a READY fiber of this thread until it yields or ends. The caller stays RUNNING. */
int weft_fiber_resume(weft_fiber *fiber)
{
    int error = refusal(fiber);
    if (error)
        return error;
    fiber->resumer = weft_fiber_current();
    fiber->state = WEFT_FIBER_RUNNING;
    return weft__fiber_switch(fiber->resumer, fiber);
}

/* Goes back to the resumer. If there is none, calls weft__fiber_yield_without_resumer. */
void weft_fiber_yield(void)
{
    weft_fiber *self = weft_fiber_current();
    if (self->resumer)
        weft__fiber_switch(self, step_down(self, WEFT_FIBER_READY));
    else
        weft__fiber_yield_without_resumer();
}

/* Runs `fiber` in the caller's place, in one switch. It inherits the caller's resumer. */
int weft_fiber_transfer(weft_fiber *fiber)
{
    weft_fiber *self = weft_fiber_current();
    int error = refusal(fiber);
    if (error)
        return error;
    if (!self->resumer)
        return -ENOTSUP;
    fiber->resumer = step_down(self, WEFT_FIBER_READY);
    fiber->state = WEFT_FIBER_RUNNING;
    return weft__fiber_switch(self, fiber);
}
