/* When a worker turns from tasks to its driver and its housework.
 *
 * Counting turns is not enough, because one turn may be long, and reading the exact clock costs
 * more than a switch. So while events are expected, every turn reads the cheap coarse clock, and
 * every few turns the exact one. */
#include <malloc.h>

#include "task_pool.h"
#include "worker_private.h"

#define POLL_INTERVAL (200 * WEFT_MICROSECOND)
#define LINGER (15 * WEFT_MICROSECOND)
#define MAIL_BATCH (3 * WEFT_MICROSECOND)
#define RETRY_INTERVAL (10 * WEFT_MILLISECOND)
#define TRIM_INTERVAL (500 * WEFT_MILLISECOND)

enum {
    TURNS_PER_EXACT_LOOK = 16,
    TURNS_PER_QUIET_LOOK = 128,
    LARGE_BURST = 10000,
    MAX_BACKOFF = 255
};

static bool coarse_clock_moved(weft__worker *worker)
{
    weft_time before = worker->coarse_time;
    worker->coarse_time = weft__coarse_now();
    return worker->coarse_time != before;
}

bool weft__poll_is_due(weft__worker *worker)
{
    uint64_t turns = atomic_load_explicit(&worker->turns, memory_order_relaxed);
    if (WEFT__UNLIKELY(worker->extension.observed))
        return weft__observe_turn(worker) || weft_now() >= worker->next_poll;
    if (!atomic_load_explicit(&worker->expects_events, memory_order_relaxed))
        atomic_store_explicit(&worker->look_at_turn, turns + TURNS_PER_QUIET_LOOK,
                              memory_order_relaxed);
    else if (!coarse_clock_moved(worker) && turns % TURNS_PER_EXACT_LOOK != 0)
        return false;
    return weft_now() >= worker->next_poll;
}

static weft_time do_housework(weft__worker *worker);

static void dispatch(weft__worker *worker)
{
    weft__driver *driver = worker->driver;
    weft__on_dispatch(worker);
    driver->kind->dispatch(driver);
    /* Cleared first, so that what another thread adds meanwhile is not missed. */
    worker->expects_events = false;
    if (driver->kind->pending(driver))
        weft__expect_events(worker);
    worker->next_poll = weft_now() + POLL_INTERVAL;
}

void weft__poll_if_due(weft__worker *worker)
{
    if (WEFT__UNLIKELY(worker->extension.observed))
        weft__observe_loop(worker);
    if (weft_now() < worker->next_poll)
        return;
    weft__driver *driver = worker->driver;
    if (driver->kind->pending(driver))
        driver->kind->wait(driver, 0);
    do_housework(worker);
    dispatch(worker);
}

/* A sleep and a wake-up cost some microseconds. So a worker whose mail has been coming just after
 * it fell asleep lingers for a moment first. Each time that this is in vain, it goes longer without
 * trying. */
static void note_mail(weft__worker *worker, weft_time asleep_since)
{
    if (weft_now() - asleep_since > 4 * LINGER)
        return;
    if (worker->sleeps_to_linger == 0)
        worker->lingers = true;
    else
        worker->sleeps_to_linger--;
}

static void linger(weft__worker *worker)
{
    /* With several tasks, more mail is likely to follow, and is cheaper to take all at once. */
    weft_time pause = weft__live_tasks(worker) > 2 ? MAIL_BATCH : 0;
    weft_time now = weft_now(), until = now + LINGER;
    do {
        if (now >= until) {
            worker->lingers = false;
            worker->sleeps_to_linger = worker->linger_backoff;
            if (worker->linger_backoff < MAX_BACKOFF)
                worker->linger_backoff = 2 * worker->linger_backoff + 1;
            return;
        }
        for (weft_time look = now + pause; (now = weft_now()) < look;)
            continue;
    } while (weft__is_idle(worker));
    worker->linger_backoff = 0;
}

void weft__driver_wait(weft__worker *worker, weft_time deadline)
{
    deadline = weft__time_min(deadline, weft__watch_begin(worker));
    weft__count(&worker->sleeps);
    weft_time since = weft_now();
    worker->driver->kind->wait(worker->driver, weft__time_min(deadline, weft__on_sleep(worker)));
    weft__on_wake(worker);
    if (weft__has_mail(worker))
        note_mail(worker, since);
}

void weft__dispatch(weft__worker *worker)
{
    weft__count_turn(worker);
    dispatch(worker);
    weft__watch_end(worker);
}

static weft_time retry_starved(weft__worker *worker)
{
    if (!worker->starved.first)
        return WEFT_NEVER;
    weft_time now = weft_now();
    if (now >= worker->next_retry) {
        worker->next_retry = now + RETRY_INTERVAL;
        weft__retry_starved(worker);
    }
    return worker->next_retry;
}

/* What a burst left behind goes back once it has lain unused for a whole interval. */
static weft_time trim(weft__worker *worker)
{
    weft__task_pool *pool = &worker->pool;
    weft__job_depot *depot = &worker->scheduler->depot;
    bool heap_is_loose = pool->freed >= LARGE_BURST && pool->freed / 4 > weft__live_tasks(worker);
    if (pool->count <= WEFT__TASKS_KEPT && depot->count == 0 && !heap_is_loose)
        return WEFT_NEVER;
    weft_time now = weft_now();
    if (now >= worker->next_trim) {
        worker->next_trim = now + TRIM_INTERVAL;
        weft__task_pool_survey(pool);
        pool->freed += weft__job_depot_trim(depot);
        /* By itself, malloc gives back only what is free at the very top of its heap. */
        if (heap_is_loose && pool->count <= WEFT__TASKS_KEPT) {
            pool->freed = 0;
            malloc_trim(0);
        }
    }
    weft__task_pool_trim(pool);
    return pool->unneeded > 0 ? now : worker->next_trim;
}

static weft_time do_housework(weft__worker *worker)
{
    weft_time retry = retry_starved(worker);
    return weft__time_min(retry, trim(worker));
}

weft_time weft__tidy(weft__worker *worker)
{
    weft_time next = do_housework(worker);
    if (worker->lingers)
        linger(worker);
    return next;
}
