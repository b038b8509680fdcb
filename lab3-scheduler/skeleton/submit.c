/* Handing work to a scheduler. <weft/scheduler.h> has each public call's full contract; the steps
 * are in given/worker.h and given/policy.h. */
#include <errno.h>

#include "todo.h"
#include "worker.h"

/* For any thread, after it has submitted jobs to the worker: tickles it, unless it is the calling
 * thread, and in either case tells the policy. */
void weft__notify(weft__worker *worker)
{
    WEFT_TODO("3.4", worker);
}

/* For any thread. Queues a job that exists already and is not stealable, such as a woken task's,
 * and sees to it that the worker is awake. The scheduler cannot have stopped, but it may stop and
 * be freed as soon as the job has run. */
void weft__post(weft__worker *worker, weft__job *job)
{
    WEFT_TODO("3.4", worker, job);
}

/* Makes a job, queues it on the chosen worker and notifies that worker. -ESHUTDOWN once stopped. */
int weft_scheduler_submit(weft_scheduler *scheduler, int worker, weft_fn fn, void *arg)
{
    WEFT_TODO("3.4", scheduler, worker, fn, arg);
}

/* Queues all of the items or none. Only then does it notify, once, each worker with remote jobs. */
int weft_scheduler_submit_batch(weft_scheduler *scheduler, int worker, const weft_work *items,
                                size_t count)
{
    WEFT_TODO("3.4", scheduler, worker, items, count);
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
