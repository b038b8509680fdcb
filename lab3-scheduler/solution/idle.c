/* What a worker does when its queue is empty. given/driver.h has the wait and the wake. */
#include "todo.h"
#include "worker.h"

/* Waits once in the driver, for as long as the policy says, unless the worker has remote jobs.
 * `sleeping` is true for the whole wait, and false on return. A job that is queued at any moment
 * around this call must not be slept through. */
void weft__sleep(weft__worker *worker)
{
    // BEGIN TASK 3.6
    /* We announce, then look; a submitter queues, then looks. At least one sees the other. */
    worker->sleeping = true;
    if (!weft__has_remote_jobs(worker))
        worker->driver->kind->wait(worker->driver, weft__policy_sleep_until(worker));
    worker->sleeping = false;
    // END TASK
}

/* For any thread. If the worker is sleeping, wakes its driver and returns true. Waking costs a
 * system call, so one sleep gets one wake however many threads tickle, and a busy worker gets none.
 */
bool weft__tickle(weft__worker *worker)
{
    // BEGIN TASK 3.6
    if (!worker->sleeping || !atomic_exchange(&worker->sleeping, false))
        return false;
    worker->driver->kind->wake(worker->driver);
    return true;
    // END TASK
}

/* Moves one job to the thief's queue, from any other worker for which weft__policy_steal gives
 * one. Returns whether it did. */
bool weft__steal(weft__worker *thief)
{
    // BEGIN TASK 3.6
    weft_scheduler *scheduler = thief->scheduler;
    /* Each thief starts at its own neighbour, so that they do not all rob worker 0. */
    for (unsigned step = 1; step < scheduler->count; step++) {
        weft__worker *victim = &scheduler->workers[(thief->index + step) % scheduler->count];
        weft__job *job = weft__policy_steal(thief, victim);
        if (job) {
            weft__enqueue(thief, job);
            return true;
        }
    }
    return false;
    // END TASK
}
