#include "submission.h"

/* No thread's main fiber has this id, so nobody can resume a fiber that waits in a queue. */
enum {
    NO_OWNER = 0
};

/* A submitted fiber runs inside an ordinary task, which resumes it until it ends. */
static void run_fiber(void *arg)
{
    weft_fiber *fiber = arg;
    fiber->owner = weft_fiber_main()->id;
    /* A ucontext would bring its creator's signal mask to this thread. */
    weft__fiber_rewind(fiber);
    while (weft_fiber_resume(fiber) == 0 && fiber->state != WEFT_FIBER_TERM)
        weft_yield();
    weft_fiber_destroy(fiber);
}

int weft__job_create_for(weft__job **out, weft_scheduler *scheduler, int worker,
                         const weft_work *work)
{
    weft_fiber *fiber = work->fiber;
    if (!fiber)
        return weft__job_create(out, scheduler, worker, work->fn, work->arg);
    if (work->fn)
        return -EINVAL;
    if (fiber->owner != weft_fiber_main()->id)
        return -EPERM;
    if (fiber->started)
        return -EBUSY;
    int error = weft__job_create(out, scheduler, worker, run_fiber, fiber);
    if (!error)
        fiber->owner = NO_OWNER;
    return error;
}

void weft__job_discard(weft_scheduler *scheduler, weft__job *job)
{
    if (job->fn == run_fiber)
        ((weft_fiber *)job->arg)->owner = weft_fiber_main()->id;
    weft__job_cache_put(weft__cache_for(scheduler), job);
}
