/* Priorities. A worker has one of your queues for each, and takes from the highest that has a job.
 * So that nobody starves, a lower one goes first when it has been passed over often enough. */
#include "worker.h"

static weft__job *pop(weft__worker *worker, unsigned priority)
{
    worker->passed_over[priority] = 0;
    return weft__runq_pop(worker->queues[priority]);
}

weft__job *weft__dequeue_by_priority(weft__worker *worker)
{
    static const unsigned char highest_first[] = {WEFT__HIGH, WEFT__NORMAL, WEFT__LOW};
    static const unsigned char patience[] = {[WEFT__NORMAL] = 8, [WEFT__LOW] = 32};
    for (size_t rank = WEFT__PRIORITIES - 1; rank > 0; rank--) {
        unsigned priority = highest_first[rank];
        weft__job *job =
            worker->passed_over[priority] >= patience[priority] ? pop(worker, priority) : NULL;
        if (job)
            return job;
    }
    weft__job *job = NULL;
    for (size_t rank = 0; rank < WEFT__PRIORITIES; rank++) {
        unsigned priority = highest_first[rank];
        if (!job)
            job = pop(worker, priority);
        else if (!weft__runq_is_empty(worker->queues[priority]))
            worker->passed_over[priority]++;
    }
    return job;
}
