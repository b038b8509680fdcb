#include <errno.h>

#include "worker.h"

static void settle(weft_scheduler *scheduler)
{
    if (scheduler->stopped || scheduler->drained < scheduler->count)
        return;
    for (unsigned i = 0; i < scheduler->count; i++) {
        if (weft__has_remote_jobs(&scheduler->workers[i]) ||
            scheduler->workers[i].driver->kind->pending(scheduler->workers[i].driver))
            return;
    }
    scheduler->stopped = scheduler->stopping;
    unsigned leaving = scheduler->stopping ? scheduler->count : scheduler->caller_in_run;
    scheduler->caller_in_run = false;
    for (unsigned i = 0; i < leaving; i++) {
        weft__driver *driver = scheduler->workers[i].driver;
        driver->kind->wake(driver);
        scheduler->workers[i].should_exit = true;
    }
}

static bool rest(weft__worker *worker)
{
    weft_scheduler *scheduler = worker->scheduler;
    weft__lock(&scheduler->lock);
    scheduler->drained++;
    settle(scheduler);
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

void weft__work(weft__worker *worker)
{
    weft_scheduler *scheduler = worker->scheduler;
    for (bool leave = false; !leave;) {
        weft__run_ready(worker);
        if (scheduler->count > 1 && weft__steal(worker))
            continue;
        if (weft__is_drained(worker))
            leave = rest(worker);
        else
            weft__sleep(worker);
        weft__handle_events(worker);
    }
}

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
    weft__join_workers(scheduler);
    return scheduler->failure;
}
