#include "worker.h"

void weft__sleep(weft__worker *worker)
{
    worker->sleeping = true;
    if (!weft__has_remote_jobs(worker))
        worker->driver->kind->wait(worker->driver, weft__policy_sleep_until(worker));
    worker->sleeping = false;
}

bool weft__tickle(weft__worker *worker)
{
    if (!atomic_exchange(&worker->sleeping, false))
        return false;
    worker->driver->kind->wake(worker->driver);
    return true;
}

bool weft__steal(weft__worker *thief)
{
    weft_scheduler *scheduler = thief->scheduler;
    for (unsigned i = scheduler->count; i-- > 0;) {
        weft__worker *victim = &scheduler->workers[i];
        weft__job *job = victim != thief ? weft__policy_steal(thief, victim) : NULL;
        if (job) {
            weft__enqueue(thief, job);
            return true;
        }
    }
    return false;
}
