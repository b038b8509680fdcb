/* Starting the whole stack. <weft/hook.h> has the full contract. */
#include "call.h"

#include "todo.h"

/* Checks the hooks (weft__check_hooks), then runs fn on worker 0 of a scheduler that uses the
 * caller and weft_io_driver, and returns the first error, be it that of stopping. However it ends,
 * the scheduler is gone, weft__after_run has followed it, and the caller's hooks are as they
 * were. */
int weft_run_with(const weft_scheduler_options *options, weft_fn fn, void *arg)
{
    WEFT_TODO("6.2", options, fn, arg);
}

int weft_run(unsigned workers, weft_fn fn, void *arg)
{
    return weft_run_with(&(weft_scheduler_options){.workers = workers}, fn, arg);
}
