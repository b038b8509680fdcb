/* Timers. A set of timers knows which is next and which are due; it has no thread, and never
 * sleeps. Each worker of a scheduler drives one set, and runs its callbacks as tasks, so they may
 * block.
 *
 * Any thread may make any call here, also from inside a callback. */
#ifndef WEFT_TIMER_H
#define WEFT_TIMER_H

#include <weft/clock.h>
#include <weft/lifetime.h>
#include <weft/scheduler.h>

WEFT_BEGIN_DECLS

typedef struct weft_timers weft_timers;
typedef struct weft_timer weft_timer;

/* ---- Timers ----
 *
 * A timer is pending from when it is started until its callback begins; a recurring one, until it
 * is cancelled. A pending timer keeps its scheduler from stopping. Two calls of one timer's
 * callback never overlap. */

/* All zero gives a one-shot timer. */
typedef struct weft_timer_options {
    /* Falls due at start + period, start + 2 periods and so on, however late each callback runs.
     * After a stall it fires once, and the beats that were missed are dropped. */
    bool recurring;
    /* Makes the timer conditional. It does not keep the owner alive, except during its callback. If
     * the owner is gone when the timer fires, the callback is skipped and the timer stops. */
    weft_lifetime *owner;
} weft_timer_options;

typedef enum weft_timer_origin {
    WEFT_FROM_NOW,
    WEFT_FROM_START, /* of the period that is running */
} weft_timer_origin;

/* Makes a timer that is not pending. The caller owns *out. `options` may be NULL.
 * -EINVAL if `timers` or `fn` is NULL, or -ENOMEM. No later call on the timer needs memory. */
int weft_timer_create(weft_timer **out, weft_timers *timers, weft_fn fn, void *arg,
                      const weft_timer_options *options);

/* Cancels the timer and gives it up. A callback that has begun goes on, and this does not wait for
 * it. It may be called after the set has been destroyed. NULL is allowed. */
void weft_timer_destroy(weft_timer *timer);

/* Makes the timer fall due `period` from now, in place of any time that it was pending for. Timers
 * with equal deadlines fire in the order in which they got those deadlines.
 * -EINVAL if period < 0, or is 0 for a recurring timer; -ESHUTDOWN if the set has been destroyed.
 */
int weft_timer_start(weft_timer *timer, weft_time period);

/* After a return of 0 the callback does not begin, even if the timer was already due. This does not
 * wait for a call that has begun, such as a recurring timer's last beat on another thread.
 * -ENOENT if the timer is not pending. */
int weft_timer_cancel(weft_timer *timer);

/* Starts a pending timer's period afresh. -ENOENT if it is not pending; otherwise fails as start.
 */
int weft_timer_refresh(weft_timer *timer);

/* Gives a pending timer a new period, counted from `origin`; that may make it due at once.
 * -ENOENT if it is not pending; otherwise fails as start does. */
int weft_timer_reset(weft_timer *timer, weft_time period, weft_timer_origin origin);

/* ---- A scheduler's sets ---- */

/* The basic driver, and a set of timers for each worker. */
extern const weft_driver weft_timer_driver;

/* The calling worker's set; NULL outside a worker, or if its driver has no timers. */
weft_timers *weft_timers_current(void);

/* That worker's set, or NULL. The scheduler owns it. A thread outside the scheduler must start its
 * timers before it lets the scheduler stop. */
weft_timers *weft_scheduler_timers(weft_scheduler *scheduler, unsigned worker);

/* ---- Driving a set yourself ---- */

/* All zero gives the defaults. Both functions may be called with the set's lock held, so they must
 * not call into the set. */
typedef struct weft_timers_options {
    /* The clock, which never goes back, and stays from 0 to below WEFT_NEVER. NULL gives
     * weft_now. */
    weft_time (*now)(void *arg);
    /* Tells the driver to think again. It is called when a start, refresh or reset puts a timer
     * before all others, and when a cancel, a destroy or a dead owner takes out the last one; at no
     * other time. */
    weft_fn on_change;
    void *arg;
    /* Makes starting and cancelling take constant time among many timers. In return,
     * weft_timers_next may give the deadline of a timer that is no longer pending, and on_change is
     * not called for one that comes after that. No timer fires early or late. A scheduler's sets
     * have this. */
    bool may_wake_early;
} weft_timers_options;

/* The caller owns *out. `options` may be NULL. -ENOMEM. */
int weft_timers_create(weft_timers **out, const weft_timers_options *options);

/* Gives the set up: nothing in `options` is used again. Its timers can still be cancelled, and must
 * still be destroyed. NULL is allowed. */
void weft_timers_destroy(weft_timers *timers);

/* How many timers are waiting for a deadline. */
size_t weft_timers_count(weft_timers *timers);

/* The earliest of their deadlines, or WEFT_NEVER. */
weft_time weft_timers_next(weft_timers *timers);

/* Stores in due[] up to `capacity` timers whose deadline has come, earliest first, and returns how
 * many. The caller must pass each to weft_timer_fire, once, even if it is destroyed meanwhile.
 * A timer is not handed out again until that call has returned: if it falls due again before then,
 * that call sees to it. */
size_t weft_timers_collect(weft_timers *timers, weft_timer **due, size_t capacity);

/* Calls the callback, with no lock held, unless the timer has been cancelled, started, refreshed,
 * reset or destroyed since it fell due. */
void weft_timer_fire(weft_timer *timer);

WEFT_END_DECLS

#endif
