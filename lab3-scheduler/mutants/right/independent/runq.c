/* A worker's run queue. given/runq.h has the full contracts. */
#include <stdlib.h>

#include "runq.h"

/* One locked list. A job's `order` is 1 if it was pushed remotely. */
struct weft__runq {
    weft__mutex lock;
    weft__job_list jobs;
    size_t remote, stealable;
};

static void push(weft__runq *queue, weft__job *job, bool remote)
{
    job->order = remote;
    weft__lock(&queue->lock);
    weft__job_list_push(&queue->jobs, job);
    queue->remote += remote;
    queue->stealable += job->stealable;
    weft__unlock(&queue->lock);
}

static weft__job *take(weft__runq *queue, bool only_stealable)
{
    weft__lock(&queue->lock);
    weft__job *before = NULL, *job = queue->jobs.first;
    for (; job && only_stealable && !job->stealable; job = job->next)
        before = job;
    if (job) {
        *(before ? &before->next : &queue->jobs.first) = job->next;
        if (queue->jobs.last == job)
            queue->jobs.last = before;
        queue->remote -= job->order;
        queue->stealable -= job->stealable;
    }
    weft__unlock(&queue->lock);
    return job;
}

/* An empty queue, or NULL. */
weft__runq *weft__runq_create(void)
{
    return calloc(1, sizeof(weft__runq));
}

/* NULL is allowed. */
void weft__runq_destroy(weft__runq *queue)
{
    free(queue);
}

/* For the owner only. */
void weft__runq_push_local(weft__runq *queue, weft__job *job)
{
    push(queue, job, false);
}

/* For any thread. */
void weft__runq_push_remote(weft__runq *queue, weft__job *job)
{
    push(queue, job, true);
}

/* For the owner only. The oldest job, whichever way it was pushed, or NULL. */
weft__job *weft__runq_pop(weft__runq *queue)
{
    return take(queue, false);
}

/* For the owner only. */
bool weft__runq_is_empty(weft__runq *queue)
{
    weft__lock(&queue->lock);
    bool empty = !queue->jobs.first;
    weft__unlock(&queue->lock);
    return empty;
}

/* For any thread. Sequentially consistent. */
bool weft__runq_has_remote(weft__runq *queue)
{
    weft__lock(&queue->lock);
    bool any = queue->remote > 0;
    weft__unlock(&queue->lock);
    return any;
}

/* For any thread. Sequentially consistent. */
bool weft__runq_has_stealable(weft__runq *queue)
{
    weft__lock(&queue->lock);
    bool any = queue->stealable > 0;
    weft__unlock(&queue->lock);
    return any;
}

/* For any thread. The oldest stealable job, or NULL. */
weft__job *weft__runq_steal(weft__runq *queue)
{
    return take(queue, true);
}
