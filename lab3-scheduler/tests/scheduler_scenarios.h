/* What the explored tests of this stage share. */
#ifndef SCHEDULER_SCENARIOS_H
#define SCHEDULER_SCENARIOS_H

#include <sched.h>

#include "explore.h"
#include "stand_ins.h"

enum {
    MOST_WORKERS = 3
};

static inline int choose(int choices)
{
    return (int)test_random_below((uint64_t)choices);
}

/* A scenario's counters are relaxed, so that they cannot supply an order that your code lacks. */
static inline void count_one(atomic_int *counter)
{
    atomic_fetch_add_explicit(counter, 1, memory_order_relaxed);
}

static inline int count_of(atomic_int *counter)
{
    return atomic_load_explicit(counter, memory_order_relaxed);
}

/* The other threads run on, so this one's next step comes wherever the explorer stops them. */
static inline void let_others_go_first(void)
{
    sched_yield();
}

static inline weft_scheduler *scheduler_with(weft_scheduler_options options)
{
    weft_scheduler *scheduler;
    CHECK_OK(weft_scheduler_create(&scheduler, &options));
    return scheduler;
}

/* ---- Stand-ins for task 3.6. They use a lock, which yours do not need. ---- */

static inline weft__mutex *sleep_lock(const weft__worker *worker)
{
    static weft__mutex locks[MOST_WORKERS];
    return &locks[worker->index];
}

static inline void sleep_with_a_lock(weft__worker *worker)
{
    weft__lock(sleep_lock(worker));
    bool waits = !weft__has_remote_jobs(worker);
    worker->sleeping = waits;
    weft__unlock(sleep_lock(worker));
    if (waits)
        worker->driver->kind->wait(worker->driver, weft__policy_sleep_until(worker));
    worker->sleeping = false;
}

static inline bool tickle_with_a_lock(weft__worker *worker)
{
    weft__lock(sleep_lock(worker));
    bool wakes = worker->sleeping;
    worker->sleeping = false;
    weft__unlock(sleep_lock(worker));
    if (wakes)
        worker->driver->kind->wake(worker->driver);
    return wakes;
}

static inline void stand_in_for_idle_c(void)
{
    stand_ins.sleep = sleep_with_a_lock;
    stand_ins.tickle = tickle_with_a_lock;
    stand_ins.steal = steal_nothing;
}

/* Runs `body` on this thread or in a task, whose scheduler is destroyed as soon as it can be. */
static inline void on_thread_or_in_task(weft_fn body)
{
    if (choose(3) == 0) {
        body(NULL);
        return;
    }
    weft_scheduler *scheduler =
        scheduler_with((weft_scheduler_options){.workers = 1, .use_caller = choose(2)});
    CHECK_OK(weft_scheduler_submit(scheduler, 0, body, NULL));
    weft_scheduler_destroy(scheduler);
}

#endif
