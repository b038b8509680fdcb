/* What a worker does when its queue is empty. The steps are in given/worker.h. */
#include "todo.h"
#include "worker.h"

/* Waits in the driver, unless there is mail. `sleeping` is true for the whole wait, and false on
 * return. A job that is queued at any moment around this call must not be slept through. */
void weft__sleep(weft__worker *worker, weft_time deadline)
{
    WEFT_TODO("3.4", worker, deadline);
}

/* For any thread. If the worker is sleeping, wakes its driver and returns true. Waking costs a
 * system call, so one sleep gets one wake however many threads tickle, and a busy worker gets none.
 */
bool weft__tickle(weft__worker *worker)
{
    WEFT_TODO("3.4", worker);
}

/* Moves one job to the thief's queue, from any other worker that weft__may_steal allows. Returns
 * whether it did. */
bool weft__steal(weft__worker *thief)
{
    WEFT_TODO("3.5", thief);
}
