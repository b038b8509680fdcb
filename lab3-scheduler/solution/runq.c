/* A worker's run queue. given/runq.h has the full contracts. The struct is yours to change. */
#include <stdlib.h>

#include "runq.h"
#include "todo.h"

// BEGIN TASK 3.1
#define NONE UINT64_MAX

/* This is the bonus's queue, in which the owner needs no lock for jobs that it pushed locally. A
 * remote job's `order` is its number: 1, 2, 3 and so on. A local job's is the number of the last
 * remote job before it. */
struct weft__runq {
    weft__job_list local; /* the owner's alone */

    /* The inbox, in a cache line of its own. Changed under the lock; the atomics are also read
     * without it. */
    _Alignas(64) weft__mutex lock;
    weft__job_list pinned, stealable;
    _Atomic uint64_t last_number;
    _Atomic uint64_t oldest_remote; /* the lowest number in either list, or NONE */
    atomic_bool any_stealable;
};

static uint64_t first_number(const weft__job_list *list)
{
    return list->first ? list->first->order : NONE;
}

static weft__job_list *older_list(weft__runq *queue)
{
    bool pinned_first = first_number(&queue->pinned) < first_number(&queue->stealable);
    return pinned_first ? &queue->pinned : &queue->stealable;
}

/* Brings the atomics up to date, and unlocks. Most changes need no store. */
static void publish_and_unlock(weft__runq *queue)
{
    uint64_t oldest = first_number(older_list(queue));
    bool any_stealable = queue->stealable.first != NULL;
    if (queue->oldest_remote != oldest)
        queue->oldest_remote = oldest;
    if (queue->any_stealable != any_stealable)
        queue->any_stealable = any_stealable;
    weft__unlock(&queue->lock);
}

/* A thief may have taken the job that made the owner come here, so the local list gets its say. */
__attribute__((noinline)) static weft__job *pop_under_lock(weft__runq *queue)
{
    weft__lock(&queue->lock);
    weft__job_list *remote = older_list(queue);
    bool local_first = first_number(&queue->local) < first_number(remote);
    weft__job *job = weft__job_list_pop(local_first ? &queue->local : remote);
    publish_and_unlock(queue);
    return job;
}
// STARTER struct weft__runq {
// STARTER     weft__mutex lock; /* guards the rest */
// STARTER     weft__job_list jobs;
// STARTER     size_t remote, stealable; /* how many of the jobs are each */
// STARTER };
// END TASK

/* An empty queue, or NULL. */
weft__runq *weft__runq_create(void)
{
    // BEGIN TASK 3.1
    weft__runq *queue = aligned_alloc(_Alignof(weft__runq), sizeof *queue);
    if (queue)
        *queue = (weft__runq){.oldest_remote = NONE};
    return queue;
    // END TASK
}

/* NULL is allowed. */
void weft__runq_destroy(weft__runq *queue)
{
    // BEGIN TASK 3.1
    free(queue);
    // END TASK
}

/* For the owner only. */
void weft__runq_push_local(weft__runq *queue, weft__job *job)
{
    // BEGIN TASK 3.1
    job->order = atomic_load_explicit(&queue->last_number, memory_order_acquire);
    weft__job_list_push(&queue->local, job);
    // END TASK
}

/* For any thread. */
void weft__runq_push_remote(weft__runq *queue, weft__job *job)
{
    // BEGIN TASK 3.1
    weft__lock(&queue->lock);
    job->order = queue->last_number + 1;
    atomic_store_explicit(&queue->last_number, job->order, memory_order_release);
    weft__job_list_push(job->stealable ? &queue->stealable : &queue->pinned, job);
    publish_and_unlock(queue);
    // END TASK
}

/* For the owner only. The oldest job, whichever way it was pushed, or NULL. */
weft__job *weft__runq_pop(weft__runq *queue)
{
    // BEGIN TASK 3.1
    uint64_t oldest_remote = queue->oldest_remote;
    if (oldest_remote == NONE || first_number(&queue->local) < oldest_remote)
        return weft__job_list_pop(&queue->local);
    return pop_under_lock(queue);
    // END TASK
}

/* For the owner only. */
bool weft__runq_is_empty(weft__runq *queue)
{
    // BEGIN TASK 3.1
    return !queue->local.first && !weft__runq_has_remote(queue);
    // END TASK
}

/* For any thread. Sequentially consistent. */
bool weft__runq_has_remote(weft__runq *queue)
{
    // BEGIN TASK 3.1
    return queue->oldest_remote != NONE;
    // END TASK
}

/* For any thread. Sequentially consistent. */
bool weft__runq_has_stealable(weft__runq *queue)
{
    // BEGIN TASK 3.1
    return queue->any_stealable;
    // END TASK
}

/* For any thread. The oldest stealable job, or NULL. */
weft__job *weft__runq_steal(weft__runq *queue)
{
    // BEGIN TASK 3.6
    weft__lock(&queue->lock);
    weft__job *job = weft__job_list_pop(&queue->stealable);
    publish_and_unlock(queue);
    return job;
    // END TASK
}
