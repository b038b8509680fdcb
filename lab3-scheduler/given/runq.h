/* A worker's run queue: the contract for runq.c, which you write.
 *
 * One thread owns the queue, and only that thread pops. Jobs come in through two doors and leave
 * first in, first out across both: if one push returned before another began, its job is popped
 * first. The queue never allocates for a job or frees one; it may use the job's `next` and `order`.
 * Every call but weft__runq_steal takes constant time. */
#ifndef WEFT__RUNQ_H
#define WEFT__RUNQ_H

#include "job.h"

typedef struct weft__runq weft__runq;

/* An empty queue, or NULL if there is no memory. */
weft__runq *weft__runq_create(void);

/* NULL is allowed. */
void weft__runq_destroy(weft__runq *queue);

/* For the owner only, but other threads may be in the queue's other calls meanwhile. The job is not
 * stealable. */
void weft__runq_push_local(weft__runq *queue, weft__job *job);

/* For any thread, the owner too. */
void weft__runq_push_shared(weft__runq *queue, weft__job *job);

/* For the owner only. The oldest job, or NULL. */
weft__job *weft__runq_pop(weft__runq *queue);

/* For the owner only. */
bool weft__runq_is_empty(weft__runq *queue);

/* For any thread: whether a job that came by push_shared is in the queue, and whether a stealable
 * one is. These decide if a worker may sleep, so they and push_shared must be sequentially
 * consistent: use a lock, or atomics with the default memory order. */
bool weft__runq_has_shared(weft__runq *queue);
bool weft__runq_has_stealable(weft__runq *queue);

/* For any thread. Removes the oldest stealable job, or gives NULL. The others keep their order. */
weft__job *weft__runq_steal(weft__runq *queue);

#endif
