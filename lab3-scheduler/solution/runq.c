/* A worker's run queue. given/runq.h has the full contracts.
 *
 * One locked list would be right, and you may write that. The struct below is for a faster queue,
 * in which the owner needs no lock for jobs that it pushed locally. Its _Alignas keeps the two
 * halves in different cache lines, and is more than malloc promises: it needs aligned_alloc. */
#include <stdlib.h>

#include "runq.h"
#include "todo.h"

#define NONE UINT64_MAX

/* Yours to change. A shared job's `order` is its number: 1, 2, 3 and so on. A local job's is the
 * number of the last shared job before it. */
struct weft__runq {
    weft__job_list local; /* the owner's alone */

    /* Changed under the lock. The atomics are also read without it. */
    _Alignas(64) weft__mutex lock;
    weft__job_list pinned, stealable;
    _Atomic uint64_t last_number;
    _Atomic uint64_t oldest_shared; /* the lowest number in either list, or NONE */
    atomic_bool any_stealable;
};

// BEGIN TASK 3.1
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
    if (queue->oldest_shared != oldest)
        queue->oldest_shared = oldest;
    if (queue->any_stealable != any_stealable)
        queue->any_stealable = any_stealable;
    weft__unlock(&queue->lock);
}

/* A thief may have taken the job that made the owner come here, so the local list gets its say. */
__attribute__((noinline)) static weft__job *pop_under_lock(weft__runq *queue)
{
    weft__lock(&queue->lock);
    weft__job_list *shared = older_list(queue);
    bool local_first = first_number(&queue->local) < first_number(shared);
    weft__job *job = weft__job_list_pop(local_first ? &queue->local : shared);
    publish_and_unlock(queue);
    return job;
}
// END TASK

/* An empty queue, or NULL. */
weft__runq *weft__runq_create(void)
{
    // BEGIN TASK 3.1
    weft__runq *queue = aligned_alloc(_Alignof(weft__runq), sizeof *queue);
    if (queue)
        *queue = (weft__runq){.oldest_shared = NONE};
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
void weft__runq_push_shared(weft__runq *queue, weft__job *job)
{
    // BEGIN TASK 3.1
    weft__lock(&queue->lock);
    job->order = queue->last_number + 1;
    atomic_store_explicit(&queue->last_number, job->order, memory_order_release);
    weft__job_list_push(job->stealable ? &queue->stealable : &queue->pinned, job);
    publish_and_unlock(queue);
    // END TASK
}

/* For the owner only. The oldest job, whichever door it came through, or NULL. */
weft__job *weft__runq_pop(weft__runq *queue)
{
    // BEGIN TASK 3.1
    uint64_t oldest_shared = queue->oldest_shared;
    if (oldest_shared == NONE || first_number(&queue->local) < oldest_shared)
        return weft__job_list_pop(&queue->local);
    return pop_under_lock(queue);
    // END TASK
}

/* For the owner only. */
bool weft__runq_is_empty(weft__runq *queue)
{
    // BEGIN TASK 3.1
    return !queue->local.first && !weft__runq_has_shared(queue);
    // END TASK
}

/* For any thread. Sequentially consistent. */
bool weft__runq_has_shared(weft__runq *queue)
{
    // BEGIN TASK 3.1
    return queue->oldest_shared != NONE;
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
    // BEGIN TASK 3.5
    weft__lock(&queue->lock);
    weft__job *job = weft__job_list_pop(&queue->stealable);
    publish_and_unlock(queue);
    return job;
    // END TASK
}
