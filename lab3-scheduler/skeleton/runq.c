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

/* An empty queue, or NULL. */
weft__runq *weft__runq_create(void)
{
    WEFT_TODO("3.1");
}

/* NULL is allowed. */
void weft__runq_destroy(weft__runq *queue)
{
    WEFT_TODO("3.1", queue);
}

/* For the owner only. */
void weft__runq_push_local(weft__runq *queue, weft__job *job)
{
    WEFT_TODO("3.1", queue, job);
}

/* For any thread. */
void weft__runq_push_shared(weft__runq *queue, weft__job *job)
{
    WEFT_TODO("3.1", queue, job);
}

/* For the owner only. The oldest job, whichever door it came through, or NULL. */
weft__job *weft__runq_pop(weft__runq *queue)
{
    WEFT_TODO("3.1", queue);
}

/* For the owner only. */
bool weft__runq_is_empty(weft__runq *queue)
{
    WEFT_TODO("3.1", queue);
}

/* For any thread. Sequentially consistent. */
bool weft__runq_has_shared(weft__runq *queue)
{
    WEFT_TODO("3.1", queue);
}

/* For any thread. Sequentially consistent. */
bool weft__runq_has_stealable(weft__runq *queue)
{
    WEFT_TODO("3.1", queue);
}

/* For any thread. The oldest stealable job, or NULL. */
weft__job *weft__runq_steal(weft__runq *queue)
{
    WEFT_TODO("3.5", queue);
}
