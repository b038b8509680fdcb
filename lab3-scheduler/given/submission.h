/* Making jobs. Call these between weft__visit_begin and weft__visit_end. */
#ifndef WEFT__SUBMISSION_H
#define WEFT__SUBMISSION_H

#include <errno.h>

#include "worker.h"

static inline weft__job_cache *weft__cache_for(weft_scheduler *scheduler)
{
    return weft__is_visitor(scheduler) ? &scheduler->jobs : &weft__here.worker->jobs;
}

/* Makes a job that starts fn(arg), for the worker numbered `worker` or for WEFT_ANY_WORKER.
 * -EINVAL if fn is NULL or there is no such worker; -ENOMEM, also while stacks have run out. */
static inline int weft__job_create(weft__job **out, weft_scheduler *scheduler, int worker,
                                   weft_fn fn, void *arg)
{
    if (!fn || worker < WEFT_ANY_WORKER || worker >= (int)scheduler->count)
        return -EINVAL;
    if (atomic_load_explicit(&scheduler->starving, memory_order_relaxed))
        return -ENOMEM;
    weft__job *job = weft__job_cache_take(weft__cache_for(scheduler));
    if (!job)
        return -ENOMEM;
    bool stealable = worker == WEFT_ANY_WORKER && scheduler->count > 1;
    *job = (weft__job){.fn = fn, .arg = arg, .stealable = stealable};
    *out = job;
    return 0;
}

/* The same for a function or a fiber, with every error of weft_scheduler_submit_batch. */
int weft__job_create_for(weft__job **out, weft_scheduler *scheduler, int worker,
                         const weft_work *work);

/* Undoes either call, for a job that was never queued. A fiber is its creator's again. */
void weft__job_discard(weft_scheduler *scheduler, weft__job *job);

#endif
