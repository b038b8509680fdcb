/* Running a callback when a descriptor is ready. <weft/io.h> has the full contracts. */
#include <stdlib.h>

#include "io_driver.h"
#include "todo.h"

// BEGIN TASK 5.5
/* The wait ends here, on its own worker, so the scheduler cannot stop while the job is on its way.
 */
static void run_callback(void *arg)
{
    weft__callback callback = *(weft__callback *)arg;
    free(arg);
    weft__io_wait_ends(callback.driver);
    if (callback.fn)
        callback.fn(callback.arg, weft__io_outcome(&callback.ref, callback.result));
}
// END TASK

/* For any thread. The callback has left its side. Queues its job, marked `borrowed`, on its
 * driver's worker; the job frees it and ends its wait. The function gets the weft__io_outcome of
 * `result`. */
void weft__callback_post(weft__callback *callback, int result)
{
    // BEGIN TASK 5.5
    callback->result = result;
    callback->job = (weft__job){.fn = run_callback, .arg = callback, .borrowed = true};
    weft__post(callback->driver->timer.base.worker, &callback->job);
    // END TASK
}

/* Registers, and leaves a callback in the side, counted as one of the driver's waits. */
int weft_io_add(int fd, int event, weft_io_fn fn, void *arg)
{
    // BEGIN TASK 5.5
    weft__io_driver *driver;
    weft__fd_ref ref;
    int error = fn ? weft__io_begin(fd, event, &driver, &ref) : -EINVAL;
    if (error)
        return error;
    weft__callback *callback = malloc(sizeof *callback);
    if (!callback)
        return -ENOMEM;
    *callback = (weft__callback){.driver = driver, .ref = ref, .fn = fn, .arg = arg};

    weft__fd_side *side = &ref.entry->sides[weft__side_index(event)];
    weft__lock(&ref.entry->lock);
    if (weft__fd_ref_is_stale(&ref))
        error = -EBADF;
    else
        error = side->callback ? -EEXIST : weft__io_register(driver, &ref, event);
    if (!error) {
        side->callback = callback;
        weft__io_wait_begins(driver);
    }
    weft__unlock(&ref.entry->lock);
    if (error)
        free(callback);
    return error;
    // END TASK
}
