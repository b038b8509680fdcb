/* Running a callback when a descriptor is ready. <weft/io.h> has the full contracts. */
#include <stdlib.h>

#include "io_driver.h"

static void run(void *arg)
{
    weft__callback copy = *(weft__callback *)arg;
    free(arg);
    weft__io_wait_ends(copy.driver);
    if (copy.fn)
        copy.fn(copy.arg, weft__io_outcome(&copy.ref, copy.result));
}

/* For any thread. The callback has left its side. Queues its job, marked `borrowed`, on its
 * driver's worker; the job frees it and ends its wait. The function gets the weft__io_outcome of
 * `result`. */
void weft__callback_post(weft__callback *callback, int result)
{
    callback->result = result;
    callback->job = (weft__job){.fn = run, .arg = callback, .borrowed = true};
    weft__post(callback->driver->timer.base.worker, &callback->job);
}

/* Registers, and leaves a callback in the side, counted as one of the driver's waits. */
int weft_io_add(int fd, int event, weft_io_fn fn, void *arg)
{
    weft__callback model = {.fn = fn, .arg = arg};
    int error = fn ? weft__io_begin(fd, event, &model.driver, &model.ref) : -EINVAL;
    if (error)
        return error;
    weft__fd *entry = model.ref.entry;
    weft__fd_side *side = &entry->sides[weft__side_index(event)];
    weft__lock(&entry->lock);
    if (weft__fd_ref_is_stale(&model.ref))
        error = -EBADF;
    else if (side->callback)
        error = -EEXIST;
    else
        error = weft__io_register(model.driver, &model.ref, event);
    if (!error && !(side->callback = malloc(sizeof model)))
        error = -ENOMEM;
    if (!error) {
        *side->callback = model;
        weft__io_wait_begins(model.driver);
    }
    weft__unlock(&entry->lock);
    return error;
}
