/* Sharing tasks out. A started task never moves, so the choice is made at submission, by counting
 * each worker's tasks. Stealing is the backup, for a job that waits behind a long task.
 *
 * A sleeping worker cannot notice such a job. So while any job is stealable, one idle worker is the
 * watcher and only naps. The others sleep on, and a small task does not wake them all. */
#include "worker_private.h"

/* How long a worker may stay in one task before it counts as stuck. */
#define PATIENCE (2 * WEFT_MILLISECOND)

/* Looking at a few workers balances nearly as well as looking at all. */
enum {
    CANDIDATES = 4
};

static ptrdiff_t load(const weft__worker *worker)
{
    size_t finished = atomic_load_explicit(&worker->finished, memory_order_relaxed);
    return (ptrdiff_t)(atomic_load_explicit(&worker->assigned, memory_order_relaxed) - finished);
}

weft__worker *weft__least_loaded(weft_scheduler *scheduler)
{
    /* On a tie the submitter's own worker wins: it is awake, and its cache is warm. */
    weft__worker *best = weft__is_visitor(scheduler) ? NULL : weft__here.worker;
    ptrdiff_t least = best ? load(best) : PTRDIFF_MAX;
    for (unsigned i = 0; i < CANDIDATES && i < scheduler->count; i++) {
        weft__worker *worker = &scheduler->workers[weft__here.next_choice++ % scheduler->count];
        if (atomic_load_explicit(&worker->absent, memory_order_relaxed))
            continue;
        ptrdiff_t its = load(worker);
        if (its < least) {
            best = worker;
            least = its;
        }
    }
    return best;
}

/* True at most once in PATIENCE, since each such theft makes the balance worse. */
static bool is_stuck(weft__worker *victim)
{
    uint64_t turns = atomic_load_explicit(&victim->turns, memory_order_relaxed);
    weft_time now = weft_now();
    bool moved = atomic_exchange(&victim->seen_turns, turns) != turns || victim->seen_at == 0;
    if (!moved && now - victim->seen_at < PATIENCE)
        return false;
    victim->seen_at = now;
    return !moved;
}

bool weft__may_steal(weft__worker *thief, weft__worker *victim)
{
    if (!weft__has_stealable(victim))
        return false;
    return victim->absent || load(victim) > load(thief) + 1 || is_stuck(victim);
}

static bool anything_stealable(weft_scheduler *scheduler)
{
    for (unsigned i = 0; i < scheduler->count; i++) {
        if (weft__has_stealable(&scheduler->workers[i]))
            return true;
    }
    return false;
}

weft__job *weft__take_from(weft__worker *victim)
{
    weft__job *job = NULL;
    for (unsigned i = 0; !job && i < weft__queues_in_use(victim); i++)
        job = weft__runq_steal(victim->queues[i]);
    if (job) {
        if (weft__here.worker)
            weft__count(&weft__here.worker->steals);
        atomic_fetch_sub_explicit(&victim->assigned, 1, memory_order_relaxed);
        job->stealable = false;
    }
    /* The thief is about to be busy, and may have been the watcher. */
    if (anything_stealable(victim->scheduler))
        weft__summon_watcher(victim->scheduler);
    return job;
}

static bool swap_watcher(weft_scheduler *scheduler, weft__worker *from, weft__worker *to)
{
    return atomic_compare_exchange_strong(&scheduler->watcher, &from, to);
}

static weft__worker *find_sleeper(weft_scheduler *scheduler)
{
    for (unsigned i = 0; i < scheduler->count; i++) {
        if (scheduler->workers[i].sleeping)
            return &scheduler->workers[i];
    }
    return NULL;
}

void weft__summon_watcher(weft_scheduler *scheduler)
{
    while (!scheduler->watcher) {
        weft__worker *sleeper = find_sleeper(scheduler);
        if (!sleeper || !swap_watcher(scheduler, NULL, sleeper) || weft__tickle(sleeper))
            return;
        /* It woke by itself, perhaps too soon to learn of its post. */
        swap_watcher(scheduler, sleeper, NULL);
    }
}

weft_time weft__watch_begin(weft__worker *worker)
{
    weft_scheduler *scheduler = worker->scheduler;
    if (scheduler->count == 1)
        return WEFT_NEVER;
    /* One who was woken to watch stays for a nap, or a stream of tasks would wake it for each. */
    bool needed = worker->was_summoned || anything_stealable(scheduler);
    worker->was_summoned = false;
    if (!needed || !swap_watcher(scheduler, NULL, worker))
        return WEFT_NEVER;
    worker->nap_ends = weft_after(PATIENCE);
    return worker->nap_ends;
}

void weft__watch_end(weft__worker *worker)
{
    weft_scheduler *scheduler = worker->scheduler;
    bool napped = worker->nap_ends != 0;
    worker->nap_ends = 0;
    if (scheduler->watcher == worker && swap_watcher(scheduler, worker, NULL))
        worker->was_summoned = !napped;
    worker->just_woke = scheduler->count > 1;
}

/* Not part of weft__watch_end: a worker that is idle then may still get a job before it sleeps. */
void weft__watch_hand_over(weft__worker *worker)
{
    if (!worker->just_woke)
        return;
    worker->just_woke = false;
    if (anything_stealable(worker->scheduler))
        weft__summon_watcher(worker->scheduler);
}
