/* A worker's run queue. given/runq.h has the full contracts. */
#include <pthread.h>
#include <stdlib.h>

#include "runq.h"

/* One list under a pthread mutex. A job's `order` is 1 if it was pushed remotely. */
struct weft__runq {
    pthread_mutex_t lock;
    weft__job_list jobs;
    size_t remote, stealable;
};

static void push(weft__runq *queue, weft__job *job, bool remote)
{
    job->order = remote;
    pthread_mutex_lock(&queue->lock);
    weft__job_list_push(&queue->jobs, job);
    queue->remote += remote;
    queue->stealable += job->stealable;
    pthread_mutex_unlock(&queue->lock);
}

static weft__job *take(weft__runq *queue, bool only_stealable)
{
    pthread_mutex_lock(&queue->lock);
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
    pthread_mutex_unlock(&queue->lock);
    return job;
}

/* An empty queue, or NULL. */
weft__runq *weft__runq_create(void)
{
    weft__runq *queue = malloc(sizeof *queue);
    if (queue)
        *queue = (weft__runq){.lock = PTHREAD_MUTEX_INITIALIZER};
    return queue;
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
    pthread_mutex_lock(&queue->lock);
    bool empty = !queue->jobs.first;
    pthread_mutex_unlock(&queue->lock);
    return empty;
}

/* For any thread. Sequentially consistent. */
bool weft__runq_has_remote(weft__runq *queue)
{
    pthread_mutex_lock(&queue->lock);
    bool any = queue->remote > 0;
    pthread_mutex_unlock(&queue->lock);
    return any;
}

/* For any thread. Sequentially consistent. */
bool weft__runq_has_stealable(weft__runq *queue)
{
    pthread_mutex_lock(&queue->lock);
    bool any = queue->stealable > 0;
    pthread_mutex_unlock(&queue->lock);
    return any;
}

/* For any thread. The oldest stealable job, or NULL. */
weft__job *weft__runq_steal(weft__runq *queue)
{
    return take(queue, true);
}
