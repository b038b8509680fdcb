/* Starting the whole stack. */
#include "call.h"

#include <weft/io.h>

int weft_run_with(const weft_scheduler_options *options, weft_fn fn, void *arg)
{
    if (!fn)
        return -EINVAL;
    if (weft_scheduler_current())
        return -EDEADLK;
    int error = weft__check_hooks();
    if (error)
        return error;

    weft_scheduler_options mine = {0};
    if (options)
        mine = *options;
    mine.use_caller = true;
    mine.driver = &weft_io_driver;
    weft_scheduler *scheduler;
    error = weft_scheduler_create(&scheduler, &mine);
    if (error)
        return error;

    bool were_on = weft_hooks_enable(true);
    error = weft_scheduler_submit(scheduler, 0, fn, arg);
    int stopped = weft_scheduler_stop(scheduler);
    weft_scheduler_destroy(scheduler);
    weft__after_run();
    weft_hooks_enable(were_on);
    return error ? error : stopped;
}

int weft_run(unsigned workers, weft_fn fn, void *arg)
{
    return weft_run_with(&(weft_scheduler_options){.workers = workers}, fn, arg);
}
