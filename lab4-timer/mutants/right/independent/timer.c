/* Timers and their sets. <weft/timer.h> has each call's full contract; given/timer_internal.h has
 * the timer's struct and the timer queue. Call into recur.c (task 4.4) only for a recurring timer,
 * and into lifetime.c (task 4.5) only for one that has an owner. */
#include <errno.h>
#include <stdlib.h>

#include "timer_internal.h"

struct weft_timers {
    weft__mutex lock; /* guards all that follows, and the timers' own state */
    weft_timers_options options;
    weft__agenda queue;
    size_t holders; /* its timers, and its creator until it is destroyed */
    bool destroyed; /* the memory stays until the last holder has gone too */
};

/* These helpers all expect the set's lock. */

static weft_time now_of(weft_timers *set)
{
    return set->options.now ? set->options.now(set->options.arg) : weft_now();
}

static void announce(weft_timers *set)
{
    if (set->options.on_change)
        set->options.on_change(set->options.arg);
}

static bool is_pending(const weft_timer *timer)
{
    return timer->scheduled || timer->due;
}

static int arm(weft_timer *timer, weft_time start, weft_time period)
{
    weft_timers *set = timer->timers;
    if (period < 0 || (period == 0 && timer->options.recurring))
        return -EINVAL;
    if (set->destroyed)
        return -ESHUTDOWN;
    if (timer->scheduled)
        weft__agenda_remove(&set->queue, timer);
    timer->due = false;
    timer->start = start;
    timer->period = period;
    if (weft__agenda_add(&set->queue, timer, weft__time_add(start, period)))
        announce(set);
    return 0;
}

static void halt(weft_timer *timer)
{
    timer->due = false;
    if (!timer->scheduled)
        return;
    weft__agenda_remove(&timer->timers->queue, timer);
    if (timer->timers->queue.count == 0)
        announce(timer->timers);
}

/* Unlocks. */
static void let_go(weft_timers *set)
{
    bool last = --set->holders == 0;
    weft__unlock(&set->lock);
    if (last) {
        weft__agenda_fini(&set->queue);
        free(set);
    }
}

static void unlock_or_free(weft_timer *timer)
{
    if (!timer->destroyed || timer->collected) {
        weft__unlock(&timer->timers->lock);
        return;
    }
    weft__agenda_forget(timer);
    let_go(timer->timers);
    if (timer->options.owner)
        weft__lifetime_unwatch(timer->options.owner);
    free(timer);
}

/* `options` may be NULL. */
int weft_timers_create(weft_timers **out, const weft_timers_options *options)
{
    weft_timers *set = calloc(1, sizeof *set);
    if (!set)
        return -ENOMEM;
    if (!weft__agenda_init(&set->queue, options)) {
        free(set);
        return -ENOMEM;
    }
    if (options)
        set->options = *options;
    set->holders = 1;
    *out = set;
    return 0;
}

/* The set's timers may outlive it. NULL is allowed. */
void weft_timers_destroy(weft_timers *timers)
{
    if (!timers)
        return;
    weft__lock(&timers->lock);
    timers->destroyed = true;
    timers->options = (weft_timers_options){0};
    let_go(timers);
}

/* Also reserves the timer's place in the timer queue, so that starting it cannot fail. */
int weft_timer_create(weft_timer **out, weft_timers *timers, weft_fn fn, void *arg,
                      const weft_timer_options *options)
{
    if (!timers || !fn)
        return -EINVAL;
    weft_timer *timer = malloc(sizeof *timer);
    if (!timer)
        return -ENOMEM;
    *timer = (weft_timer){.timers = timers, .fn = fn, .arg = arg};
    if (options)
        timer->options = *options;
    weft__lock(&timers->lock);
    int error = weft__agenda_reserve(&timers->queue, timers->holders);
    if (!error)
        timers->holders++;
    weft__unlock(&timers->lock);
    if (error) {
        free(timer);
        return error;
    }
    if (timer->options.owner)
        weft__lifetime_watch(timer->options.owner);
    *out = timer;
    return 0;
}

/* The timer may be pending, collected, or in its callback. Whoever frees it calls
 * weft__agenda_forget first, with the lock held. NULL is allowed. */
