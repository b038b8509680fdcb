/* A worker's run queue. given/runq.h has the full contracts. The struct is yours to change. */
#include <stdlib.h>

#include "runq.h"
#include "todo.h"

struct weft__runq {
    weft__mutex lock; /* guards the rest */
    weft__job_list jobs;
    size_t remote, stealable; /* how many of the jobs are each */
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
void weft__runq_push_remote(weft__runq *queue, weft__job *job)
{
    WEFT_TODO("3.1", queue, job);
}

/* For the owner only. The oldest job, whichever way it was pushed, or NULL. */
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
bool weft__runq_has_remote(weft__runq *queue)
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
    WEFT_TODO("3.6", queue);
}
