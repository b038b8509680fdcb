/* Handing tasks to a scheduler. <weft/scheduler.h> has each call's full contract; the steps are in
 * given/submission.h and given/worker.h. */
#include "submission.h"
#include "todo.h"

/* Makes a job, queues it on the chosen worker and notifies that worker. -ESHUTDOWN once stopped. */
int weft_scheduler_submit(weft_scheduler *scheduler, int worker, weft_fn fn, void *arg)
{
    WEFT_TODO("3.2", scheduler, worker, fn, arg);
}

/* Queues all of the items or none. Only then does it notify, once, each worker that has mail. */
int weft_scheduler_submit_batch(weft_scheduler *scheduler, int worker, const weft_work *items,
                                size_t count)
{
    WEFT_TODO("3.2", scheduler, worker, items, count);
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