void weft_timer_destroy(weft_timer *timer)
{
    if (!timer)
        return;
    weft__lock(&timer->timers->lock);
    halt(timer);
    timer->destroyed = true;
    unlock_or_free(timer);
}

/* Replaces any time that the timer was pending for. */
int weft_timer_start(weft_timer *timer, weft_time period)
{
    weft_timers *set = timer->timers;
    weft__lock(&set->lock);
    int error = arm(timer, now_of(set), period);
    weft__unlock(&set->lock);
    return error;
}

/* The same for a one-shot timer and a deadline, which is not negative. */
int weft__timer_start_at(weft_timer *timer, weft_time deadline)
{
    weft_timers *set = timer->timers;
    weft__lock(&set->lock);
    int error = arm(timer, 0, deadline);
    weft__unlock(&set->lock);
    return error;
}

/* How many timers are in the timer queue. */
size_t weft_timers_count(weft_timers *timers)
{
    weft__lock(&timers->lock);
    size_t count = timers->queue.count;
    weft__unlock(&timers->lock);
    return count;
}

/* The earliest deadline, or WEFT_NEVER. */
weft_time weft_timers_next(weft_timers *timers)
{
    weft__lock(&timers->lock);
    weft_time next = weft__agenda_next(&timers->queue);
    weft__unlock(&timers->lock);
    return next;
}

/* Marks timers as due, and hands out those that are not collected already. A recurring timer goes
 * straight back into the timer queue, for weft__next_beat. */
size_t weft_timers_collect(weft_timers *timers, weft_timer **due, size_t capacity)
{
    size_t count = 0;
    weft__lock(&timers->lock);
    weft_time now = now_of(timers);
    for (weft_timer *timer;
         count < capacity && (timer = weft__agenda_take_due(&timers->queue, now));) {
        if (timer->options.recurring) {
            timer->start = now - (now - timer->node.deadline) % timer->period;
            weft__agenda_add(&timers->queue, timer,
                             weft__next_beat(timer->node.deadline, timer->period, now));
        }
        timer->due = true;
        if (!timer->collected)
            due[count++] = timer;
        timer->collected = true;
    }
    weft__unlock(&timers->lock);
    return count;
}

/* Calls the callback, without the lock, for as long as the timer is due. The callback may do
 * anything to the timer, and so may other threads. */
void weft_timer_fire(weft_timer *timer)
{
    weft_timers *set = timer->timers;
    weft_lifetime *owner = timer->options.owner;
    weft__lock(&set->lock);
    while (timer->due) {
        timer->due = false;
        if (owner && !weft__lifetime_try_retain(owner)) {
            halt(timer);
            break;
        }
        weft__unlock(&set->lock);
        timer->fn(timer->arg);
        if (owner)
            weft_lifetime_release(owner);
        weft__lock(&set->lock);
    }
    timer->collected = false;
    unlock_or_free(timer);
}

/* 0 promises that the callback will not begin. -ENOENT if the timer is not pending. */
int weft_timer_cancel(weft_timer *timer)
{
    weft__lock(&timer->timers->lock);
    int error = is_pending(timer) ? 0 : -ENOENT;
    halt(timer);
    weft__unlock(&timer->timers->lock);
    return error;
}

/* The same period, from now. -ENOENT if the timer is not pending. */
int weft_timer_refresh(weft_timer *timer)
{
    weft_timers *set = timer->timers;
    weft__lock(&set->lock);
    int error = is_pending(timer) ? arm(timer, now_of(set), timer->period) : -ENOENT;
    weft__unlock(&set->lock);
    return error;
}

/* A new period, from `origin`. -ENOENT if the timer is not pending. */
int weft_timer_reset(weft_timer *timer, weft_time period, weft_timer_origin origin)
{
    weft_timers *set = timer->timers;
    weft__lock(&set->lock);
    weft_time start = origin == WEFT_FROM_START ? timer->start : now_of(set);
    int error = is_pending(timer) ? arm(timer, start, period) : -ENOENT;
    weft__unlock(&set->lock);
    return error;
}
