/* Running a callback when a descriptor is ready. <weft/io.h> has the full contracts. */
#include <stdlib.h>

#include "io_driver.h"
#include "todo.h"

/* For any thread. The callback has left its side. Queues its job, marked `borrowed`, on its
 * driver's worker; the job frees it and ends its wait. The function gets the weft__io_outcome of
 * `result`. */
void weft__callback_post(weft__callback *callback, int result)
{
    WEFT_TODO("5.5", callback, result);
}

/* Registers, and leaves a callback in the side, counted as one of the driver's waits. */
int weft_io_add(int fd, int event, weft_io_fn fn, void *arg)
{
    WEFT_TODO("5.5", fd, event, fn, arg);
}
