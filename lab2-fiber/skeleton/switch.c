/* Passing control between fibers. <weft/fiber.h> has each call's full contract. Switch only with
 * weft__fiber_switch and weft__fiber_exit, from given/fiber_internal.h. */
#include <errno.h>

#include "fiber_internal.h"
#include "todo.h"

/* The first thing that runs on a fiber's stack. There is nothing to return to. */
void weft__fiber_run(weft_fiber *fiber)
{
    WEFT_TODO("2.5", fiber);
}

/* Runs a READY fiber of this thread until it yields or ends. The caller stays RUNNING. */
int weft_fiber_resume(weft_fiber *fiber)
{
    WEFT_TODO("2.5", fiber);
}

/* Goes back to the resumer. If there is none, calls weft__fiber_yield_without_resumer. */
void weft_fiber_yield(void)
{
    WEFT_TODO("2.5");
}

/* Runs `fiber` in the caller's place, in one switch. It inherits the caller's resumer. */
int weft_fiber_transfer(weft_fiber *fiber)
{
    WEFT_TODO("2.6", fiber);
}
