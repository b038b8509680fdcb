/* A worker's loop, and knowing when all the work is done. The fields under the scheduler's lock, in
 * given/scheduler_internal.h, are there for this file. */
#include <errno.h>

#include "todo.h"
#include "worker.h"

// BEGIN TASK 3.5
static bool has_pending_work(weft__worker *worker)
{
    return weft__has_remote_jobs(worker) || worker->driver->kind->pending(worker->driver);
}

/* Not a tickle, which would miss a worker that is about to sleep. */
static void tell_to_exit(weft__worker *worker)
{
    worker->should_exit = true;
    worker->driver->kind->wake(worker->driver);
}

/* With the lock held. A drained worker takes the lock before it runs anything, and so does an
 * outside thread before it queues anything. So if all are drained and none has pending work, no
 * work can ever come. */
static void finish_if_drained(weft_scheduler *scheduler)
{
    if (scheduler->drained < scheduler->count)
        return;
    for (unsigned i = 0; i < scheduler->count; i++) {
        if (has_pending_work(&scheduler->workers[i]))
            return;
    }
    if (scheduler->stopping) {
        scheduler->stopped = true;
        for (unsigned i = 0; i < scheduler->count; i++)
            tell_to_exit(&scheduler->workers[i]);
    } else if (scheduler->caller_in_run) {
        scheduler->caller_in_run = false;
        tell_to_exit(&scheduler->workers[0]);
    }
}

/* Sleeps while counted as drained. Returns whether the worker should exit. */
static bool sleep_drained(weft__worker *worker)
{
    weft_scheduler *scheduler = worker->scheduler;
    weft__lock(&scheduler->lock);
    scheduler->drained++;
    finish_if_drained(scheduler);
    if (!worker->should_exit) {
        weft__unlock(&scheduler->lock);
        weft__sleep(worker);
        weft__lock(&scheduler->lock);
    }
    scheduler->drained--;
    bool should_exit = worker->should_exit;
    worker->should_exit = false;
    weft__unlock(&scheduler->lock);
    return should_exit;
}
// END TASK

/* A worker's whole loop, until it should exit: run what is ready, try to steal, sleep, handle the
 * driver's events. The last worker to drain may find that it should exit, and then skips the sleep.
 */
void weft__work(weft__worker *worker)
{
    // BEGIN TASK 3.5
    bool should_exit = false;
    while (!should_exit) {
        weft__run_ready(worker);
        if (weft__steal(worker))
            continue;
        if (weft__is_drained(worker))
            should_exit = sleep_drained(worker);
        else
            weft__sleep(worker);
        weft__handle_events(worker);
    }
    // END TASK
}

/* The caller works until the scheduler has drained. The scheduler stays usable. */
int weft_scheduler_run(weft_scheduler *scheduler)
{
    // BEGIN TASK 3.5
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

/* Drains the scheduler, with or without use_caller, joins the workers and returns `failure`. The
 * workers may all have drained already, and the scheduler may have stopped already. */
int weft_scheduler_stop(weft_scheduler *scheduler)
{
    // BEGIN TASK 3.5
    if (weft_scheduler_current() == scheduler)
        return -EDEADLK;
    bool use_caller = scheduler->options.use_caller;
    int error = use_caller ? weft__check_caller(scheduler) : 0;
    if (error)
        return error;
    weft__lock(&scheduler->lock);
    bool first = !scheduler->stopping;
    scheduler->stopping = true;
    finish_if_drained(scheduler);
    weft__unlock(&scheduler->lock);
    if (use_caller && first)
        weft__work_as_caller(scheduler, weft__work);
    weft__join_workers(scheduler);
    return scheduler->failure;
    // END TASK
}
