/* Priorities. A worker has one of your queues for each, and takes from the highest that has a job.
 * So that nobody starves, a lower one goes first when it has been passed over often enough. */
#include "worker.h"

static const unsigned char highest_first[] = {WEFT__HIGH, WEFT__NORMAL, WEFT__LOW};

/* Taking a job passes over the lower queues that have one. */
static weft__job *pop(weft__worker *worker, size_t rank)
{
    worker->passed_over[highest_first[rank]] = 0;
    weft__job *job = weft__runq_pop(worker->queues[highest_first[rank]]);
    while (job && ++rank < WEFT__PRIORITIES) {
        if (!weft__runq_is_empty(worker->queues[highest_first[rank]]))
            worker->passed_over[highest_first[rank]]++;
    }
    return job;
}

weft__job *weft__dequeue_by_priority(weft__worker *worker)
{
    static const unsigned char patience[] = {[WEFT__NORMAL] = 8, [WEFT__LOW] = 32};
    weft__job *job = NULL;
    for (size_t rank = WEFT__PRIORITIES - 1; !job && rank > 0; rank--) {
        if (worker->passed_over[highest_first[rank]] >= patience[highest_first[rank]])
            job = pop(worker, rank);
    }
    for (size_t rank = 0; !job && rank < WEFT__PRIORITIES; rank++)
        job = pop(worker, rank);
    return job;
}
