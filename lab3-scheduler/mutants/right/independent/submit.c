#include <errno.h>

#include "worker.h"

void weft__notify(weft__worker *worker)
{
    weft__policy_note(worker, WEFT__JOBS_QUEUED);
    weft__tickle(worker);
}

void weft__post(weft__worker *worker, weft__job *job)
{
    weft_scheduler *scheduler = worker->scheduler;
    weft__submit_begin(scheduler);
    weft__enqueue(worker, job);
    weft__notify(worker);
    weft__submit_end(scheduler);
}

int weft_scheduler_submit(weft_scheduler *scheduler, int worker, weft_fn fn, void *arg)
{
    return weft_scheduler_submit_batch(scheduler, worker, &(weft_work){.fn = fn, .arg = arg}, 1);
}

int weft_scheduler_submit_batch(weft_scheduler *scheduler, int worker, const weft_work *items,
                                size_t count)
{
    if (!weft__submit_begin(scheduler))
        return -ESHUTDOWN;
    weft__job_list made = {0};
    weft__job *job;
    int error = 0;
    for (size_t i = 0; i < count && !error; i++) {
        error = weft__job_create(&job, scheduler, worker, &items[i]);
        if (!error)
            weft__job_list_push(&made, job);
    }
    bool chosen[WEFT_MAX_WORKERS] = {0};
    while ((job = weft__job_list_pop(&made))) {
        if (error) {
            weft__job_destroy(scheduler, job);
            continue;
        }
        weft__worker *target = weft__policy_place(scheduler, worker);
        chosen[target->index] = true;
        weft__enqueue(target, job);
    }
    for (unsigned i = 0; i < scheduler->count; i++) {
        if (chosen[i])
            weft__notify(&scheduler->workers[i]);
    }
    weft__submit_end(scheduler);
    return error;
}

int weft_scheduler_submit_fiber(weft_scheduler *scheduler, int worker, weft_fiber *fiber)
{
    return weft_scheduler_submit_batch(scheduler, worker, &(weft_work){.fiber = fiber}, 1);
}

int weft_go(weft_fn fn, void *arg)
{
    weft__worker *worker = weft__here.worker;
    return worker ? weft_scheduler_submit(worker->scheduler, WEFT_ANY_WORKER, fn, arg) : -EPERM;
}
