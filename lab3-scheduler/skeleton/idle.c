/* What a worker does when its queue is empty. given/driver.h has the wait and the wake. */
#include "todo.h"
#include "worker.h"

/* Waits once in the driver, for as long as the policy says, unless the worker has remote jobs.
 * `sleeping` is true for the whole wait, and false on return. A job that is queued at any moment
 * around this call must not be slept through. */
void weft__sleep(weft__worker *worker)
{
    WEFT_TODO("3.6", worker);
}

/* For any thread. If the worker is sleeping, wakes its driver and returns true. Waking costs a
 * system call, so one sleep gets one wake however many threads tickle, and a busy worker gets none.
 */
bool weft__tickle(weft__worker *worker)
{
    WEFT_TODO("3.6", worker);
}

/* Moves one job to the thief's queue, from any other worker for which weft__policy_steal gives
 * one. Returns whether it did. */
bool weft__steal(weft__worker *thief)
{
    WEFT_TODO("3.6", thief);
}
