/* Knowing when all the work is done. The fields under the scheduler's lock, in
 * given/scheduler_internal.h, are there for this file. */
#include <errno.h>

#include "worker.h"

/* With the lock held: dismisses whoever waits for the scheduler to drain, if it has. */
static void settle(weft_scheduler *scheduler)
{
    if (scheduler->stopped || scheduler->drained < scheduler->count)
        return;
    for (unsigned i = 0; i < scheduler->count; i++) {
        if (weft__has_news(&scheduler->workers[i]))
            return;
    }
    scheduler->stopped = scheduler->stopping;
    unsigned leaving = scheduler->stopping ? scheduler->count : scheduler->caller_in_run;
    scheduler->caller_in_run = false;
    for (unsigned i = 0; i < leaving; i++)
        weft__dismiss(&scheduler->workers[i]);
}

/* A drained worker's sleep. Returns whether it was dismissed. */
static bool rest(weft__worker *worker, weft_time deadline)
{
    weft_scheduler *scheduler = worker->scheduler;
    weft__lock(&scheduler->lock);
    scheduler->drained++;
    settle(scheduler);
    if (!worker->dismissed) {
        weft__unlock(&scheduler->lock);
        weft__sleep(worker, deadline);
        weft__lock(&scheduler->lock);
    }
    scheduler->drained--;
    bool dismissed = worker->dismissed;
    worker->dismissed = false;
    weft__unlock(&scheduler->lock);
    return dismissed;
}

/* A worker's whole loop, until it is dismissed: run what is ready, tidy, try to steal if there are
 * other workers, sleep, dispatch. A worker that is dismissed as it drains must not sleep. */
void weft__work(weft__worker *worker)
{
    weft_scheduler *scheduler = worker->scheduler;
    for (bool leave = false; !leave;) {
        weft__run_ready(worker);
        weft_time deadline = weft__tidy(worker);
        if (!weft__is_idle(worker) || (scheduler->count > 1 && weft__steal(worker)))
            continue;
        if (weft__is_drained(worker))
            leave = rest(worker, deadline);
        else
            weft__sleep(worker, deadline);
        weft__dispatch(worker);
    }
}

/* The caller works until the scheduler has drained. The scheduler stays usable. */
int weft_scheduler_run(weft_scheduler *scheduler)
{
    int error = weft__check_caller(scheduler);
    if (error)
        return error;
    weft__lock(&scheduler->lock);
    bool stopped = scheduler->stopped;
    scheduler->caller_in_run = !stopped;
    weft__unlock(&scheduler->lock);
    if (stopped)
        return -ESHUTDOWN;
    weft__work_as_caller(scheduler, weft__work);
    return 0;
}

/* Drains the scheduler, in either caller mode, and ends with `return
 * weft__join_workers(scheduler)`. The workers may all have drained already, and the scheduler may
 * have stopped already. */
int weft_scheduler_stop(weft_scheduler *scheduler)
{
    bool has_caller = scheduler->options.use_caller;
    int error = has_caller                              ? weft__check_caller(scheduler)
                : weft_scheduler_current() == scheduler ? -EDEADLK
                                                        : 0;
    if (error)
        return error;
    weft__lock(&scheduler->lock);
    scheduler->stopping = true;
    settle(scheduler);
    bool stopped = scheduler->stopped;
    weft__unlock(&scheduler->lock);
    if (has_caller && !stopped)
        weft__work_as_caller(scheduler, weft__work);
    return weft__join_workers(scheduler);
}
