/* What a worker does when its queue is empty. The steps are in given/worker.h. */
#include "worker.h"

/* Waits in the driver, unless there is mail. `sleeping` is true for the whole wait, and false on
 * return. A job that is queued at any moment around this call must not be slept through. */
void weft__sleep(weft__worker *worker, weft_time deadline)
{
    worker->sleeping = true;
    if (!weft__has_mail(worker))
        weft__driver_wait(worker, deadline);
    worker->sleeping = false;
}

/* For any thread. If the worker is sleeping, wakes its driver and returns true. Waking costs a
 * system call, so one sleep gets one wake however many threads tickle, and a busy worker gets none.
 */
bool weft__tickle(weft__worker *worker)
{
    if (!atomic_exchange(&worker->sleeping, false))
        return false;
    worker->driver->kind->wake(worker->driver);
    return true;
}

/* Moves one job to the thief's queue, from any other worker that weft__may_steal allows. Returns
 * whether it did. */
bool weft__steal(weft__worker *thief)
{
    weft_scheduler *scheduler = thief->scheduler;
    for (unsigned i = scheduler->count; i-- > 0;) {
        weft__worker *victim = &scheduler->workers[i];
        weft__job *job =
            victim != thief && weft__may_steal(thief, victim) ? weft__take_from(victim) : NULL;
        if (job) {
            weft__enqueue(thief, job);
            return true;
        }
    }
    return false;
}
