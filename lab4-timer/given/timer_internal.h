/* What a timer is made of, and the timer queue that keeps a set's timers in order. */
#ifndef WEFT__TIMER_INTERNAL_H
#define WEFT__TIMER_INTERNAL_H

#include <weft/timer.h>

#include "heap.h"
#include "job.h"

struct weft_timer {
    /* Guarded by the set's lock; kept by the timer queue. They start as zero. */
    weft__heap_node node;
    struct weft_timer *next_in_slot, **slot_link; /* the second is NULL unless it is in the wheel */
    weft_time slot_deadline;                      /* the one that it went into its slot with */
    bool scheduled;                               /* it is in the timer queue */

    /* Guarded by the set's lock; kept by you. */
    bool due;                /* its deadline has come, and the callback has yet to begin */
    bool collected;          /* from weft_timers_collect to the end of weft_timer_fire */
    bool destroyed;          /* while collected, so weft_timer_fire has to free it */
    weft_time start, period; /* of the period that is running, for refresh and reset */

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

/* timer.c: starts a one-shot timer for a deadline, not a period. Nobody refreshes or resets such a
 * timer. It fails as weft_timer_start does. */
int weft__timer_start_at(weft_timer *timer, weft_time deadline);

/* recur.c: the first of deadline + period, deadline + 2 periods ... that is after `now`, or
 * WEFT_NEVER if that is too far to count. 0 <= deadline <= now, and period > 0. O(1). */
weft_time weft__next_beat(weft_time deadline, weft_time period, weft_time now);

/* lifetime.c: a weak reference keeps the weft_lifetime's memory, but not the object, alive. Watch
 * takes one, for a caller that holds a strong reference, and unwatch drops one. try_retain, for a
 * caller that holds a weak one, adds a strong one unless their count has reached 0. */
void weft__lifetime_watch(weft_lifetime *lifetime);
void weft__lifetime_unwatch(weft_lifetime *lifetime);
bool weft__lifetime_try_retain(weft_lifetime *lifetime);

/* ---- The timer queue: given, on top of your heap. The caller holds the set's lock. ---- */

/* A set that may wake early, and has many timers, keeps those that are not due soon in a wheel,
 * where adding and removing take constant time. They reach the heap as their time draws near. */
typedef struct weft__agenda {
    weft__heap *heap;
    size_t count; /* of scheduled timers; the only field that you need */
    uint64_t last_sequence;
    bool may_use_wheel;
    struct weft__wheel *wheel;
    weft_time wheel_next; /* nothing in the wheel is due before this */
} weft__agenda;

/* False if there is no memory. `options` are the set's, and may be NULL. */
bool weft__agenda_init(weft__agenda *queue, const weft_timers_options *options);
void weft__agenda_fini(weft__agenda *queue);

/* Makes room for `count` timers in all. -ENOMEM. */
int weft__agenda_reserve(weft__agenda *queue, size_t count);

/* Adds a timer that is not scheduled, behind any with the same deadline. Returns whether it is now
 * the first. */
bool weft__agenda_add(weft__agenda *queue, weft_timer *timer, weft_time deadline);

/* Removes a timer that is scheduled. */
void weft__agenda_remove(weft__agenda *queue, weft_timer *timer);

/* Call this before you free a timer, which is not scheduled. A timer that has been removed may
 * still be linked into the wheel. */
void weft__agenda_forget(weft_timer *timer);

/* What weft_timers_next is to return. */
weft_time weft__agenda_next(weft__agenda *queue);

/* Removes and returns the first timer if its deadline is `now` or earlier; otherwise NULL. That
 * deadline stays in its `node`. */
weft_timer *weft__agenda_take_due(weft__agenda *queue, weft_time now);

WEFT__HOT int weft_timer_start(weft_timer *timer, weft_time period);
WEFT__HOT int weft_timer_cancel(weft_timer *timer);

#endif
