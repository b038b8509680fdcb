/* Queueing a job for another thread, or with a priority. worker.h has the quick cases. */
#include "worker.h"

bool weft__owns(const weft__worker *worker)
{
    if (weft__here.worker == worker)
        return true;
    const weft_fiber *caller = worker->scheduler->caller_fiber;
    return worker->index == 0 && caller && caller->owner == weft_fiber_main()->id;
}

bool weft__admit_visitor(weft_scheduler *scheduler)
{
    weft__lock(&scheduler->lock);
    if (!scheduler->stopped)
        return true;
    weft__unlock(&scheduler->lock);
    return false;
}

WEFT__HOT void weft__enqueue_any(weft__worker *worker, weft__job *job)
{
    if (job->fn && worker->scheduler->count > 1) {
        atomic_fetch_add_explicit(&worker->assigned, 1, memory_order_relaxed);
        weft__on_placing_task();
    }
    if (job->priority != WEFT__NORMAL && !worker->has_priorities)
        worker->has_priorities = true;
    weft__runq *queue = worker->queues[job->priority];
    if (!job->stealable && weft__owns(worker))
        weft__runq_push_local(queue, job);
    else
        weft__runq_push_shared(queue, job);
}

void weft__notify_any(weft__worker *worker)
{
    weft_scheduler *scheduler = worker->scheduler;
    if (!weft__owns(worker))
        weft__tickle(worker);
    if (scheduler->count > 1 && !scheduler->watcher && weft__has_stealable(worker))
        weft__summon_watcher(scheduler);
}

/* The job is not stealable, so it needs no watcher. */
void weft__post_from_outside(weft__worker *worker, weft__job *job)
{
    weft_scheduler *scheduler = worker->scheduler;
    if (!weft__visit_begin(scheduler))
        weft__panic("work arrived for a scheduler that has stopped");
    weft__enqueue_any(worker, job);
    if (!weft__owns(worker))
        weft__tickle(worker);
    weft__visit_end(scheduler);
}
