/* Handing tasks to a scheduler. <weft/scheduler.h> has each call's full contract; the steps are in
 * given/submission.h and given/worker.h. */
#include "submission.h"
#include "todo.h"

// BEGIN TASK 3.2
/* All or none: a job cannot be taken back once it is queued, so every one is made first. */
static int create_jobs(weft__job_list *jobs, weft_scheduler *scheduler, int worker,
                       const weft_work *items, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        weft__job *job;
        int error = weft__job_create_for(&job, scheduler, worker, &items[i]);
        if (error) {
            while ((job = weft__job_list_pop(jobs)))
                weft__job_discard(scheduler, job);
            return error;
        }
        weft__job_list_push(jobs, job);
    }
    return 0;
}
// END TASK

/* Makes a job, queues it on the chosen worker and notifies that worker. -ESHUTDOWN once stopped. */
int weft_scheduler_submit(weft_scheduler *scheduler, int worker, weft_fn fn, void *arg)
{
    // BEGIN TASK 3.2
    if (!weft__visit_begin(scheduler))
        return -ESHUTDOWN;
    weft__job *job;
    int error = weft__job_create(&job, scheduler, worker, fn, arg);
    if (!error) {
        weft__worker *chosen = weft__choose_worker(scheduler, worker);
        weft__enqueue(chosen, job);
        weft__notify(chosen);
    }
    weft__visit_end(scheduler);
    return error;
    // END TASK
}

/* Queues all of the items or none. Only then does it notify, once, each worker that has mail. */
int weft_scheduler_submit_batch(weft_scheduler *scheduler, int worker, const weft_work *items,
                                size_t count)
{
    // BEGIN TASK 3.2
    if (!weft__visit_begin(scheduler))
        return -ESHUTDOWN;
    weft__job_list jobs = {0};
    int error = create_jobs(&jobs, scheduler, worker, items, count);
    for (weft__job *job; (job = weft__job_list_pop(&jobs));)
        weft__enqueue(weft__choose_worker(scheduler, worker), job);
    for (unsigned i = 0; i < scheduler->count; i++) {
        if (weft__has_mail(&scheduler->workers[i]))
            weft__notify(&scheduler->workers[i]);
    }
    weft__visit_end(scheduler);
    return error;
    // END TASK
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
