/* What a worker does with spare time: it gives memory back, and may spin before it sleeps. */
#include <malloc.h>

#include "steps.h"
#include "task_pool.h"

#define SPIN (15 * WEFT_MICROSECOND)
#define INBOX_BATCH (3 * WEFT_MICROSECOND)
#define TRIM_INTERVAL (500 * WEFT_MILLISECOND)

enum {
    LARGE_BURST = 10000,
    MAX_BACKOFF = 255
};

/* A sleep and a wake-up cost some microseconds. So a worker whose remote jobs have been coming just
 * after it fell asleep spins for a moment first. Each time that this is in vain, it goes longer
 * without trying. */
void weft__review_sleep(weft__worker *worker)
{
    weft__worker_policy *own = worker->policy;
    weft_time since = own->asleep_since;
    own->asleep_since = 0;
    if (!since || !weft__has_remote_jobs(worker) || weft_now() - since > 4 * SPIN)
        return;
    if (own->sleeps_before_spin == 0)
        own->spins = true;
    else
        own->sleeps_before_spin--;
}

void weft__spin_if_idle(weft__worker *worker)
{
    weft__worker_policy *own = worker->policy;
    if (!own->spins || !weft__is_idle(worker))
        return;
    /* With several tasks, more jobs are likely to follow, and are cheaper to take all at once. */
    weft_time pause = weft__live_tasks(worker) > 2 ? INBOX_BATCH : 0;
    weft_time now = weft_now(), until = now + SPIN;
    do {
        if (now >= until) {
            own->spins = false;
            own->sleeps_before_spin = own->spin_backoff;
            if (own->spin_backoff < MAX_BACKOFF)
                own->spin_backoff = 2 * own->spin_backoff + 1;
            return;
        }
        for (weft_time look = now + pause; (now = weft_now()) < look;)
            continue;
    } while (weft__is_idle(worker));
    own->spin_backoff = 0;
}

/* What a burst left behind goes back once it has lain unused for a whole interval. */
static weft_time trim(weft__worker *worker)
{
    weft__task_pool *pool = &worker->policy->pool;
    weft__job_depot *depot = &worker->scheduler->policy->depot;
    bool heap_is_loose = pool->freed >= LARGE_BURST && pool->freed / 4 > weft__live_tasks(worker);
    if (pool->count <= WEFT__TASKS_KEPT && depot->count == 0 && !heap_is_loose)
        return WEFT_NEVER;
    weft_time now = weft_now();
    if (now >= worker->policy->next_trim) {
        worker->policy->next_trim = now + TRIM_INTERVAL;
        weft__task_pool_survey(pool);
        pool->freed += weft__job_depot_trim(depot);
        /* By itself, malloc gives back only what is free at the very top of its heap. It is asked
         * at the second look, so that the rest of the burst has had time to end. */
        if (heap_is_loose && pool->heap_was_loose && pool->count <= WEFT__TASKS_KEPT) {
            pool->freed = 0;
            malloc_trim(0);
        }
        pool->heap_was_loose = heap_is_loose && pool->freed > 0;
    }
    weft__task_pool_trim(pool);
    return pool->unneeded > 0 ? now : worker->policy->next_trim;
}

void weft__trim(weft__worker *worker)
{
    worker->policy->trim_deadline = trim(worker);
}
