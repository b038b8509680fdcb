/* A worker's run queue: the contract for runq.c, which you write.
 *
 * One thread owns the queue, and only that thread pops. A push is local, by the owner, or remote,
 * by any thread. Jobs leave first in, first out across both kinds: if one push returned before
 * another began, its job is popped first. The queue never allocates for a job or frees one; it may
 * use the job's `next` and `order`. Every call but weft__runq_steal takes constant time. */
#ifndef WEFT__RUNQ_H
#define WEFT__RUNQ_H

#include "job.h"

typedef struct weft__runq weft__runq;

/* Create gives an empty queue, or NULL if there is no memory. Destroy accepts NULL. */
weft__runq *weft__runq_create(void);
void weft__runq_destroy(weft__runq *queue);

/* For the owner only, but other threads may be in the queue's other calls meanwhile. A job that is
 * pushed locally is not stealable. Pop gives the oldest job, or NULL. */
void weft__runq_push_local(weft__runq *queue, weft__job *job);
weft__job *weft__runq_pop(weft__runq *queue);
bool weft__runq_is_empty(weft__runq *queue);

/* For any thread, the owner too. */
WEFT__NOINLINE void weft__runq_push_remote(weft__runq *queue, weft__job *job);

/* For any thread: whether a job that came by push_remote is in the queue, and whether a stealable
 * one is. These decide if a worker may sleep, so they and push_remote must be sequentially
 * consistent: use a lock, or atomics with the default memory order. */
bool weft__runq_has_remote(weft__runq *queue);
bool weft__runq_has_stealable(weft__runq *queue);

/* For any thread. Removes the oldest stealable job, or gives NULL. The others keep their order. */
weft__job *weft__runq_steal(weft__runq *queue);

#endif
