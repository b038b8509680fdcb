/* Knowing when all the work is done. The fields under the scheduler's lock, in
 * given/scheduler_internal.h, are there for this file. */
#include <errno.h>

#include "todo.h"
#include "worker.h"

// BEGIN TASK 3.3
/* With the lock held. A drained worker takes the lock before it runs anything, and so does a
 * visitor before it queues anything. So if all are drained and none has news, no work can ever
 * come. */
static void dismiss_if_done(weft_scheduler *scheduler)
{
    if (scheduler->drained < scheduler->count)
        return;
    for (unsigned i = 0; i < scheduler->count; i++) {
        if (weft__has_news(&scheduler->workers[i]))
            return;
    }
    if (scheduler->stopping) {
        scheduler->stopped = true;
        for (unsigned i = 0; i < scheduler->count; i++)
            weft__dismiss(&scheduler->workers[i]);
    } else if (scheduler->caller_in_run) {
        scheduler->caller_in_run = false;
        weft__dismiss(&scheduler->workers[0]);
    }
}

/* Sleeps while counted as drained. Returns whether the worker has been dismissed. */
static bool sleep_drained(weft__worker *worker, weft_time deadline)
{
    weft_scheduler *scheduler = worker->scheduler;
    weft__lock(&scheduler->lock);
    scheduler->drained++;
    dismiss_if_done(scheduler);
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
// END TASK

/* A worker's whole loop, until it is dismissed: run what is ready, tidy, try to steal if there are
 * other workers, sleep, dispatch. A worker that is dismissed as it drains must not sleep. */
void weft__work(weft__worker *worker)
{
    // BEGIN TASK 3.3
    bool dismissed = false;
    while (!dismissed) {
        weft__run_ready(worker);
        weft_time deadline = weft__tidy(worker);
        if (!weft__is_idle(worker) || (worker->scheduler->count > 1 && weft__steal(worker)))
            continue;
        if (weft__is_drained(worker))
            dismissed = sleep_drained(worker, deadline);
        else
            weft__sleep(worker, deadline);
        weft__dispatch(worker);
    }
    // END TASK
}

/* The caller works until the scheduler has drained. The scheduler stays usable. */
int weft_scheduler_run(weft_scheduler *scheduler)
{
    // BEGIN TASK 3.3
    int error = weft__check_caller(scheduler);
    if (error)
        return error;
    weft__lock(&scheduler->lock);
    bool stopped = scheduler->stopped;
    scheduler->caller_in_run = true;
    weft__unlock(&scheduler->lock);
    if (stopped)
        return -ESHUTDOWN;
    weft__work_as_caller(scheduler, weft__work);
    return 0;
    // END TASK
}

/* Drains the scheduler, in either caller mode, and ends with `return
 * weft__join_workers(scheduler)`. The workers may all have drained already, and the scheduler may
 * have stopped already. */
int weft_scheduler_stop(weft_scheduler *scheduler)
{
    // BEGIN TASK 3.3
    if (weft_scheduler_current() == scheduler)
        return -EDEADLK;
    bool use_caller = scheduler->options.use_caller;
    int error = use_caller ? weft__check_caller(scheduler) : 0;
    if (error)
        return error;
    weft__lock(&scheduler->lock);
    bool first = !scheduler->stopping;
    scheduler->stopping = true;
    dismiss_if_done(scheduler);
    weft__unlock(&scheduler->lock);
    if (use_caller && first)
        weft__work_as_caller(scheduler, weft__work);
    return weft__join_workers(scheduler);
    // END TASK
}
