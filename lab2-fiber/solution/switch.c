/* Passing control between fibers. <weft/fiber.h> has each call's full contract. Switch only with
 * weft__fiber_switch and weft__fiber_exit, from given/fiber_internal.h. */
#include <errno.h>

#include "fiber_internal.h"
#include "todo.h"

// BEGIN TASK 2.5
/* `self` is NULL on a thread that has never made a fiber, and so owns none. */
static int check_runnable(const weft_fiber *self, const weft_fiber *fiber)
{
    if (!fiber)
        return -EINVAL;
    /* First, because another thread may be changing the state. */
    if (!self || fiber->owner != self->owner)
        return -EPERM;
    if (fiber->state != WEFT_FIBER_READY)
        return fiber->state == WEFT_FIBER_RUNNING ? -EBUSY : -ESRCH;
    return 0;
}

/* Takes the current fiber out of the chain of resumers, and returns the one before it. */
static weft_fiber *step_down(weft_fiber *self, weft_fiber_state state)
{
    weft_fiber *resumer = self->resumer;
    self->resumer = NULL;
    self->state = state;
    return resumer;
}
// END TASK

/* The first thing that runs on a fiber's stack. There is nothing to return to. */
void weft__fiber_run(weft_fiber *fiber)
{
    // BEGIN TASK 2.5
    fiber->fn(fiber->arg);
    weft__fiber_exit(fiber, step_down(fiber, WEFT_FIBER_TERM));
    // END TASK
}

/* Runs a READY fiber of this thread until it yields or ends. The caller stays RUNNING. */
int weft_fiber_resume(weft_fiber *fiber)
{
    // BEGIN TASK 2.5
    weft_fiber *self = weft__fibers.current;
    int error = check_runnable(self, fiber);
    if (error)
        return error;
    fiber->resumer = self;
    fiber->state = WEFT_FIBER_RUNNING;
    return weft__fiber_switch(self, fiber);
    // END TASK
}

/* Goes back to the resumer. If there is none, calls weft__fiber_yield_without_resumer. */
void weft_fiber_yield(void)
{
    // BEGIN TASK 2.5
    weft_fiber *self = weft__fibers.current;
    if (self && self->resumer)
        weft__fiber_switch(self, step_down(self, WEFT_FIBER_READY));
    else
        weft__fiber_yield_without_resumer();
    // END TASK
}

/* Runs `fiber` in the caller's place, in one switch. It inherits the caller's resumer. */
int weft_fiber_transfer(weft_fiber *fiber)
{
    // BEGIN TASK 2.6
    weft_fiber *self = weft__fibers.current;
    int error = check_runnable(self, fiber);
    if (error)
        return error;
    if (!self->resumer)
        return -ENOTSUP;
    fiber->resumer = step_down(self, WEFT_FIBER_READY);
    fiber->state = WEFT_FIBER_RUNNING;
    return weft__fiber_switch(self, fiber);
    // END TASK
}
