/* Handing work to a scheduler. <weft/scheduler.h> has each public call's full contract; the steps
 * are in given/worker.h and given/policy.h. */
#include <errno.h>

#include "todo.h"
#include "worker.h"

/* For any thread, after it has submitted jobs to the worker: tickles it, unless it is the calling
 * thread, and in either case tells the policy. */
void weft__notify(weft__worker *worker)
{
    // BEGIN TASK 3.4
    if (weft__here.worker != worker)
        weft__tickle(worker);
    weft__policy_note(worker, WEFT__JOBS_QUEUED);
    // END TASK
}

// BEGIN TASK 3.4
static WEFT__NOINLINE void post_remotely(weft__worker *worker, weft__job *job)
{
    weft_scheduler *scheduler = worker->scheduler;
    if (!weft__submit_begin(scheduler))
        weft__panic("work arrived for a scheduler that has stopped");
    weft__enqueue(worker, job);
    weft__tickle(worker);
    weft__submit_end(scheduler);
}

/* All or none: a job cannot be taken back once it is queued, so every one is made first. */
static int create_jobs(weft__job_list *jobs, weft_scheduler *scheduler, int worker,
                       const weft_work *items, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        weft__job *job;
        int error = weft__job_create(&job, scheduler, worker, &items[i]);
        if (error) {
            while ((job = weft__job_list_pop(jobs)))
                weft__job_destroy(scheduler, job);
            return error;
        }
        weft__job_list_push(jobs, job);
    }
    return 0;
}
// END TASK

/* For any thread. Queues a job that exists already and is not stealable, such as a woken task's,
 * and sees to it that the worker is awake. The scheduler cannot have stopped, but it may stop and
 * be freed as soon as the job has run. */
void weft__post(weft__worker *worker, weft__job *job)
{
    // BEGIN TASK 3.4
    if (weft__here.worker == worker)
        weft__enqueue(worker, job);
    else
        post_remotely(worker, job);
    // END TASK
}

/* Makes a job, queues it on the chosen worker and notifies that worker. -ESHUTDOWN once stopped. */
int weft_scheduler_submit(weft_scheduler *scheduler, int worker, weft_fn fn, void *arg)
{
    // BEGIN TASK 3.4
    if (!weft__submit_begin(scheduler))
        return -ESHUTDOWN;
    weft__job *job;
    int error = weft__job_create(&job, scheduler, worker, &(weft_work){.fn = fn, .arg = arg});
    if (!error) {
        weft__worker *chosen = weft__policy_place(scheduler, worker);
        weft__enqueue(chosen, job);
        weft__notify(chosen);
    }
    weft__submit_end(scheduler);
    return error;
    // END TASK
}

/* Queues all of the items or none. Only then does it notify, once, each worker with remote jobs. */
int weft_scheduler_submit_batch(weft_scheduler *scheduler, int worker, const weft_work *items,
                                size_t count)
{
    // BEGIN TASK 3.4
    if (!weft__submit_begin(scheduler))
        return -ESHUTDOWN;
    weft__job_list jobs = {0};
    int error = create_jobs(&jobs, scheduler, worker, items, count);
    for (weft__job *job; (job = weft__job_list_pop(&jobs));)
        weft__enqueue(weft__policy_place(scheduler, worker), job);
    for (unsigned i = 0; i < scheduler->count; i++) {
        if (weft__has_remote_jobs(&scheduler->workers[i]))
            weft__notify(&scheduler->workers[i]);
    }
    weft__submit_end(scheduler);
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
