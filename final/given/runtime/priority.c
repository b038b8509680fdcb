/* Priorities. A worker has one of lab 3's queues for each, and takes from the highest that has a
 * job. So that nobody starves, a lower one goes first when it has been passed over often enough. */
#include "steps.h"

static const unsigned char highest_first[] = {WEFT_PRIORITY_HIGH, WEFT_PRIORITY_NORMAL,
                                              WEFT_PRIORITY_LOW};

/* Taking a job passes over the lower queues that have one. */
static weft__job *pop(weft__worker *worker, size_t rank)
{
    worker->policy->passed_over[highest_first[rank]] = 0;
    weft__job *job = weft__runq_pop(weft__queue_at(worker, highest_first[rank]));
    while (job && ++rank < WEFT__PRIORITIES) {
        if (!weft__runq_is_empty(weft__queue_at(worker, highest_first[rank])))
            worker->policy->passed_over[highest_first[rank]]++;
    }
    return job;
}

weft__job *weft__pop_by_priority(weft__worker *worker)
{
    static const unsigned char most_passes[] = {
        [WEFT_PRIORITY_NORMAL] = 8, [WEFT_PRIORITY_LOW] = 32};
    weft__job *job = NULL;
    for (size_t rank = WEFT__PRIORITIES - 1; !job && rank > 0; rank--) {
        if (worker->policy->passed_over[highest_first[rank]] >= most_passes[highest_first[rank]])
            job = pop(worker, rank);
    }
    for (size_t rank = 0; !job && rank < WEFT__PRIORITIES; rank++)
        job = pop(worker, rank);
    return job;
}
