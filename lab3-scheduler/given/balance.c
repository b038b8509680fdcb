/* Sharing tasks out. A started task never moves, so the choice is made at submission, by counting
 * each worker's tasks. Stealing is the backup, for a job that waits behind a long task.
 *
 * A sleeping worker cannot notice such a job. So while any job is stealable, one idle worker is the
 * watcher and only naps. The others sleep on, and a small task does not wake them all.
 *
 * Handing a task to another core costs a few hundred nanoseconds. So a worker times a sample of its
 * tasks, and while they are all shorter than that, it keeps the ones that it spawns. */
#include "worker_private.h"

/* How long a worker may stay in one task before it counts as stuck. */
#define PATIENCE (2 * WEFT_MILLISECOND)

/* Looking at a few workers balances nearly as well as looking at all. */
enum {
    CANDIDATES = 4
};

/* Tasks count as tiny after this many samples in a row that were shorter than TINY. */
#define TINY WEFT_MICROSECOND
enum {
    TINY_SAMPLES = 8
};

static ptrdiff_t load(const weft__worker *worker)
{
    size_t finished = atomic_load_explicit(&worker->finished, memory_order_relaxed);
    return (ptrdiff_t)(atomic_load_explicit(&worker->assigned, memory_order_relaxed) - finished);
}

static weft__job *take_stealable(weft__worker *victim)
{
    for (unsigned i = 0; i < weft__queues_in_use(victim); i++) {
        weft__job *job = weft__runq_steal(victim->queues[i]);
        if (job) {
            atomic_fetch_sub_explicit(&victim->assigned, 1, memory_order_relaxed);
            return job;
        }
    }
    return NULL;
}

static bool has_tiny_tasks(const weft__worker *worker)
{
    return atomic_load_explicit(&worker->tiny_samples, memory_order_relaxed) >= TINY_SAMPLES;
}

/* Of a few workers other than `self`, which may be NULL. NULL if none of them is working. */
static weft__worker *least_loaded_other(weft_scheduler *scheduler, const weft__worker *self,
                                        ptrdiff_t *least)
{
    weft__worker *best = NULL;
    *least = PTRDIFF_MAX;
    for (unsigned i = 0; i < CANDIDATES && i < scheduler->count; i++) {
        weft__worker *worker = &scheduler->workers[weft__here.next_choice++ % scheduler->count];
        if (worker == self || atomic_load_explicit(&worker->absent, memory_order_relaxed))
            continue;
        ptrdiff_t its = load(worker);
        if (its < *least) {
            best = worker;
            *least = its;
        }
    }
    return best;
}

weft__worker *weft__least_loaded(weft_scheduler *scheduler)
{
    weft__worker *self = weft__is_visitor(scheduler) ? NULL : weft__here.worker;
    if (self && has_tiny_tasks(self)) {
        self->has_kept_tasks = true;
        return self;
    }
    if (self && self->placed_ahead > 0) {
        self->placed_ahead--;
        return self;
    }
    ptrdiff_t least;
    weft__worker *other = least_loaded_other(scheduler, self, &least);
    if (!self || !other)
        return self ? self : other;
    /* The submitter's own worker is awake and its cache is warm, so it wins unless it is clearly
     * ahead. Among many tasks, a few more do not call for another look at the others' counters. */
    if (load(self) > least + least / 16)
        return other;
    self->placed_ahead = least < 2048 ? least / 64 : 32;
    return self;
}

/* Passes on the jobs that were kept back, now that tasks have turned out not to be tiny. */
static void deal_out(weft__worker *self)
{
    self->has_kept_tasks = false;
    for (;;) {
        ptrdiff_t least;
        weft__worker *other = least_loaded_other(self->scheduler, self, &least);
        weft__job *job = other && load(self) > least + 1 ? take_stealable(self) : NULL;
        if (!job)
            return;
        weft__enqueue(other, job);
        weft__notify(other);
    }
}

void weft__call_sample(weft__worker *worker, weft__task *task)
{
    if (worker->has_kept_tasks && !has_tiny_tasks(worker))
        deal_out(worker);
    /* Cleared first, because the function may never return. */
    unsigned samples = atomic_exchange(&worker->tiny_samples, 0);
    uint64_t turn = worker->turns;
    weft_time start = weft_now();
    task->fn(task->job.arg);
    if (worker->turns == turn && weft_now() - start < TINY)
        worker->tiny_samples = samples + (samples < TINY_SAMPLES);
}

/* True at most once in PATIENCE, since each such theft makes the balance worse. */
static bool is_stuck(weft__worker *victim)
{
    weft_time now = weft_now(), seen_at = victim->seen_at;
    if (now - seen_at < PATIENCE ||
        !atomic_compare_exchange_strong(&victim->seen_at, &seen_at, now))
        return false;
    uint64_t turns = atomic_load_explicit(&victim->turns, memory_order_relaxed);
    uint64_t progress = turns - atomic_exchange(&victim->seen_turns, turns);
    /* Its samples cannot show this while it starts so few tasks. */
    if (progress < PATIENCE / TINY / 4)
        victim->tiny_samples = 0;
    return progress == 0 && seen_at != 0;
}

bool weft__may_steal(weft__worker *thief, weft__worker *victim)
{
    if (!weft__has_stealable(victim))
        return false;
    bool has_more = !has_tiny_tasks(victim) && load(victim) > load(thief) + 1;
    return victim->absent || has_more || is_stuck(victim);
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
    weft__job *job = take_stealable(victim);
    if (job) {
        job->stealable = false;
        if (weft__here.worker)
            weft__count(&weft__here.worker->steals);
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
