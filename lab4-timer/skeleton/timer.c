/* Timers and their sets. <weft/timer.h> has each call's full contract; given/timer_internal.h has
 * the timer's struct and the timer queue. Call into recur.c (task 4.4) only for a recurring timer,
 * and into lifetime.c (task 4.5) only for one that has an owner. */
#include <errno.h>
#include <stdlib.h>

#include "timer_internal.h"
#include "todo.h"

/* Yours to change. */
struct weft_timers {
    weft__mutex lock; /* guards all that follows, and the timers' own state */
    weft_timers_options options;
    weft__agenda queue;
    size_t members; /* timers that have not been freed */
    bool destroyed; /* the memory stays until the last member has gone too */
};

/* `options` may be NULL. */
int weft_timers_create(weft_timers **out, const weft_timers_options *options)
{
    WEFT_TODO("4.2", out, options);
}

/* The set's timers may outlive it. NULL is allowed. */
void weft_timers_destroy(weft_timers *timers)
{
    WEFT_TODO("4.2", timers);
}

/* Also reserves the timer's place in the timer queue, so that starting it cannot fail. */
int weft_timer_create(weft_timer **out, weft_timers *timers, weft_fn fn, void *arg,
                      const weft_timer_options *options)
{
    WEFT_TODO("4.2", out, timers, fn, arg, options);
}

/* The timer may be pending, collected, or in its callback. Whoever frees it calls
 * weft__agenda_forget first, with the lock held. NULL is allowed. */
void weft_timer_destroy(weft_timer *timer)
{
    WEFT_TODO("4.2", timer);
}

/* Replaces any time that the timer was pending for. */
int weft_timer_start(weft_timer *timer, weft_time period)
{
    WEFT_TODO("4.2", timer, period);
}

/* The same for a one-shot timer and a deadline, which is not negative. */
int weft__timer_start_at(weft_timer *timer, weft_time deadline)
{
    WEFT_TODO("4.2", timer, deadline);
}

/* How many timers are in the timer queue. */
size_t weft_timers_count(weft_timers *timers)
{
    WEFT_TODO("4.2", timers);
}

/* The earliest deadline, or WEFT_NEVER. */
weft_time weft_timers_next(weft_timers *timers)
{
    WEFT_TODO("4.2", timers);
}

/* Marks timers as due, and hands out those that are not collected already. A recurring timer goes
 * straight back into the timer queue, for weft__next_beat. */
size_t weft_timers_collect(weft_timers *timers, weft_timer **due, size_t capacity)
{
    WEFT_TODO("4.2", timers, due, capacity);
}

/* Calls the callback, without the lock, for as long as the timer is due. The callback may do
 * anything to the timer, and so may other threads. Frees a timer that was destroyed meanwhile. */
void weft_timer_fire(weft_timer *timer)
{
    WEFT_TODO("4.2", timer);
}

/* 0 promises that the callback will not begin. -ENOENT if the timer is not pending. */
int weft_timer_cancel(weft_timer *timer)
{
    WEFT_TODO("4.3", timer);
}

/* The same period, from now. -ENOENT if the timer is not pending. */
int weft_timer_refresh(weft_timer *timer)
{
    WEFT_TODO("4.3", timer);
}

/* A new period, from `origin`. -ENOENT if the timer is not pending. */
int weft_timer_reset(weft_timer *timer, weft_time period, weft_timer_origin origin)
{
    WEFT_TODO("4.3", timer, period, origin);
}
