/* What a timer is made of, and the agenda that keeps a set's timers in order. */
#ifndef WEFT__TIMER_INTERNAL_H
#define WEFT__TIMER_INTERNAL_H

#include <weft/timer.h>

#include "heap.h"
#include "job.h"

struct weft_timer {
    /* Guarded by the set's lock; kept by the agenda. */
    weft__heap_node node;
    bool scheduled; /* it is in the agenda */

    /* Guarded by the set's lock; kept by you. */
    bool due;       /* its deadline has come, and the callback has yet to begin */
    bool collected; /* from weft_timers_collect to the end of weft_timer_fire */
    bool destroyed; /* while collected, so weft_timer_fire has to free it */
    weft_time start, period;

    /* Constant. */
    weft_timers *timers;
    weft_fn fn;
    void *arg;
    weft_timer_options options;

    /* The driver's. */
    bool only_wakes; /* the callback cannot block, so it needs no task */
    weft__job job;   /* so that running the callback needs no memory */
};

/* ---- Yours to write. ---- */

/* timer.c: starts a one-shot timer for a deadline, not a period. It fails as weft_timer_start does.
 */
int weft__timer_start_at(weft_timer *timer, weft_time deadline);

/* recur.c: the first of deadline + period, deadline + 2 periods ... that is after `now`, or
 * WEFT_NEVER if that is too far to count. 0 <= deadline <= now, and period > 0. O(1). */
weft_time weft__next_beat(weft_time deadline, weft_time period, weft_time now);

/* lifetime.c: a watcher keeps the weft_lifetime's memory, but not the object, alive. Watch is for a
 * caller that holds a reference; the others are for a watcher. try_retain adds a reference unless
 * the count has reached 0. */
void weft__lifetime_watch(weft_lifetime *lifetime);
void weft__lifetime_unwatch(weft_lifetime *lifetime);
bool weft__lifetime_try_retain(weft_lifetime *lifetime);

/* ---- The agenda: given, on top of your heap. The caller holds the set's lock. ---- */

typedef struct weft__agenda {
    weft__heap *heap;
    uint64_t last_sequence;
    size_t count;
} weft__agenda;

/* False if there is no memory. */
static inline bool weft__agenda_init(weft__agenda *agenda)
{
    *agenda = (weft__agenda){.heap = weft__heap_create()};
    return agenda->heap != NULL;
}

static inline void weft__agenda_fini(weft__agenda *agenda)
{
    weft__heap_destroy(agenda->heap);
}

/* Makes room for `count` timers in all. -ENOMEM. */
static inline int weft__agenda_reserve(weft__agenda *agenda, size_t count)
{
    return weft__heap_reserve(agenda->heap, count);
}

/* Adds a timer that is not scheduled, behind any with the same deadline. Returns whether it is now
 * the first. */
static inline bool weft__agenda_add(weft__agenda *agenda, weft_timer *timer, weft_time deadline)
{
    timer->node.deadline = deadline;
    timer->node.sequence = ++agenda->last_sequence;
    timer->scheduled = true;
    agenda->count++;
    weft__heap_insert(agenda->heap, &timer->node);
    return weft__heap_first(agenda->heap) == &timer->node;
}

/* Removes a timer that is scheduled. */
static inline void weft__agenda_remove(weft__agenda *agenda, weft_timer *timer)
{
    weft__heap_remove(agenda->heap, &timer->node);
    timer->scheduled = false;
    agenda->count--;
}

/* The earliest deadline, or WEFT_NEVER. */
static inline weft_time weft__agenda_next(weft__agenda *agenda)
{
    weft__heap_node *first = weft__heap_first(agenda->heap);
    return first ? first->deadline : WEFT_NEVER;
}

/* Removes and returns the first timer if its deadline is `now` or earlier; otherwise NULL. */
static inline weft_timer *weft__agenda_take_due(weft__agenda *agenda, weft_time now)
{
    weft__heap_node *first = weft__heap_first(agenda->heap);
    if (!first || first->deadline > now)
        return NULL;
    weft_timer *timer = WEFT__CONTAINER(first, weft_timer, node);
    weft__agenda_remove(agenda, timer);
    return timer;
}

#endif
