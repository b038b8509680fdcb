/* Starting the whole stack. <weft/hook.h> has the full contract. */
#include "call.h"

#include "todo.h"

/* Checks the hooks (weft__check_hooks), then runs fn on worker 0 of a scheduler that uses the
 * caller and weft_io_driver, and returns the first error, be it that of stopping. However it ends,
 * the scheduler is gone, weft__after_run has followed it, and the caller's hooks are as they
 * were. */
int weft_run_with(const weft_scheduler_options *options, weft_fn fn, void *arg)
{
    // BEGIN TASK 6.2
    if (!fn)
        return -EINVAL;
    if (weft_scheduler_current())
        return -EDEADLK;
    int error = weft__check_hooks();
    if (error)
        return error;

    weft_scheduler_options ours = options ? *options : (weft_scheduler_options){0};
    ours.use_caller = true;
    ours.driver = &weft_io_driver;
    weft_scheduler *scheduler;
    error = weft_scheduler_create(&scheduler, &ours);
    if (error)
        return error;

    bool were_on = weft_hooks_enable(true);
    error = weft_scheduler_submit(scheduler, 0, fn, arg);
    if (!error)
        error = weft_scheduler_stop(scheduler);
    weft_scheduler_destroy(scheduler);
    weft__after_run();
    weft_hooks_enable(were_on);
    return error;
    // END TASK
}

int weft_run(unsigned workers, weft_fn fn, void *arg)
{
    return weft_run_with(&(weft_scheduler_options){.workers = workers}, fn, arg);
}
